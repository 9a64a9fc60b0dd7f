"""Tenants and their limits."""

from typing import Unpack

from sqlalchemy import select, update

from earmark.db import rows
from earmark.db.billing.quotas import current_quota
from earmark.db.billing.storage import current_storage
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import THE_TENANT, lock_tenant
from earmark.db.schema import tenants
from earmark.domain.errors import Conflict, NotFound
from earmark.domain.tenants import Tenant, TenantChanges, check_limits, checked_name
from earmark.domain.usage import Quota, StorageQuota
from earmark.domain.versions import require_version

_TENANT = select(tenants).where(THE_TENANT)
_MODEL_PRICES = select(tenants.c.model_prices).where(THE_TENANT)
_EVERY = select(tenants).order_by(tenants.c.name)


class Tenants(Queries):
    def create(self, name: str, **limits: Unpack[TenantChanges]) -> Tenant:
        check_limits(limits)
        with self.database.write() as tx:
            row = {"name": checked_name(name), "created_at": tx.now, **limits}
            new = tx.insert(tenants).on_conflict_do_nothing().returning(tenants)
            if created := tx.execute(new, row).first():
                return rows.build(Tenant, created)
        raise Conflict(f"There is already a tenant named {name}.", code="tenant_exists")

    def ensure(self, name: str) -> Tenant:
        with self.database.write() as tx:
            row = {"name": checked_name(name), "created_at": tx.now}
            tx.execute(tx.insert(tenants).on_conflict_do_nothing(), row)
        return self.get(name)

    def get(self, name: str) -> Tenant:
        with self.database.read() as tx:
            return rows.build(Tenant, read_tenant(tx, name))

    def all(self) -> list[Tenant]:
        with self.database.read() as tx:
            return [rows.build(Tenant, row) for row in tx.execute(_EVERY)]

    def quota(self, name: str) -> Quota:
        return self.with_quotas(name)[0][1]

    def storage(self, name: str) -> StorageQuota:
        return self.with_quotas(name)[0][2]

    def model_prices(self, name: str) -> dict[str, str]:
        """Return the tenant's prices by model. One that does not exist yet has none."""
        with self.database.read() as tx:
            return tx.execute(_MODEL_PRICES, {"tenant_name": name}).scalar() or {}

    def with_quotas(self, name: str | None = None) -> list[tuple[Tenant, Quota, StorageQuota]]:
        """List the named tenant, or else all, each with its quotas of minutes and of bytes."""
        with self.database.read() as tx:
            found = tx.execute(_EVERY).all() if name is None else [read_tenant(tx, name)]
            return [
                (rows.build(Tenant, row), current_quota(tx, row), current_storage(tx, row.name))
                for row in found
            ]

    def update(
        self, name: str, version: int | None = None, **changes: Unpack[TenantChanges]
    ) -> Tenant:
        check_limits(changes)
        with self.database.write() as tx:
            old = lock_tenant(tx, name)
            require_version(f"tenant {name}", old.version, version)
            if old.erasing and changes.get("suspended") is False:
                raise Conflict(f"The tenant {name} is being erased.", code="tenant_erasing")
            if any(getattr(old, field) != value for field, value in changes.items()):
                values = {**changes, "version": old.version + 1}
                tx.execute(update(tenants).where(tenants.c.name == name), values)
            return rows.build(Tenant, read_tenant(tx, name))


def read_tenant(tx: Transaction, name: str) -> rows.Row:
    if row := tx.execute(_TENANT, {"tenant_name": name}).first():
        return row
    raise NotFound(f"There is no tenant named {name}.")
