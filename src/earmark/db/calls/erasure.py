"""Erasing jobs and recordings. Each is one transaction under the tenant's lock.

Each function returns the storage keys that it has handed to the sweeper.
"""

from sqlalchemy import delete, func, select, update

from earmark.db import rows, tasks
from earmark.db.calls import corrections
from earmark.db.calls.idempotency import forget_responses
from earmark.db.calls.jobs import read_history, read_recording
from earmark.db.calls.objects import State, discard_all, release
from earmark.db.database import Queries, Transaction
from earmark.db.queue.control import lock_own_job, stop
from earmark.db.queue.transitions import NO_ERROR, drop_checkpoints, lock_tenant
from earmark.db.rows import Row
from earmark.db.schema import (
    attempts,
    jobs,
    objects,
    outputs,
    recordings,
    revisions,
    submissions,
    transcripts,
)
from earmark.db.search import passages
from earmark.domain.errors import Conflict
from earmark.domain.jobs import Recording, Status, Tombstone


class Erasure(Queries):
    def job(self, tenant: str, job: str) -> list[str]:
        with self.database.write() as tx:
            return erase_job(tx, lock_own_job(tx, tenant, job))

    def recording(self, tenant: str, recording: str) -> list[str]:
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            found = read_recording(tx, tenant, recording)
            if job := user_of(tx, recording):
                message = f"The job {job} uses this recording. It goes with the last of its jobs."
                raise Conflict(message, code="recording_in_use")
            return erase_recording(tx, found)

    def recordings(self, tenant: str, *, after: str = "", limit: int = 500) -> list[Recording]:
        """List the tenant's recordings, for an export. Pass the last one's hash as `after`."""
        query = select(recordings).where(recordings.c.tenant == tenant, recordings.c.sha256 > after)
        with self.database.read() as tx:
            found = tx.execute(query.order_by(recordings.c.sha256).limit(limit))
            return [rows.build(Recording, row) for row in found]

    def tombstone(self, tenant: str, job: str) -> Tombstone | None:
        erased = (jobs.c.tenant == tenant, jobs.c.id == job, jobs.c.erased_at.is_not(None))
        with self.database.read() as tx:
            row = tx.execute(select(jobs).where(*erased)).first()
            if row is None:
                return None
            history = read_history(tx, job)
        sent = tuple(submission.created_at for submission in history.pop("submissions"))
        return rows.build(Tombstone, row, submitted_at=sent, **history)


def erase_job(tx: Transaction, job: Row) -> list[str]:
    """Leave a tombstone of a locked job.

    Erase one job in a transaction: with two, it could deadlock with the publisher.
    """
    # The full lock first: the publisher holds the job's key while it waits for a task's row.
    tx.execute(select(jobs.c.id).where(jobs.c.id == job.id).with_for_update())
    stop(tx, job)
    drop_checkpoints(tx, job)
    tasks.cancel(tx, jobs.c.id == job.id)
    passages.forget_job(tx, job.tenant, job.id)
    corrections.forget_job(tx, job.tenant, job.id)
    for table in (transcripts, outputs):
        tx.execute(delete(table).where(table.c.job == job.id))
    failed = update(attempts).where(attempts.c.job == job.id, attempts.c.error_code.is_not(None))
    tx.execute(failed.values(error_message=""))
    _blank_submissions(tx, job)
    # A failure that can never be replayed must not stay among the dead letters.
    status = Status.SUCCEEDED if job.status == Status.SUCCEEDED else Status.CANCELLED
    tombstone = {"erased_at": tx.now, "status": status, "failures": 0, **NO_ERROR}
    content = dict.fromkeys(("recording", "sha256", "language"))
    tx.execute(update(jobs).where(jobs.c.id == job.id), tombstone | content)
    _forget_glossary(tx, job)
    if user_of(tx, job.recording):
        _rename_after_its_other_jobs(tx, job.recording)
        return []
    return erase_recording(tx, read_recording(tx, job.tenant, job.recording))


def erase_recording(tx: Transaction, recording: Recording) -> list[str]:
    """Erase a recording that no job uses."""
    its_uploads = (
        objects.c.tenant == recording.tenant,
        objects.c.state == State.RESERVED,
        objects.c.note["recording"].as_string() == recording.id,
    )
    keys = release(tx, recording)
    its_row = delete(recordings).where(recordings.c.id == recording.id)
    stored_at = tx.execute(its_row.returning(recordings.c.stored_at)).scalar()
    forget_responses(tx, recording.tenant, recording.id, stored_at)
    return keys + discard_all(tx, objects.c.due_at > tx.now, *its_uploads)


def user_of(tx: Transaction, recording: str) -> str | None:
    return tx.execute(select(jobs.c.id).where(jobs.c.recording == recording).limit(1)).scalar()


def _blank_submissions(tx: Transaction, job: Row) -> None:
    """Remove the submissions' details. The rows stay, since accepted usage is their sum."""
    theirs = submissions.c.job == job.id
    last_sent = tx.execute(select(func.max(submissions.c.created_at)).where(theirs)).scalar()
    forget_responses(tx, job.tenant, job.id, last_sent)
    tx.execute(
        update(submissions)
        .where(theirs)
        .values(
            name="",
            batch=None,
            external_id=None,
            metadata={},
            speakers=[],
            recorded_at=submissions.c.created_at,
        )
    )


def _forget_glossary(tx: Transaction, job: Row) -> None:
    """Remove a glossary with the last job of its revision, since it may list people."""
    revision = (revisions.c.tenant == job.tenant) & (revisions.c.id == job.profile)
    options = tx.execute(select(revisions.c.options).where(revision)).scalar_one()
    others = select(jobs.c.profile).where(
        jobs.c.tenant == job.tenant, jobs.c.sha256.is_not(None), jobs.c.profile == job.profile
    )
    if options.pop("glossary", None) and not tx.execute(others.limit(1)).first():
        tx.execute(update(revisions).where(revision), {"options": options})


def _rename_after_its_other_jobs(tx: Transaction, recording: str) -> None:
    """Rename the recording, whose name may have come from the erased job's submission."""
    names = select(submissions.c.name).join(jobs).where(jobs.c.recording == recording)
    name = tx.execute(names.order_by(submissions.c.id.desc()).limit(1)).scalar()
    tx.execute(update(recordings).where(recordings.c.id == recording), {"name": name})
