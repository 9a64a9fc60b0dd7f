"""Tenants and their limits."""

from dataclasses import dataclass
from typing import TypedDict, Unpack

from sqlalchemy import select, update

from earmark.domain.errors import InvalidRequest, NotFound
from earmark.domain.tenants import Tenant, checked_name
from earmark.store import rows
from earmark.store.database import Database
from earmark.store.schema import tenants
from earmark.store.transitions import lock_tenant


class TenantChanges(TypedDict, total=False):
    weight: float
    max_running: int | None
    suspended: bool


@dataclass(frozen=True)
class Tenants:
    database: Database

    def ensure(self, name: str) -> Tenant:
        with self.database.write() as tx:
            row = {"name": checked_name(name), "created_at": tx.now}
            tx.execute(tx.insert(tenants).on_conflict_do_nothing(), row)
        return self.get(name)

    def get(self, name: str) -> Tenant:
        with self.database.read() as tx:
            if row := tx.execute(select(tenants).where(tenants.c.name == name)).first():
                return rows.build(Tenant, row)
        raise NotFound(f"There is no tenant named {name}.")

    def all(self) -> list[Tenant]:
        with self.database.read() as tx:
            found = tx.execute(select(tenants).order_by(tenants.c.name))
            return [rows.build(Tenant, row) for row in found]

    def update(self, name: str, **changes: Unpack[TenantChanges]) -> Tenant:
        # Every claim divides by a weight, so a bad one would stop the queue for all tenants.
        if not 0.001 <= changes.get("weight", 1) <= 1000:
            raise InvalidRequest("A tenant's weight lies between 0.001 and 1000.")
        if not 0 <= (changes.get("max_running") or 0) <= 1_000_000:
            raise InvalidRequest("A tenant's limit on running jobs lies between 0 and 1,000,000.")
        with self.database.write() as tx:
            lock_tenant(tx, name)
            if changes:
                tx.execute(update(tenants).where(tenants.c.name == name), changes)
        return self.get(name)
