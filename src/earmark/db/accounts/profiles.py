"""A tenant's named profiles. Revising one changes no job that was submitted before."""

from collections.abc import Callable

from sqlalchemy import select

from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.rows import Row
from earmark.db.schema import profiles
from earmark.domain.errors import LimitReached
from earmark.domain.options import Options, Profile
from earmark.domain.tenants import checked_name

MAX_PROFILES = 200


class StoredProfiles(Queries):
    def find(self, tenant: str, name: str) -> Profile | None:
        query = select(profiles).where(profiles.c.tenant == tenant, profiles.c.name == name)
        with self.database.read() as tx:
            row = tx.execute(query).first()
        return _profile(row) if row else None

    def all(self, tenant: str) -> dict[str, Profile]:
        with self.database.read() as tx:
            return _all(tx, tenant)

    def revise(
        self, tenant: str, name: str, change: Callable[[dict[str, Profile]], Profile]
    ) -> Profile:
        """Store the profile that `change` returns, holding the tenant's lock throughout."""
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            existing = _all(tx, tenant)
            if checked_name(name, "profile") not in existing and len(existing) >= MAX_PROFILES:
                message = f"A tenant has at most {MAX_PROFILES} profiles."
                raise LimitReached(message, code="too_many_profiles")
            new = change(existing)
            values = {"options": new.options.to_json(), "price_per_minute": new.price_per_minute}
            upsert = tx.insert(profiles).values(tenant=tenant, name=name, **values)
            is_same = name in existing and existing[name].options == new.options
            edits = values if is_same else {**values, "ignored_until": None}
            tx.execute(upsert.on_conflict_do_update(index_elements=["tenant", "name"], set_=edits))
        return Profile(new.options, name, new.price_per_minute)


def _all(tx: Transaction, tenant: str) -> dict[str, Profile]:
    query = select(profiles).where(profiles.c.tenant == tenant).order_by(profiles.c.name)
    return {row.name: _profile(row) for row in tx.execute(query)}


def _profile(row: Row) -> Profile:
    options = Options.from_json(row.options)
    return Profile(options, row.name, row.price_per_minute, row.ignored_until)
