"""API keys. Only a hash is kept; the secret is random and long, so a fast hash is enough."""

import hashlib
import secrets

from sqlalchemy import bindparam, func, insert, literal, select, update

from earmark.db import rows
from earmark.db.accounts.tenants import read_tenant
from earmark.db.columns import Moment
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import api_keys, tenants
from earmark.domain.errors import Conflict, InvalidRequest, NotFound
from earmark.domain.ids import new_id
from earmark.domain.limits import AccessLimit
from earmark.domain.tenants import MAX_LABEL_CHARACTERS, Caller, Key, Role

_PREFIX = "em_"
_HINT_LENGTH = len(_PREFIX) + 6


class Keys(Queries):
    def create(
        self,
        tenant: str | None,
        role: Role = Role.WRITE,
        label: str = "",
        *,
        at_most: int | None = None,
        limit: AccessLimit | None = None,
        created_by: str | None = None,
    ) -> tuple[Key, str]:
        """Return a new key and its secret, which is not stored. `at_most` limits active keys."""
        if (tenant is None) != (role is Role.OPERATOR):
            raise InvalidRequest("A key belongs either to a tenant or to the operator.")
        if limit and tenant is None:
            raise InvalidRequest("An operator's key opens no calls, so it takes no limit.")
        if len(label) > MAX_LABEL_CHARACTERS:
            raise InvalidRequest(f"A key's label has at most {MAX_LABEL_CHARACTERS} characters.")
        secret = _PREFIX + secrets.token_hex(24)
        with self.database.write() as tx:
            if tenant is not None:
                _require_room(tx, tenant, at_most)
            new = insert(api_keys).values(
                id=new_id("key"),
                tenant=tenant,
                role=role,
                label=label,
                hint=secret[:_HINT_LENGTH],
                digest=digest(secret),
                created_at=tx.now,
                access_limit=limit.to_json() if limit else None,
                created_by=created_by,
            )
            return _key(tx.execute(new.returning(api_keys)).one()), secret

    def identify(self, secret: str) -> Caller | None:
        with self.database.read() as tx:
            return _caller(tx.execute(_CALLER, {"digest": digest(secret)}).first())

    def all(self, tenant: str | None = None, *, revoked: bool = True) -> list[Key]:
        query = select(api_keys).order_by(api_keys.c.id)
        if not revoked:
            query = query.where(_WORKS)
        with self.database.read() as tx:
            if tenant is not None:
                query = query.where(api_keys.c.tenant == read_tenant(tx, tenant).name)
            return [_key(row) for row in tx.execute(query)]

    def revoke(self, key: str, tenant: str | None = None) -> Key:
        """Revoke a key by its id, or by its secret, which may be all that is known of a leak."""
        which = (api_keys.c.id == key) | (api_keys.c.digest == digest(key))
        if tenant is not None:
            which &= api_keys.c.tenant == tenant
        with self.database.write() as tx:
            once = func.coalesce(api_keys.c.revoked_at, literal(tx.now, Moment))
            revoke = update(api_keys).where(which).values(revoked_at=once)
            if row := tx.execute(revoke.returning(api_keys)).first():
                return _key(row)
        raise NotFound("There is no such key.")


_WORKS = api_keys.c.revoked_at.is_(None)
_CALLER = (
    select(api_keys.c.id, api_keys.c.tenant, api_keys.c.role, api_keys.c.access_limit)
    .add_columns(tenants.c.requests_per_minute)
    .outerjoin(tenants, tenants.c.name == api_keys.c.tenant)
    .where(_WORKS, api_keys.c.digest == bindparam("digest"))
)


def _caller(row: rows.Row | None) -> Caller | None:
    if row is None:
        return None
    limit = AccessLimit.from_json(row.access_limit)
    return Caller(row.id, row.tenant, Role(row.role), row.requests_per_minute, limit=limit)


def lock_open_tenant(tx: Transaction, tenant: str) -> None:
    # Under the lock, or a key or user made as the tenant's erasure begins would outlive the others.
    if lock_tenant(tx, tenant).erasing:
        raise Conflict(f"The tenant {tenant} is being erased.", code="tenant_erasing")


def _require_room(tx: Transaction, tenant: str, at_most: int | None) -> None:
    lock_open_tenant(tx, tenant)
    working = select(func.count()).where(api_keys.c.tenant == tenant, _WORKS)
    if at_most is not None and tx.execute(working).scalar_one() >= at_most:
        raise Conflict(f"You have {at_most} keys. Revoke one first.", code="too_many_keys")


def _key(row: rows.Row) -> Key:
    return rows.build(Key, row, role=Role(row.role), limit=row.access_limit)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
