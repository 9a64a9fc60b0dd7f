"""Tenants and their limits."""

from typing import Unpack

from sqlalchemy import select, update

from earmark.db import rows
from earmark.db.billing import quotas
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import THE_TENANT, lock_tenant
from earmark.db.schema import tenants
from earmark.domain.errors import Conflict, NotFound
from earmark.domain.tenants import Tenant, TenantChanges, check_limits, checked_name
from earmark.domain.usage import Quota

_TENANT = select(tenants).where(THE_TENANT)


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
        return [tenant for tenant, _ in self.with_quotas()]

    def quota(self, name: str) -> Quota:
        return self.with_quotas(name)[0][1]

    def with_quotas(self, name: str | None = None) -> list[tuple[Tenant, Quota]]:
        """List the named tenant, or else all, each with this month's quota."""
        every = select(tenants).order_by(tenants.c.name)
        with self.database.read() as tx:
            found = tx.execute(every).all() if name is None else [read_tenant(tx, name)]
            return [(rows.build(Tenant, row), quotas.current_quota(tx, row)) for row in found]

    def update(self, name: str, **changes: Unpack[TenantChanges]) -> Tenant:
        check_limits(changes)
        with self.database.write() as tx:
            if lock_tenant(tx, name).erasing and changes.get("suspended") is False:
                raise Conflict(f"The tenant {name} is being erased.", code="tenant_erasing")
            if changes:
                tx.execute(update(tenants).where(tenants.c.name == name), changes)
        return self.get(name)


def read_tenant(tx: Transaction, name: str) -> rows.Row:
    if row := tx.execute(_TENANT, {"tenant_name": name}).first():
        return row
    raise NotFound(f"There is no tenant named {name}.")
