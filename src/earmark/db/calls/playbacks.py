"""Wishes to hear a recording. A worker takes each under a lease, and prepares a copy.

The copies are derived objects, of which the first to be attached stays. So the lease only saves
work, and a worker that has lost it can do no harm.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import func, insert, select, update

from earmark.db.calls.jobs import read_recording
from earmark.db.calls.objects import discard_all, with_audio
from earmark.db.database import Database, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import objects, playbacks
from earmark.domain.errors import Unusable
from earmark.domain.ids import new_id
from earmark.domain.jobs import Recording

AUDIO, WAVEFORM = "playback.mp3", "playback.json"
# A failure is told for this long. A wish after that tries again: a linked file may be back.
FAILURE_STANDS = timedelta(minutes=1)
MAX_TRIES = 3


@dataclass(frozen=True)
class Wish:
    recording: Recording
    token: str
    tries: int


@dataclass(frozen=True)
class Playbacks:
    database: Database

    def wish(self, tenant: str, recording: str) -> Unusable | None:
        """Ask for a copy, unless one is on its way. Returns a recent failure."""
        its_row = (playbacks.c.tenant == tenant) & (playbacks.c.recording == recording)
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            row = tx.execute(select(playbacks).where(its_row)).first()
            fresh = {"due_at": tx.now, "tries": 0, "error_code": None, "error_message": None}
            if row is None:
                if with_audio(tx, tenant, [recording]):
                    tx.execute(
                        insert(playbacks), fresh | {"tenant": tenant, "recording": recording}
                    )
            elif row.error_code and tx.now < row.served_at + FAILURE_STANDS:
                return Unusable(row.error_message, code=row.error_code)
            elif row.due_at is None:
                tx.execute(update(playbacks).where(its_row), fresh)
        return None

    def take(self, lease_time: timedelta, passing_over: Collection[str] = ()) -> Wish | None:
        """The oldest wish of the tenant that was served longest ago."""
        with self.database.read() as tx:  # An idle worker takes no write lock.
            chosen = _next(tx, passing_over)
        if chosen is None:
            return None
        with self.database.write() as tx:
            token = new_id("lease")
            held = {"token": token, "due_at": tx.now + lease_time, "served_at": tx.now}
            due = (playbacks.c.recording == chosen, playbacks.c.due_at <= tx.now)
            taking = update(playbacks).where(*due).values(tries=playbacks.c.tries + 1, **held)
            row = tx.execute(taking.returning(playbacks.c.tenant, playbacks.c.tries)).first()
            return Wish(read_recording(tx, row.tenant, chosen), token, row.tries) if row else None

    def renew(self, wish: Wish, lease_time: timedelta) -> bool:
        with self.database.write() as tx:
            return _change(tx, wish, due_at=tx.now + lease_time)

    def hand_back(self, wish: Wish) -> None:
        with self.database.write() as tx:
            _change(tx, wish, token=None, due_at=tx.now, tries=wish.tries - 1)

    def settle(self, wish: Wish, error: Unusable | None = None) -> None:
        told = {"error_code": error.code, "error_message": error.message} if error else {}
        with self.database.write() as tx:
            _change(tx, wish, token=None, due_at=None, served_at=tx.now, **told)

    def forget(self, tenant: str, key: str) -> None:
        """Drop a copy that storage has lost, so that it can be made again."""
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            discard_all(tx, objects.c.tenant == tenant, objects.c.key == key)


def _next(tx: Transaction, passing_over: Collection[str]) -> str | None:
    others = playbacks.alias()
    served = select(func.max(others.c.served_at)).where(others.c.tenant == playbacks.c.tenant)
    due = (playbacks.c.due_at <= tx.now, playbacks.c.tenant.not_in(passing_over))
    order = (served.scalar_subquery().asc().nulls_first(), playbacks.c.due_at)
    return tx.execute(select(playbacks.c.recording).where(*due).order_by(*order).limit(1)).scalar()


def _change(tx: Transaction, wish: Wish, **values: Any) -> bool:
    held = (playbacks.c.recording == wish.recording.id, playbacks.c.token == wish.token)
    return bool(tx.execute(update(playbacks).where(*held).values(values)).rowcount)
