"""A tenant's users. Every change takes the tenant's lock first, and then the user's."""

from typing import Any

from sqlalchemy import delete, func, insert, select, update

from earmark.db import rows
from earmark.db.accounts.keys import lock_open_tenant
from earmark.db.accounts.sessions import link_for_user, start_for_user
from earmark.db.accounts.tenants import read_tenant
from earmark.db.database import Queries, Transaction
from earmark.db.schema import sessions, users
from earmark.domain.errors import Conflict, Forbidden, NotFound
from earmark.domain.ids import new_id
from earmark.domain.limits import AccessLimit
from earmark.domain.tenants import Caller
from earmark.domain.users import (
    MAX_EMAIL_CHARACTERS,
    MAX_USER_NAME_CHARACTERS,
    MAX_USERS,
    Invitation,
    User,
    UserChanges,
    UserRole,
    UserStatus,
    checked_email,
    checked_user_name,
    folded_email,
    plain_name,
)
from earmark.domain.versions import require_version


class Users(Queries):
    def invite(
        self,
        tenant: str,
        email: str,
        name: str = "",
        role: UserRole = UserRole.VIEWER,
        limit: AccessLimit | None = None,
    ) -> Invitation:
        """Create a user and a first link. An address that is taken raises `user_exists`."""
        email, name = checked_email(email), checked_user_name(name)
        with self.database.write() as tx:
            lock_open_tenant(tx, tenant)
            same = select(users.c.id).filter_by(tenant=tenant, email=email, issuer=None)
            if tx.execute(same).first():
                message = f"{email} is a user already. Make a new link for that user."
                raise Conflict(message, code="user_exists")
            row = _add(tx, tenant, _columns({"role": role, "limit": limit}, email=email, name=name))
            return Invitation(user_of(row), *link_for_user(tx, row.id))

    def link(self, tenant: str, user: str) -> Invitation:
        """Make a link with which a user can sign in and set a password. Earlier links stop."""
        with self.database.write() as tx:
            row = _lock(tx, tenant, user)
            if row.disabled_at:
                raise Conflict("This user is disabled. Enable them first.", code="user_disabled")
            if row.issuer:  # A link would go on working after the provider had dropped them.
                raise Conflict("This user signs in through single sign-on.", code="sso_user")
            return Invitation(user_of(row), *link_for_user(tx, row.id))

    def get(self, tenant: str, user: str) -> User:
        with self.database.read() as tx:
            if row := tx.execute(select(users).filter_by(tenant=tenant, id=user)).first():
                return user_of(row)
        raise _no_such_user()

    def find(self, tenant: str, who: str) -> User:
        """Find a user by id or by email address."""
        named = (users.c.id == who.strip()) | (users.c.email == folded_email(who))
        with self.database.read() as tx:
            theirs = select(users).filter_by(tenant=read_tenant(tx, tenant).name)
            found = tx.execute(theirs.where(named).order_by(users.c.id)).all()
        if len(found) > 1:
            ids = ", ".join(row.id for row in found)
            raise Conflict(f"Several users have this address. Give one of their ids: {ids}.")
        if not found:
            raise _no_such_user()
        return user_of(found[0])

    def page(self, tenant: str, *, after: str | None = None, limit: int = MAX_USERS) -> list[User]:
        """List the users, oldest first."""
        with self.database.read() as tx:
            query = select(users).filter_by(tenant=read_tenant(tx, tenant).name)
            query = query.where(users.c.id > (after or "")).order_by(users.c.id).limit(limit)
            return [user_of(row) for row in tx.execute(query)]

    def update(
        self,
        tenant: str,
        user: str,
        changes: UserChanges,
        *,
        version: int | None = None,
        by: str | None = None,
    ) -> User:
        """Change a user. `by` is the user who asks, and must be an administrator afterwards."""
        wanted = _columns(changes)
        with self.database.write() as tx:
            row = _lock(tx, tenant, user)
            require_version("user", row.version, version)
            if row.issuer and _differences(row, wanted):
                message = "This user's name, role and limit come from the identity provider."
                raise Conflict(message, code="sso_user")
            if "disabled" in changes:
                wanted["disabled_at"] = (row.disabled_at or tx.now) if changes["disabled"] else None
            row = _save(tx, row, wanted)
            if row.disabled_at:  # Deleted, so that enabling the user brings none of them back.
                tx.execute(delete(sessions).filter_by(user=user))
            if by:
                _require_administrator(tx, by, is_changed=by == user)
            return user_of(row)

    def sign_in_external(
        self,
        tenant: str,
        issuer: str,
        subject: str,
        email: str | None,
        name: str | None,
        role: UserRole,
        limit: AccessLimit | None,
    ) -> tuple[Caller, str]:
        """Create or update the user whom a provider has identified, and start a session.

        The address is only a label. Matching by it would hand a user to whoever can claim it.
        """
        reported = _columns(
            {"role": role, "limit": limit},
            email=plain_name(folded_email(email or ""))[:MAX_EMAIL_CHARACTERS] or None,
            name=plain_name(name or "")[:MAX_USER_NAME_CHARACTERS],
        )
        identity = {"issuer": issuer, "subject": subject}
        with self.database.write() as tx:
            lock_open_tenant(tx, tenant)
            known = tx.execute(select(users).filter_by(tenant=tenant, **identity)).first()
            row = _save(tx, known, reported) if known else _add(tx, tenant, reported | identity)
            return start_for_user(tx, row.id)


def user_of(row: rows.Row) -> User:
    status = UserStatus.ACTIVE if row.last_sign_in_at else UserStatus.INVITED
    return rows.build(
        User,
        row,
        role=UserRole(row.role),
        limit=row.access_limit,
        status=UserStatus.DISABLED if row.disabled_at else status,
        has_password=row.password_hash is not None,
        sso=row.issuer is not None,
    )


def _columns(changes: UserChanges, **columns: Any) -> dict[str, Any]:
    if "name" in changes:
        columns["name"] = checked_user_name(changes["name"])
    if "role" in changes:
        columns["role"] = UserRole(changes["role"])
    if "limit" in changes:
        columns["access_limit"] = limit.to_json() if (limit := changes["limit"]) else None
    return columns


def _differences(row: rows.Row, columns: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in columns.items() if getattr(row, name) != value}


def _add(tx: Transaction, tenant: str, columns: dict[str, Any]) -> rows.Row:
    if tx.execute(select(func.count()).where(users.c.tenant == tenant)).scalar_one() >= MAX_USERS:
        raise Conflict(f"A tenant has at most {MAX_USERS:,} users.", code="too_many_users")
    new = {"id": new_id("usr"), "tenant": tenant, "version": 1, "created_at": tx.now}
    return tx.execute(insert(users).returning(users), new | columns).one()


def _save(tx: Transaction, row: rows.Row, columns: dict[str, Any]) -> rows.Row:
    if not (changed := _differences(row, columns)):
        return row
    its_row = update(users).filter_by(id=row.id).returning(users)
    return tx.execute(its_row.values(changed | {"version": row.version + 1})).one()


def _lock(tx: Transaction, tenant: str, user: str) -> rows.Row:
    lock_open_tenant(tx, tenant)
    if row := tx.execute(select(users).filter_by(tenant=tenant, id=user).with_for_update()).first():
        return row
    raise _no_such_user()


def _require_administrator(tx: Transaction, user: str, *, is_changed: bool) -> None:
    """Keep one administrator, even when two of them disable each other at the same moment."""
    rights = {"role": UserRole.ADMINISTRATOR, "disabled_at": None}
    still = select(users.c.id).filter_by(id=user, **rights).where(users.c.access_limit.is_(None))
    if tx.execute(still).first():
        return
    if is_changed:
        message = "You cannot disable, demote or limit yourself. Ask another administrator."
        raise Conflict(message, code="own_access")
    raise Forbidden("You are no longer an administrator.", code="administrator_required")


def _no_such_user() -> NotFound:
    return NotFound("There is no such user.")
