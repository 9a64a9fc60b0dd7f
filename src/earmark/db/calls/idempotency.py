"""Idempotency keys: the first request with a key runs, and later ones get its response."""

import json
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Text, cast, delete, insert, select, update

from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import idempotency_keys as keys
from earmark.db.schema import jobs, recordings
from earmark.domain.errors import Conflict

HOLD_TIME = timedelta(seconds=30)
KEEP_TIME = timedelta(hours=24)

_JOB_ID = re.compile(r'"(job_\w+)"')
_IDS_A_QUERY = 1000


@dataclass(frozen=True)
class Hold:
    tenant: str
    key: str
    holder: str


@dataclass(frozen=True)
class StoredResponse:
    """`fingerprint` is a hash of the request that got this response."""

    fingerprint: str
    status: int
    body: Any


class Idempotency(Queries):
    def begin(self, hold: Hold) -> StoredResponse | None:
        """Return the stored response, or else hold the key until `finish` or `release`."""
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
        return StoredResponse(**row.answer)

    def renew(self, hold: Hold) -> None:
        with self.database.write() as tx:
            tx.execute(update(keys).where(*_is_held(hold)), {"expires_at": tx.now + HOLD_TIME})

    def finish(self, hold: Hold, response: StoredResponse) -> None:
        with self.database.write() as tx:
            lock_tenant(tx, hold.tenant)
            if _mentions_erased(tx, response):  # Erased while the request was in flight.
                tx.execute(delete(keys).where(*_is_held(hold)))
                return
            values = {"answer": vars(response), "expires_at": tx.now + KEEP_TIME}
            tx.execute(update(keys).where(*_is_held(hold)), values)

    def release(self, hold: Hold) -> None:
        """Free the key of a request that was refused or cut off, so that it can be sent again."""
        with self.database.write() as tx:
            tx.execute(delete(keys).where(*_is_held(hold)))


def forget_responses(tx: Transaction, tenant: str, about: str, last_sent: datetime | None) -> None:
    """Drop the responses that name this job or recording, and their keys with them."""
    theirs = delete(keys).where(keys.c.tenant == tenant)
    tx.execute(theirs.where(keys.c.expires_at <= tx.now))
    # Retention erases old things in bulk, and unexpired responses cannot mention those.
    if last_sent and last_sent > tx.now - 2 * KEEP_TIME:
        tx.execute(theirs.where(cast(keys.c.answer, Text).contains(about, autoescape=True)))


def _mentions_erased(tx: Transaction, response: StoredResponse) -> bool:
    if isinstance(response.body, dict) and "sha256" in response.body:
        uploaded = select(recordings.c.id).where(recordings.c.id == response.body["id"])
        return tx.execute(uploaded).first() is None
    named = sorted(set(_JOB_ID.findall(json.dumps(response.body))))
    erased = select(jobs.c.id).where(jobs.c.erased_at.is_not(None))
    return any(
        tx.execute(erased.where(jobs.c.id.in_(named[start : start + _IDS_A_QUERY]))).first()
        for start in range(0, len(named), _IDS_A_QUERY)
    )


def _is_held(hold: Hold) -> list[ColumnElement[bool]]:
    return [*(keys.c[name] == value for name, value in vars(hold).items()), keys.c.answer.is_(None)]
