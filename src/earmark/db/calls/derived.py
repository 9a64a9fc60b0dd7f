"""Keeping what is derived from a call in step with it.

Call these under the tenant's lock, in the transaction that makes the change.
"""

from collections.abc import Collection

from sqlalchemy import ColumnElement, delete, func, select, update

from earmark.db import tasks
from earmark.db.database import Transaction
from earmark.db.queue.transitions import touch_calls
from earmark.db.schema import call_insights, calls, deliveries, events, summaries
from earmark.domain.jobs import EventType, Status
from earmark.domain.tasks import TaskKind


def transcript_changed(
    tx: Transaction, tenant: str, jobs: Collection[str], *, reindex: bool = True
) -> None:
    """Drop or renew all that was made from these jobs' text, speakers or redactions."""
    if reindex:
        tasks.queue(tx, TaskKind.INDEX, [(tenant, job) for job in jobs])
    tx.execute(delete(summaries).where(summaries.c.job.in_(jobs)))
    calls_changed(tx, tenant, calls.c.job.in_(jobs))


def calls_changed(tx: Transaction, tenant: str, which: ColumnElement[bool]) -> None:
    """Drop these calls' figures and results, and queue their evaluation.

    The new change number also refuses any result that is being computed from the old state.
    """
    touch_calls(tx, tenant, which)
    theirs = call_insights.c.call.in_(select(calls.c.id).where(which))
    tx.execute(delete(call_insights).where(theirs))
    found = tx.execute(select(calls.c.job, calls.c.outcome).where(which).distinct())
    transcribed = [(tenant, job) for job, outcome in found if outcome == Status.SUCCEEDED]
    tasks.queue(tx, TaskKind.EVALUATE, transcribed)


def forget_matches(tx: Transaction, job: str, call: str | None = None) -> None:
    """Empty the `rule.matched` events of a job or of one of its calls, and send them no more.

    A rule's name tells what a call was about, so it must not outlast an erasure.
    """
    theirs = [events.c.job == job, events.c.type == EventType.RULE_MATCHED]
    if call:
        theirs.append(events.c.payload["call"].as_string() == call)
    published_at = func.coalesce(events.c.published_at, events.c.created_at)
    emptied = update(events).where(*theirs).values(payload={}, published_at=published_at)
    if ids := tx.execute(emptied.returning(events.c.id)).scalars().all():
        tx.execute(delete(deliveries).where(deliveries.c.event.in_(ids)))
