"""Creating tenants, letting their first administrator in, and changing their limits."""

from datetime import datetime

from earmark.broker import LocalWakeups
from earmark.db import Store
from earmark.db.accounts.sessions import LINK_LASTS
from earmark.domain.errors import Conflict, InvalidRequest
from earmark.domain.tenants import LOCAL_TENANT, Role, Tenant, TenantChanges
from earmark.domain.usage import Quota, StorageQuota, parse_price
from earmark.domain.users import UserRole, UserStatus
from earmark.models.names import recall


class TenantAdmin:
    def __init__(self, store: Store, wakeups: LocalWakeups) -> None:
        self._store, self._wakeups = store, wakeups
        self.get, self.with_quotas = store.tenants.get, store.tenants.with_quotas

    def create(self, name: str, limits: TenantChanges) -> str:
        """Create a tenant with its first key, and return the key's secret."""
        self.create_without_key(name, limits)
        return self._store.keys.create(name)[1]

    def create_without_key(self, name: str, limits: TenantChanges) -> None:
        self._store.tenants.create(name, **_normalized(limits))

    def first_link(self, name: str, email: str | None) -> tuple[str, datetime]:
        """Return a one-time link's secret and expiry, for an administrator or else a new key."""
        store = self._store
        if email is None:
            key, _ = store.keys.create(name, Role.WRITE, "operator's link")
            return store.sessions.link(key.id), key.created_at + LINK_LASTS
        try:
            invitation = store.users.invite(name, email, role=UserRole.ADMINISTRATOR)
        except Conflict as refusal:
            if refusal.code != "user_exists":
                raise
            # A lost invitation can be replaced. Any other link would let the operator act under
            # a person's name.
            user = store.users.find(name, email)
            if (user.status, user.role) != (UserStatus.INVITED, UserRole.ADMINISTRATOR):
                message = f"{user.email} is a user already. Leave out the address, or give another."
                raise Conflict(message, code="user_exists") from None
            invitation = store.users.link(name, user.id)
        return invitation.link, invitation.expires_at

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
