"""Accepting files: recordings, profile revisions, batches, submissions and their jobs."""

from dataclasses import asdict, dataclass

from sqlalchemy import func, insert, update

from earmark.domain.errors import InvalidRequest
from earmark.domain.ids import new_id
from earmark.domain.jobs import Accepted, Details, Recording, Status
from earmark.domain.options import Options
from earmark.store import fairness, rows
from earmark.store.database import Database, Transaction
from earmark.store.jobs import read_job, require_batch
from earmark.store.rows import Row
from earmark.store.schema import batches, jobs, recordings, revisions, submissions
from earmark.store.transitions import (
    NO_ERROR,
    lock_job,
    lock_tenant,
    recount,
    requeue,
    update_batch_queues,
)

MAX_PRIORITY = 2**31 - 1


@dataclass(frozen=True)
class Intake:
    database: Database

    def open_batch(self, tenant: str) -> str:
        batch = new_id("bat")
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            tx.execute(insert(batches), {"id": batch, "tenant": tenant, "created_at": tx.now})
        return batch

    def accept(self, recording: Recording, options: Options, details: Details) -> Accepted:
        """Add a submission for the recording's tenant, and its job unless that exists."""
        if abs(details.priority) > MAX_PRIORITY:
            raise InvalidRequest(f"A priority lies between -{MAX_PRIORITY} and {MAX_PRIORITY}.")
        with self.database.write() as tx:
            tenant = lock_tenant(tx, recording.tenant)
            if details.batch is not None:
                require_batch(tx, tenant.name, details.batch)
            if tenant.queued == 0:
                fairness.catch_up(tx, tenant.name)
            return _submit(tx, _save_recording(tx, recording), options, details)


def _save_recording(tx: Transaction, recording: Recording) -> Recording:
    """A tenant's recording is known by its content; where it was last seen replaces the old."""
    new = tx.insert(recordings).values(**asdict(recording), created_at=tx.now)
    places = {
        name: func.coalesce(new.excluded[name], recordings.c[name])
        for name in ("storage_key", "link")
    }
    saved = new.on_conflict_do_update(index_elements=["tenant", "sha256"], set_=places)
    return rows.build(Recording, tx.execute(saved.returning(recordings)).one())


def _submit(tx: Transaction, recording: Recording, options: Options, details: Details) -> Accepted:
    known = lock_job(
        tx,
        jobs.c.tenant == recording.tenant,
        jobs.c.sha256 == recording.sha256,
        jobs.c.profile == options.digest,
    )
    job = _join(tx, known, details) if known else _create_job(tx, recording, options, details)
    row = asdict(details) | {
        "id": new_id("sub"),
        "tenant": recording.tenant,
        "job": job,
        "duplicate": known is not None,
        "bytes": recording.bytes,
        "estimated_seconds": recording.estimated_seconds,
        "recorded_at": details.recorded_at or tx.now,
        "created_at": tx.now,
    }
    submission = tx.execute(insert(submissions).returning(submissions), row).one()
    update_batch_queues(tx, job)
    return Accepted(rows.submission(submission), read_job(tx, recording.tenant, job))


def _create_job(tx: Transaction, recording: Recording, options: Options, details: Details) -> str:
    owned = {"tenant": recording.tenant, "created_at": tx.now}
    revision = {"id": options.digest, "options": options.to_json(), **owned}
    tx.execute(tx.insert(revisions).on_conflict_do_nothing(), revision)
    job = new_id("job")
    row = {
        "id": job,
        "recording": recording.id,
        "sha256": recording.sha256,
        "profile": options.digest,
        "runner": options.runner,
        "status": Status.QUEUED,
        "priority": details.priority,
        "available_at": tx.now,
        "estimated_seconds": recording.estimated_seconds,
        **owned,
    }
    tx.execute(insert(jobs), row)
    recount(tx, recording.tenant, queued=1)
    return job


def _join(tx: Transaction, job: Row, details: Details) -> str:
    if job.status == Status.CANCELLED:
        requeue(tx, job, failures=0, priority=details.priority, **NO_ERROR)
    elif details.priority > job.priority:
        tx.execute(update(jobs).where(jobs.c.id == job.id), {"priority": details.priority})
    return str(job.id)
