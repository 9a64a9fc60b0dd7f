"""Erasing the calls that meet a filter.

The first transaction lists their ids, so the filter's values are never stored. Each later one takes
one job from one call, and any process can go on after a crash.
"""

from collections.abc import Sequence

from sqlalchemy import delete, exists, func, insert, literal, select, update

from earmark.db import rows
from earmark.db.accounts import access_log
from earmark.db.accounts.authors import authors_of
from earmark.db.calls import refusals
from earmark.db.calls.erasure import take_job_from
from earmark.db.calls.idempotency import Recorder, unrecorded
from earmark.db.calls.marks import Bar
from earmark.db.calls.selection import selected
from earmark.db.calls.visibility import visible_erasure
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import calls_to_erase, erasures, jobs, recordings, submissions
from earmark.domain.access_log import Action, Activity
from earmark.domain.calls import CallFilter, Receipt
from earmark.domain.errors import Conflict, NotFound
from earmark.domain.ids import new_id
from earmark.domain.limits import current_digest

_UNFINISHED = erasures.c.finished_at.is_(None)


class Erasures(Queries):
    def begin(
        self,
        tenant: str,
        only: CallFilter,
        expected: int | None = None,
        record: Recorder = unrecorded,
        author: str | None = None,
    ) -> str:
        id = new_id("era")
        with self.database.write() as tx:
            row = {"id": id, "tenant": tenant, "selected_by": only.given, "created_at": tx.now}
            tx.execute(
                insert(erasures).values(author=author), row | {"sender_limit": current_digest()}
            )
            chosen = selected(tx, tenant, only).order_by(None).add_columns(literal(id))
            tx.execute(insert(calls_to_erase).from_select(["call", "erasure"], chosen))
            counted = select(func.count()).where(calls_to_erase.c.erasure == id)
            found = tx.execute(counted).scalar_one()
            if expected not in (None, found):
                message = f"Nothing was erased: the filter now finds {found:,}, not {expected:,}."
                raise Conflict(message, code="count_changed")
            lock_tenant(tx, tenant)  # Only now, since a long list takes seconds to write.
            counts = {"calls": found, "calls_left": found, "finished_at": None if found else tx.now}
            tx.execute(update(erasures).filter_by(id=id), counts)
            refusals.forget_matching(tx, tenant, only)
            record(tx, [id])
        return id

    def get(self, tenant: str, erasure: str) -> Receipt:
        query = select(erasures).filter_by(tenant=tenant, id=erasure).where(*visible_erasure())
        with self.database.read() as tx:
            if row := tx.execute(query).first():
                return _receipts(tx, tenant, [row])[0]
        raise NotFound("There is no such erasure.")

    def page(self, tenant: str, *, before: str | None = None, limit: int = 50) -> list[Receipt]:
        """List the receipts, newest first."""
        query = select(erasures).filter_by(tenant=tenant).order_by(erasures.c.id.desc())
        query = query.where(*visible_erasure())
        if before:
            query = query.where(erasures.c.id < before)
        with self.database.read() as tx:
            return _receipts(tx, tenant, tx.execute(query.limit(limit)).all())

    def tenants(self) -> list[str]:
        """List the tenants that have an unfinished erasure."""
        with self.database.read() as tx:
            query = select(erasures.c.tenant).where(_UNFINISHED).distinct()
            return list(tx.execute(query).scalars())

    def step(self, tenant: str, erasure: str | None = None) -> list[str] | None:
        """Advance this erasure, or else the oldest. Return the freed keys, or None when done."""
        query = select(erasures).where(erasures.c.tenant == tenant, _UNFINISHED)
        query = query.filter_by(id=erasure) if erasure else query.order_by(erasures.c.id)
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            row = tx.execute(query.limit(1)).first()
            return _step(tx, row) if row else None


def _receipts(tx: Transaction, tenant: str, found: Sequence[rows.Row]) -> list[Receipt]:
    authors = authors_of(tx, tenant, (row.author for row in found))
    return [rows.build(Receipt, row, author=authors.get(row.author)) for row in found]


def _step(tx: Transaction, erasure: rows.Row) -> list[str]:
    waiting = select(calls_to_erase.c.call).filter_by(erasure=erasure.id)
    call = tx.execute(waiting.order_by(calls_to_erase.c.call).limit(1)).scalar_one()
    counts = {name: getattr(erasure, name) for name in ("calls_left", "jobs", "recordings")}
    if taken := take_job_from(tx, call, Bar.ALL):
        kept = select(recordings.c.id).filter_by(id=taken.recording)
        counts["jobs"] += taken.erased_job
        counts["recordings"] += tx.execute(kept).first() is None
    if not taken or taken.was_last:
        tx.execute(delete(calls_to_erase).filter_by(erasure=erasure.id, call=call))
        counts["calls_left"] -= 1
        if taken and erasure.author:  # One that was begun by an earlier release has no author.
            details = {"operation": "erase_calls"}
            erased = Activity(Action.ERASED, call=call, target=erasure.id, details=details)
            access_log.append(tx, erasure.tenant, erasure.author, erased)
        counts["shared"] = erasure.shared + bool(taken and _stays(tx, erasure.id, taken.recording))
    counts["finished_at"] = None if counts["calls_left"] else tx.now
    tx.execute(update(erasures).filter_by(id=erasure.id), counts)
    return taken.keys if taken else []


def _stays(tx: Transaction, erasure: str, recording: str) -> bool:
    """Tell whether a call that is not part of the erasure has this recording."""
    is_chosen = exists().where(
        calls_to_erase.c.erasure == erasure, calls_to_erase.c.call == submissions.c.call
    )
    others = select(submissions.c.id).join(jobs, jobs.c.id == submissions.c.job)
    others = others.where(
        jobs.c.recording == recording, submissions.c.call.is_not(None), ~is_chosen
    )
    return tx.execute(others.limit(1)).first() is not None
