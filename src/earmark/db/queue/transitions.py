"""The state transitions of a job, which all other modules of the queue use.

Locks are taken in one order, so that no two transactions can wait for each other: the claim lock,
one tenant (or two, under the claim lock), its jobs, the fair clock. A job's status changes only
under its tenant's lock.
"""

from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    bindparam,
    case,
    delete,
    func,
    insert,
    literal_column,
    select,
    update,
)

from earmark.db import rows, tallies
from earmark.db.columns import Seconds
from earmark.db.database import LockingQuery, Transaction
from earmark.db.rows import Row
from earmark.db.schema import (
    attempts,
    calls,
    checkpoints,
    events,
    installation,
    jobs,
    submissions,
    tenants,
)
from earmark.domain.errors import NotFound
from earmark.domain.ids import new_id
from earmark.domain.jobs import AttemptOutcome, EventType, Failure, Job, Status
from earmark.domain.leases import STEP_STATE

NO_ERROR: dict[str, Any] = rows.error_columns(None) | {"error_at": None}
PENDING = "pending"  # The outcome of a call whose job is queued or running.


def has_status(status: Status) -> ColumnElement[bool]:
    # A literal, because a planner cannot match a bound value to a partial index.
    return jobs.c.status == literal_column(f"'{status}'")


FAIR_CLOCK = select(installation.c.fair_clock).scalar_subquery()
THE_TENANT = tenants.c.name == bindparam("tenant_name")
THE_JOB = jobs.c.id == bindparam("job_id")

_LOCK_TENANT = LockingQuery(
    select(tenants, FAIR_CLOCK.label("fair_clock"))
    .where(THE_TENANT)
    .with_for_update(key_share=True),
    "tenants",
)
_CHANGE_JOB = update(jobs).where(THE_JOB)
_QUEUED_PRIORITY = select(case((has_status(Status.QUEUED), jobs.c.priority))).where(THE_JOB)
_UPDATE_BATCH_QUEUES = (
    update(submissions)
    .where(submissions.c.job == bindparam("job_id"))
    .values(queued_priority=_QUEUED_PRIORITY.scalar_subquery())
)
_RECOUNT = (
    update(tenants)
    .where(THE_TENANT)
    .values(
        queued=tenants.c.queued + bindparam("more_queued"),
        running=tenants.c.running + bindparam("more_running"),
        call_changes=tenants.c.call_changes + 1,  # Here, it costs `move` no statement.
        reserved_seconds=tenants.c.reserved_seconds + bindparam("more_reserved", type_=Seconds),
    )
)
_NEXT_CHANGE = (
    update(tenants)
    .where(THE_TENANT)
    .values(call_changes=tenants.c.call_changes + 1)
    .returning(tenants.c.call_changes)
)
_OF_ITS_JOB = {
    "outcome": case((jobs.c.finished_at.is_(None), PENDING), else_=jobs.c.status),
    "language": jobs.c.language,
    "seconds": func.coalesce(jobs.c.duration, jobs.c.estimated_seconds),
}
_TOUCH_CALLS = update(calls).values(
    change=select(tenants.c.call_changes).where(tenants.c.name == calls.c.tenant).scalar_subquery(),
    **{
        name: select(value).where(jobs.c.id == calls.c.job).scalar_subquery()
        for name, value in _OF_ITS_JOB.items()
    },
)
_TOUCH_CALLS_OF_JOB = _TOUCH_CALLS.where(calls.c.job == bindparam("job_id"))
_END_ATTEMPT = (
    update(attempts)
    .where(attempts.c.job == bindparam("job_id"), attempts.c.number == bindparam("attempt"))
    .returning(attempts.c.started_at)
)
_DROP_CHECKPOINTS = delete(checkpoints).where(checkpoints.c.job == bindparam("job_id"))
_LAST_CHECKPOINT = (
    select(checkpoints)
    .where(checkpoints.c.job == bindparam("job_id"))
    .order_by(checkpoints.c.number.desc())
    .limit(1)
)
_ADD_EVENT = insert(events)


def lock_tenant(tx: Transaction, name: str) -> Row:
    """Lock and return the tenant's row, with `fair_clock` as an extra column."""
    if tenant := tx.wait_for(_LOCK_TENANT, {"tenant_name": name}):
        return tenant
    raise NotFound(f"There is no tenant named {name}.")


def lock_job(tx: Transaction, *conditions: ColumnElement[bool]) -> Row | None:
    return tx.execute(select(jobs).where(*conditions).with_for_update(key_share=True)).first()


def hold_events(tx: Transaction, of_jobs: Collection[str]) -> None:
    """Lock these jobs' unpublished events, so that the publisher leaves the jobs for later.

    The publisher takes no tenant's lock. Call this before writing the tasks of several jobs in
    more than one statement, or before changing an event, or the two could deadlock.
    """
    if of_jobs and not tx.embedded:
        theirs = events.c.job.in_(of_jobs), events.c.published_at.is_(None)
        tx.execute(select(events.c.id).where(*theirs).with_for_update(key_share=True))


def move(
    tx: Transaction,
    job: Row,
    to: Status,
    tenant_columns: Mapping[str, Any] | None = None,
    **values: Any,
) -> None:
    """Change the status of a locked job, and its tenant's counts and `tenant_columns` with it."""
    defaults = {
        "lease_token": None,
        "lease_expires_at": None,
        "finished_at": tx.now if to.is_final else None,
    }
    tx.execute(_CHANGE_JOB, defaults | values | {"status": to, "job_id": job.id})
    queued = (to == Status.QUEUED) - (job.status == Status.QUEUED)
    running = (to == Status.RUNNING) - (job.status == Status.RUNNING)
    reserved = (Status(job.status).is_final - to.is_final) * job.estimated_seconds
    also = tenant_columns or {}
    recount(tx, job.tenant, queued=queued, running=running, reserved=reserved, **also)
    if queued:
        update_batch_queues(tx, job.id)
    if to.is_final or Status(job.status).is_final:
        tx.execute(_TOUCH_CALLS_OF_JOB, {"job_id": job.id})
    if to is Status.SUCCEEDED:
        tallies.count_transcript(tx, job, values["duration"])


def next_change(tx: Transaction, tenant: str) -> int:
    number: int = tx.execute(_NEXT_CHANGE, {"tenant_name": tenant}).scalar_one()
    return number


def touch_calls(tx: Transaction, tenant: str, which: ColumnElement[bool]) -> None:
    """Mark calls of a locked tenant as changed, for exports, and copy their jobs' state to them."""
    next_change(tx, tenant)
    tx.execute(_TOUCH_CALLS.where(which))


def call_state(job: Job) -> dict[str, Any]:
    """Return what `touch_calls` would copy, for a call that is about to be inserted."""
    return {
        "outcome": job.status if job.status.is_final else PENDING,
        "language": job.language,
        "seconds": job.estimated_seconds if job.duration is None else job.duration,
    }


def update_batch_queues(tx: Transaction, job: str) -> None:
    tx.execute(_UPDATE_BATCH_QUEUES, {"job_id": job})


def recount(
    tx: Transaction, tenant: str, *, queued: int, running: int = 0, reserved: float, **columns: Any
) -> None:
    counts = {"more_queued": queued, "more_running": running, "more_reserved": reserved}
    tx.execute(_RECOUNT, {"tenant_name": tenant, **counts, **columns})


def requeue(tx: Transaction, job: Row, delay: timedelta = timedelta(0), **values: Any) -> None:
    due = tx.now + delay
    move(tx, job, Status.QUEUED, available_at=due, seconds_done=job.seconds_saved, **values)


def end_attempt(
    tx: Transaction,
    job: Row,
    outcome: AttemptOutcome,
    failure: Failure | None = None,
    **values: Any,
) -> None:
    latest = {"job_id": job.id, "attempt": job.attempts}
    ending = {"ended_at": tx.now, "outcome": outcome, **rows.error_columns(failure), **values}
    started = tx.execute(_END_ATTEMPT, latest | ending).scalar_one()
    tallies.count_attempt(tx, job, started, outcome, failure)


def drop_checkpoints(tx: Transaction, job: Row) -> None:
    tx.execute(_DROP_CHECKPOINTS, {"job_id": job.id})


def last_checkpoint(tx: Transaction, job: Row) -> Row | None:
    return tx.execute(_LAST_CHECKPOINT, {"job_id": job.id}).first()


def replace_state(tx: Transaction, checkpoint: Row, state: Mapping[str, Any]) -> None:
    row = (checkpoints.c.job == checkpoint.job) & (checkpoints.c.number == checkpoint.number)
    tx.execute(update(checkpoints).where(row), {"state": state})


def drop_step_state(tx: Transaction, job: Row) -> None:
    """Forget the voices, and keep the text."""
    if (last := last_checkpoint(tx, job)) and STEP_STATE in last.state:
        replace_state(tx, last, {key: last.state[key] for key in last.state if key != STEP_STATE})


def emit(tx: Transaction, job: Row, event: EventType, **payload: Any) -> str:
    """Write an event in the transaction of the change that it reports."""
    return emit_for(tx, job.tenant, job.id, event, payload)


def emit_for(
    tx: Transaction, tenant: str, job: str, event: EventType, payload: Mapping[str, Any]
) -> str:
    row = {
        "id": new_id("evt"),
        "tenant": tenant,
        "job": job,
        "type": event,
        "payload": payload,
        "created_at": tx.now,
    }
    tx.execute(_ADD_EVENT, row)
    return str(row["id"])
