"""The steps from which every change of a job's status is made.

Locks are taken in one order, so that no two transactions can wait for each other: the claim lock,
one tenant (or two, under the claim lock), its jobs, the fair clock. A job's status changes only
under its tenant's lock.
"""

from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, case, delete, insert, literal, literal_column, select, update

from earmark.domain.errors import NotFound
from earmark.domain.ids import new_id
from earmark.domain.jobs import AttemptOutcome, EventType, Failure, Status
from earmark.store import rows, tallies
from earmark.store.columns import Seconds
from earmark.store.database import Transaction
from earmark.store.rows import Row
from earmark.store.schema import attempts, checkpoints, events, jobs, submissions, tenants

NO_ERROR: dict[str, Any] = rows.error_columns(None) | {"error_at": None}


def has_status(status: Status) -> ColumnElement[bool]:
    # A literal, because a planner cannot match a bound value to a partial index.
    return jobs.c.status == literal_column(f"'{status}'")


def lock_tenant(tx: Transaction, name: str) -> Row:
    query = select(tenants).where(tenants.c.name == name).with_for_update(key_share=True)
    if tenant := tx.execute(query).first():
        return tenant
    raise NotFound(f"There is no tenant named {name}.")


def lock_job(tx: Transaction, *conditions: ColumnElement[bool]) -> Row | None:
    return tx.execute(select(jobs).where(*conditions).with_for_update(key_share=True)).first()


def move(tx: Transaction, job: Row, to: Status, **values: Any) -> None:
    """Change the status of a locked job, and its tenant's counts with it."""
    defaults = {
        "lease_token": None,
        "lease_expires_at": None,
        "finished_at": tx.now if to.is_final else None,
    }
    tx.execute(update(jobs).where(jobs.c.id == job.id), defaults | values | {"status": to})
    queued = (to == Status.QUEUED) - (job.status == Status.QUEUED)
    running = (to == Status.RUNNING) - (job.status == Status.RUNNING)
    reserved = (Status(job.status).is_final - to.is_final) * job.estimated_seconds
    recount(tx, job.tenant, queued=queued, running=running, reserved=reserved)
    if queued:
        update_batch_queues(tx, job.id)
    if to is Status.SUCCEEDED:
        tallies.count_transcript(tx, job, values["duration"])


def update_batch_queues(tx: Transaction, job: str) -> None:
    priority = select(case((has_status(Status.QUEUED), jobs.c.priority))).where(jobs.c.id == job)
    theirs = update(submissions).where(submissions.c.job == job)
    tx.execute(theirs.values(queued_priority=priority.scalar_subquery()))


def recount(
    tx: Transaction, tenant: str, *, queued: int, running: int = 0, reserved: float
) -> None:
    counts = {
        "queued": tenants.c.queued + queued,
        "running": tenants.c.running + running,
        "reserved_seconds": tenants.c.reserved_seconds + literal(reserved, Seconds),
    }
    tx.execute(update(tenants).where(tenants.c.name == tenant).values(counts))


def requeue(tx: Transaction, job: Row, delay: timedelta = timedelta(0), **values: Any) -> None:
    move(
        tx,
        job,
        Status.QUEUED,
        available_at=tx.now + delay,
        seconds_done=job.seconds_saved,
        **values,
    )


def end_attempt(
    tx: Transaction,
    job: Row,
    outcome: AttemptOutcome,
    failure: Failure | None = None,
    **values: Any,
) -> None:
    latest = update(attempts).where(attempts.c.job == job.id, attempts.c.number == job.attempts)
    started = tx.execute(
        latest.returning(attempts.c.started_at),
        {"ended_at": tx.now, "outcome": outcome, **rows.error_columns(failure), **values},
    ).scalar_one()
    tallies.count_attempt(tx, job, started, outcome, failure)


def drop_checkpoints(tx: Transaction, job: Row) -> None:
    tx.execute(delete(checkpoints).where(checkpoints.c.job == job.id))


def emit(tx: Transaction, job: Row, event: EventType, **payload: Any) -> str:
    """Write an event in the transaction of the change that it reports."""
    row = {
        "id": new_id("evt"),
        "tenant": job.tenant,
        "job": job.id,
        "type": event,
        "payload": payload,
        "created_at": tx.now,
    }
    tx.execute(insert(events), row)
    return str(row["id"])
