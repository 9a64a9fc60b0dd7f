"""Creating tenants and changing their limits."""

from earmark.broker import LocalWakeups
from earmark.db import Store
from earmark.domain.tenants import LOCAL_TENANT, Tenant, TenantChanges
from earmark.domain.usage import Quota


class TenantAdmin:
    def __init__(self, store: Store, wakeups: LocalWakeups) -> None:
        self._store, self._wakeups = store, wakeups
        self.get, self.with_quotas = store.tenants.get, store.tenants.with_quotas

    def create(self, name: str, limits: TenantChanges) -> str:
        """Create a tenant with its first key, and return the key's secret."""
        self._store.tenants.create(name, **limits)
        return self._store.keys.create(name)[1]

    def create_if_local(self, name: str | None) -> None:
        """Store the built-in tenant, which a command may name before its first job."""
        if name == LOCAL_TENANT:
            self._store.tenants.ensure(name)

    def update(self, name: str, changes: TenantChanges) -> tuple[Tenant, Quota]:
        self._store.tenants.update(name, **changes)
        self._wakeups.signal()  # Jobs that were held may now run.
        return self.with_quotas(name)[0]
