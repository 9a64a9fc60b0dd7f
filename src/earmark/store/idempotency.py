"""Idempotency keys: the first request with a key runs, and later ones get its answer."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, delete, insert, select, update

from earmark.domain.errors import Conflict
from earmark.store.database import Database
from earmark.store.schema import idempotency_keys as keys
from earmark.store.transitions import lock_tenant

HOLD_TIME = timedelta(seconds=30)
KEEP_TIME = timedelta(hours=24)


@dataclass(frozen=True)
class Hold:
    """One request's claim to a key."""

    tenant: str
    key: str
    holder: str


@dataclass(frozen=True)
class Answer:
    """`fingerprint` stands for the request that got this answer."""

    fingerprint: str
    status: int
    body: Any


@dataclass(frozen=True)
class Idempotency:
    database: Database

    def begin(self, hold: Hold) -> Answer | None:
        """The key's answer; or None, and then the key is held until `finish` or `release`."""
        theirs = keys.c.tenant == hold.tenant
        with self.database.write() as tx:
            lock_tenant(tx, hold.tenant)
            tx.execute(delete(keys).where(theirs, keys.c.expires_at <= tx.now))
            row = tx.execute(select(keys.c.answer).where(theirs, keys.c.key == hold.key)).first()
            if row is None:
                tx.execute(insert(keys), vars(hold) | {"expires_at": tx.now + HOLD_TIME})
                return None
        if row.answer is None:
            message = "The first request with this Idempotency-Key is still in flight."
            raise Conflict(message, code="idempotency_key_in_use")
        return Answer(**row.answer)

    def renew(self, hold: Hold) -> None:
        with self.database.write() as tx:
            tx.execute(update(keys).where(*_is_held(hold)), {"expires_at": tx.now + HOLD_TIME})

    def finish(self, hold: Hold, answer: Answer) -> None:
        with self.database.write() as tx:
            values = {"answer": vars(answer), "expires_at": tx.now + KEEP_TIME}
            tx.execute(update(keys).where(*_is_held(hold)), values)

    def release(self, hold: Hold) -> None:
        """Free the key of a request that was refused or cut off, so that it can be sent again."""
        with self.database.write() as tx:
            tx.execute(delete(keys).where(*_is_held(hold)))


def _is_held(hold: Hold) -> list[ColumnElement[bool]]:
    return [*(keys.c[name] == value for name, value in vars(hold).items()), keys.c.answer.is_(None)]
