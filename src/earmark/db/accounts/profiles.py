"""A tenant's named profiles. Revising one changes no job that was submitted before."""

from collections.abc import Callable

from sqlalchemy import bindparam, func, select, update

from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.rows import Row
from earmark.db.schema import profiles, tenants
from earmark.domain.errors import LimitReached, NotFound
from earmark.domain.options import DEFAULT_PROFILE, DefaultProfile, Options, Profile
from earmark.domain.tenants import checked_name
from earmark.domain.versions import require_version

MAX_PROFILES = 200

_IS_DEFAULT = profiles.c.name == func.coalesce(tenants.c.default_profile, DEFAULT_PROFILE)
_PROFILES = (
    select(profiles, _IS_DEFAULT.label("is_default"))
    .join_from(profiles, tenants, profiles.c.tenant == tenants.c.name)
    .where(profiles.c.tenant == bindparam("tenant"))
)


class StoredProfiles(Queries):
    def find(self, tenant: str, name: str | None) -> Profile | None:
        """Return a stored profile. With no name, that is the tenant's default."""
        query = _PROFILES.where(_IS_DEFAULT if name is None else profiles.c.name == name)
        with self.database.read() as tx:
            row = tx.execute(query, {"tenant": tenant}).first()
        return _profile(row) if row else None

    def all(self, tenant: str) -> dict[str, Profile]:
        with self.database.read() as tx:
            return _all(tx, tenant)

    def revise(
        self,
        tenant: str,
        name: str,
        change: Callable[[dict[str, Profile]], Profile],
        version: int | None = None,
    ) -> Profile:
        """Store the profile that `change` returns, holding the tenant's lock throughout."""
        with self.database.write() as tx:
            default = _default(lock_tenant(tx, tenant))
            existing = _all(tx, tenant)
            if checked_name(name, "profile") not in existing and len(existing) >= MAX_PROFILES:
                message = f"A tenant has at most {MAX_PROFILES} profiles."
                raise LimitReached(message, code="too_many_profiles")
            old = existing.get(name)
            # `default` can be read before it is stored, and is then at the first version.
            current = old.version if old else Profile.version if name == DEFAULT_PROFILE else 0
            if current:  # A new profile replaces nothing, and may be sent as a copy of another.
                require_version(f"profile {name}", current, version)
            new = change(existing)
            is_same = old is not None and old.options == new.options
            if not (old and is_same and old.price_per_minute == new.price_per_minute):
                current += 1
            values = {
                "options": new.options.to_json(),
                "price_per_minute": new.price_per_minute,
                "version": current,
            }
            upsert = tx.insert(profiles).values(tenant=tenant, name=name, **values)
            edits = values if is_same else {**values, "ignored_until": None}
            tx.execute(upsert.on_conflict_do_update(index_elements=["tenant", "name"], set_=edits))
        price, is_default = new.price_per_minute, name == default.name
        return Profile(new.options, name, price, version=current, is_default=is_default)

    def default(self, tenant: str) -> DefaultProfile:
        """The built-in tenant has `default` before it exists."""
        with self.database.read() as tx:
            row = tx.execute(select(tenants).filter_by(name=tenant)).first()
        return _default(row) if row else DefaultProfile()

    def make_default(self, tenant: str, name: str, version: int | None = None) -> DefaultProfile:
        with self.database.write() as tx:
            old = _default(lock_tenant(tx, tenant))
            require_version("default profile", old.version, version)
            if name == old.name:
                return old
            if name != DEFAULT_PROFILE and name not in _all(tx, tenant):
                raise NotFound("There is no such profile.")
            new = DefaultProfile(name, old.version + 1)
            values = {"default_profile": name, "default_profile_version": new.version}
            tx.execute(update(tenants).filter_by(name=tenant), values)
        return new


def _all(tx: Transaction, tenant: str) -> dict[str, Profile]:
    found = tx.execute(_PROFILES.order_by(profiles.c.name), {"tenant": tenant})
    return {row.name: _profile(row) for row in found}


def _profile(row: Row) -> Profile:
    return Profile(
        Options.from_json(row.options),
        row.name,
        row.price_per_minute,
        row.ignored_until,
        version=row.version,
        is_default=row.is_default,
    )


def _default(tenant: Row) -> DefaultProfile:
    return DefaultProfile(tenant.default_profile or DEFAULT_PROFILE, tenant.default_profile_version)
