"""Browsers' sessions, and the one-time links that start one. Each stands for a key.

As with keys, only a hash is kept. Revoking the key or erasing its tenant ends them all.
"""

import secrets
from datetime import timedelta

from sqlalchemy import bindparam, delete, insert, select

from earmark.db.accounts.keys import CALLERS, caller_of, digest
from earmark.db.database import Queries, Transaction
from earmark.db.schema import api_keys, sessions
from earmark.domain.errors import Unauthorized
from earmark.domain.tenants import SESSION_LASTS, Caller

LINK_LASTS = timedelta(hours=1)
MAX_SESSIONS_A_KEY = 1000

_CALLER = CALLERS.join(sessions, sessions.c.key == api_keys.c.id).where(
    sessions.c.digest == bindparam("digest"),
    sessions.c.is_link == bindparam("is_link"),
    sessions.c.expires_at > bindparam("now"),
)


class Sessions(Queries):
    def start(self, key: str) -> str:
        """Start a session, and return its secret."""
        with self.database.write() as tx:
            return _add(tx, key, is_link=False)

    def link(self, key: str) -> str:
        """Create a one-time link's secret, for `redeem`."""
        with self.database.write() as tx:
            return _add(tx, key, is_link=True)

    def redeem(self, link: str) -> tuple[Caller, str]:
        """Exchange a link for a session's secret."""
        # This needs no key, so a wrong guess must not take the write lock.
        if caller := self._find(link, is_link=True):
            with self.database.write() as tx:
                _lock_key(tx, caller.actor)
                if _remove(tx, link):
                    return caller, _add(tx, caller.actor, is_link=False)
        message = "This link has been used or has expired. Sign in with your key."
        raise Unauthorized(message, code="link_expired")

    def identify(self, secret: str) -> Caller | None:
        return self._find(secret, is_link=False)

    def end(self, secret: str) -> None:
        with self.database.write() as tx:
            _remove(tx, secret)

    def _find(self, secret: str, *, is_link: bool) -> Caller | None:
        with self.database.read() as tx:
            given = {"digest": digest(secret), "is_link": is_link, "now": tx.now}
            return caller_of(tx.execute(_CALLER, given).first())


def _add(tx: Transaction, key: str, *, is_link: bool) -> str:
    _lock_key(tx, key)
    its_own = sessions.c.key == key
    newest = select(sessions.c.digest).where(its_own).order_by(sessions.c.expires_at.desc())
    surplus = sessions.c.digest.in_(newest.offset(MAX_SESSIONS_A_KEY - 1))
    tx.execute(delete(sessions).where(its_own, (sessions.c.expires_at <= tx.now) | surplus))
    secret = secrets.token_hex(24)
    expires_at = tx.now + (LINK_LASTS if is_link else SESSION_LASTS)
    row = {"digest": digest(secret), "key": key, "is_link": is_link, "expires_at": expires_at}
    tx.execute(insert(sessions), row)
    return secret


def _lock_key(tx: Transaction, key: str) -> None:
    working = select(api_keys.c.id).where(api_keys.c.id == key, api_keys.c.revoked_at.is_(None))
    if tx.execute(working.with_for_update()).first() is None:
        raise Unauthorized("The API key is unknown or revoked.")


def _remove(tx: Transaction, secret: str) -> bool:
    gone = delete(sessions).where(sessions.c.digest == digest(secret))
    return tx.execute(gone.returning(sessions.c.key)).first() is not None
