"""Browsers' sessions, and the one-time links that start one. Each stands for a key or a user.

As with keys, only a hash is kept. Revoking the key, disabling the user or erasing the tenant ends
them all. A session holds no rights of its own: the role and the limit are read at each request.
"""

import secrets
from datetime import datetime, timedelta

from sqlalchemy import bindparam, delete, func, insert, select, update

from earmark.db import rows
from earmark.db.accounts.keys import digest
from earmark.db.database import Queries, Transaction
from earmark.db.schema import api_keys, sessions, tenants, users
from earmark.domain.errors import Unauthorized
from earmark.domain.limits import AccessLimit
from earmark.domain.tenants import SESSION_LASTS, Caller, Role
from earmark.domain.users import INVITATION_LASTS, UserRole

LINK_LASTS = timedelta(hours=1)
TIME_TO_SET_PASSWORD = timedelta(hours=1)
MAX_SESSIONS_A_KEY = 1000

_TENANT = func.coalesce(api_keys.c.tenant, users.c.tenant)
_CALLER = (
    select(
        sessions.c.key,
        sessions.c.user,
        tenants.c.name.label("tenant"),
        tenants.c.requests_per_minute,
        func.coalesce(api_keys.c.role, users.c.role).label("role"),
        func.coalesce(api_keys.c.access_limit, users.c.access_limit).label("access_limit"),
    )
    .select_from(
        sessions.outerjoin(api_keys, api_keys.c.id == sessions.c.key)
        .outerjoin(users, users.c.id == sessions.c.user)
        .outerjoin(tenants, tenants.c.name == _TENANT)
    )
    .where(
        sessions.c.digest == bindparam("digest"),
        sessions.c.is_link == bindparam("is_link"),
        sessions.c.expires_at > bindparam("now"),
        api_keys.c.revoked_at.is_(None),
        users.c.disabled_at.is_(None),
    )
)


class Sessions(Queries):
    def start(self, key: str) -> str:
        """Start a session for a key, and return its secret."""
        with self.database.write() as tx:
            _lock_key(tx, key)
            return _add(tx, {"key": key}, SESSION_LASTS)

    def link(self, key: str) -> str:
        """Create a one-time link's secret, for `redeem`."""
        with self.database.write() as tx:
            _lock_key(tx, key)
            return _add(tx, {"key": key}, LINK_LASTS, is_link=True)

    def redeem(self, link: str) -> tuple[Caller, str]:
        """Exchange a link for a session's secret."""
        # This needs no key, so a wrong guess must not take the write lock.
        with self.database.read() as tx:
            caller = _find(tx, link, is_link=True)
        if caller:
            with self.database.write() as tx:
                (lock_user if caller.user else _lock_key)(tx, caller.actor)
                if _remove(tx, link):
                    if caller.user:
                        return start_for_user(tx, caller.user, tx.now + TIME_TO_SET_PASSWORD)
                    return caller, _add(tx, {"key": caller.actor}, SESSION_LASTS)
        message = "This link has been used or has expired. Sign in, or ask for a new link."
        raise Unauthorized(message, code="link_expired")

    def identify(self, secret: str) -> Caller | None:
        with self.database.read() as tx:
            return _find(tx, secret)

    def end(self, secret: str) -> None:
        with self.database.write() as tx:
            _remove(tx, secret)


def start_for_user(
    tx: Transaction, user: str, sets_password_until: datetime | None = None
) -> tuple[Caller, str]:
    lock_user(tx, user)
    tx.execute(update(users).filter_by(id=user), {"last_sign_in_at": tx.now})
    secret = _add(tx, {"user": user}, SESSION_LASTS, sets_password_until=sets_password_until)
    caller = _find(tx, secret)
    assert caller
    return caller, secret


def link_for_user(tx: Transaction, user: str) -> tuple[str, datetime]:
    """Replace the links of a user whose row is locked. Return the new secret and its expiry."""
    tx.execute(delete(sessions).filter_by(user=user, is_link=True))
    return _add(tx, {"user": user}, INVITATION_LASTS, is_link=True), tx.now + INVITATION_LASTS


def lock_user(tx: Transaction, user: str) -> rows.Row:
    enabled = select(users).filter_by(id=user, disabled_at=None)
    if row := tx.execute(enabled.with_for_update()).first():
        return row
    raise Unauthorized("This user is disabled.", code="user_disabled")


def _find(tx: Transaction, secret: str, *, is_link: bool = False) -> Caller | None:
    given = {"digest": digest(secret), "is_link": is_link, "now": tx.now}
    if (row := tx.execute(_CALLER, given).first()) is None:
        return None
    role = UserRole(row.role).key_role if row.user else Role(row.role)
    limit = AccessLimit.from_json(row.access_limit)
    return Caller(row.key, row.tenant, role, row.requests_per_minute, row.user, limit)


def _add(
    tx: Transaction,
    owner: dict[str, str],
    lasts: timedelta,
    *,
    is_link: bool = False,
    sets_password_until: datetime | None = None,
) -> str:
    newest = select(sessions.c.digest).filter_by(**owner).order_by(sessions.c.expires_at.desc())
    surplus = sessions.c.digest.in_(newest.offset(MAX_SESSIONS_A_KEY - 1))
    expired = sessions.c.expires_at <= tx.now
    tx.execute(delete(sessions).filter_by(**owner).where(expired | surplus))
    secret = secrets.token_hex(24)
    row = {"digest": digest(secret), "is_link": is_link, "expires_at": tx.now + lasts}
    tx.execute(insert(sessions), row | owner | {"sets_password_until": sets_password_until})
    return secret


def _lock_key(tx: Transaction, key: str) -> None:
    working = select(api_keys.c.id).where(api_keys.c.id == key, api_keys.c.revoked_at.is_(None))
    if tx.execute(working.with_for_update()).first() is None:
        raise Unauthorized("The API key is unknown or revoked.")


def _remove(tx: Transaction, secret: str) -> bool:
    gone = delete(sessions).where(sessions.c.digest == digest(secret))
    return tx.execute(gone.returning(sessions.c.digest)).first() is not None
