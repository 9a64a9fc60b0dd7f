"""Creating tenants and changing their limits."""

from earmark.broker import LocalWakeups
from earmark.db import Store
from earmark.domain.errors import InvalidRequest
from earmark.domain.tenants import LOCAL_TENANT, Tenant, TenantChanges
from earmark.domain.usage import Quota, StorageQuota, parse_price
from earmark.models.names import recall


class TenantAdmin:
    def __init__(self, store: Store, wakeups: LocalWakeups) -> None:
        self._store, self._wakeups = store, wakeups
        self.get, self.with_quotas = store.tenants.get, store.tenants.with_quotas

    def create(self, name: str, limits: TenantChanges) -> str:
        """Create a tenant with its first key, and return the key's secret."""
        self._store.tenants.create(name, **_normalized(limits))
        return self._store.keys.create(name)[1]

    def create_if_local(self, name: str | None) -> None:
        """Store the built-in tenant, which a command may name before its first job."""
        if name == LOCAL_TENANT:
            self._store.tenants.ensure(name)

    def update(
        self, name: str, changes: TenantChanges, version: int | None = None
    ) -> tuple[Tenant, Quota, StorageQuota]:
        # An operator may be shortening retention, to make room on a full disk.
        self._store.reserve.run(self._store.tenants.update, name, version, **_normalized(changes))
        self._wakeups.signal()  # Jobs that were held may now run.
        return self.with_quotas(name)[0]


def _normalized(changes: TenantChanges) -> TenantChanges:
    """Spell the priced models as jobs do, and check their prices."""
    if not (given := changes.get("model_prices")):
        return {**changes, "model_prices": None} if "model_prices" in changes else changes
    prices = {recall(model): f"{parse_price(price):f}" for model, price in given.items()}
    if len(prices) < len(given):
        raise InvalidRequest("A model has two prices, under two of its names.")
    return {**changes, "model_prices": prices}
