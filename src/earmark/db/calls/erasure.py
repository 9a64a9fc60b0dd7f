"""Erasing calls, jobs and recordings. Each step is one transaction under the tenant's lock.

Each function returns the storage keys that it has handed to the sweeper. With a `bar`, it leaves
marks that keep the files from coming back.
"""

from dataclasses import dataclass

from sqlalchemy import delete, func, select, update

from earmark.db import rows, tasks
from earmark.db.calls import corrections, limited_uploads, marks, records, refusals
from earmark.db.calls.calls import find_call
from earmark.db.calls.derived import forget_matches, transcript_changed
from earmark.db.calls.digests import identity_of
from earmark.db.calls.idempotency import forget_responses
from earmark.db.calls.jobs import read_history, read_recording
from earmark.db.calls.marks import Bar
from earmark.db.calls.objects import State, discard_all, release
from earmark.db.calls.sharing import has_hidden_call
from earmark.db.calls.visibility import visible_call, visible_job
from earmark.db.database import Queries, Transaction
from earmark.db.queue.control import lock_own_job, stop
from earmark.db.queue.transitions import NO_ERROR, drop_checkpoints, hold_events, lock_tenant
from earmark.db.rows import Row
from earmark.db.schema import (
    attempts,
    calls,
    jobs,
    objects,
    outputs,
    recordings,
    redacted_jobs,
    revisions,
    submissions,
    summaries,
    transcripts,
)
from earmark.db.search import passages
from earmark.domain.errors import Conflict, NotFound
from earmark.domain.jobs import Recording, Status, Tombstone
from earmark.domain.limits import current_limit


@dataclass(frozen=True)
class Taken:
    """What became of a job that was taken from a call. With its last job, the call is erased."""

    call: str
    recording: str
    erased_job: bool
    was_last: bool
    keys: list[str]


class Erasure(Queries):
    def call(self, tenant: str, call: str) -> Taken:
        """Take one step towards erasing a call."""
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            taken = take_job_from(tx, find_call(tx, tenant, call).id, Bar.FEEDS)
            assert taken, "A call that is not erased has a job."
            return taken

    def job(self, tenant: str, job: str) -> list[str]:
        """Erase a job. If a hidden call has it too, only take it from the caller's calls."""
        with self.database.write() as tx:
            row = lock_own_job(tx, tenant, job)
            if not has_hidden_call(tx, job):
                return erase_job(tx, row)
            row = _lock_for_erasure(tx, job)
            its_calls = select(submissions.c.call).filter_by(job=job).distinct()
            for (call,) in tx.execute(its_calls.where(*visible_call(submissions.c.call))).all():
                _take_shared(tx, row, call, None)
            return []

    def recording(self, tenant: str, recording: str) -> list[str]:
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            if not limited_uploads.usable(tx, tenant, recordings.c.id == recording):
                raise NotFound("There is no such recording.")
            if job := user_of(tx, recording, only_visible=True):
                message = f"The job {job} uses this recording. It goes with the last of its jobs."
                raise Conflict(message, code="recording_in_use")
            limited_uploads.remove(tx, [recording])
            if current_limit() and limited_uploads.exist(tx, recording):
                return []  # A caller with another limit has sent it too.
            return erase_unused(tx, tenant, recording)

    def recordings(self, tenant: str, *, after: str = "", limit: int = 500) -> list[Recording]:
        """List the tenant's recordings, for an export. Pass the last one's hash as `after`."""
        query = select(recordings).where(recordings.c.tenant == tenant, recordings.c.sha256 > after)
        with self.database.read() as tx:
            found = tx.execute(query.order_by(recordings.c.sha256).limit(limit))
            return [rows.build(Recording, row) for row in found]

    def tombstone(self, tenant: str, job: str) -> Tombstone | None:
        erased = (jobs.c.tenant == tenant, jobs.c.id == job, jobs.c.erased_at.is_not(None))
        with self.database.read() as tx:
            row = tx.execute(select(jobs).where(*erased, *visible_job(jobs.c.id))).first()
            if row is None:
                return None
            history = read_history(tx, job)
        sent = tuple(submission.created_at for submission in history.pop("submissions"))
        return rows.build(Tombstone, row, submitted_at=sent, **history)


def take_job_from(tx: Transaction, call: str, bar: Bar) -> Taken | None:
    """Take its oldest job from a call, and erase that job unless another call has it."""
    its_jobs = select(submissions.c.job).filter_by(call=call).distinct()
    if not (ids := sorted(tx.execute(its_jobs).scalars())):
        return None
    job = _lock_for_erasure(tx, ids[0])
    others = select(submissions.c.id).filter_by(job=job.id).where(submissions.c.call != call)
    if not tx.execute(others.limit(1)).first():
        return Taken(call, job.recording, True, len(ids) == 1, erase_job(tx, job, bar))
    _take_shared(tx, job, call, bar)
    return Taken(call, job.recording, False, len(ids) == 1, [])


def _take_shared(tx: Transaction, job: Row, call: str, bar: Bar | None) -> None:
    """Take a locked job from one call, while another call keeps it."""
    named = select(submissions.c.speakers).filter_by(job=job.id, call=call)
    if job.status == Status.SUCCEEDED and any(tx.execute(named).scalars().all()):
        # The index and exports may show the speaker names that came with this call.
        passages.forget_job(tx, job.tenant, job.id)
        transcript_changed(tx, job.tenant, [job.id])
    # It is not known which input's path is this call's. The files still belong to the job.
    tx.execute(update(outputs).filter_by(job=job.id), {"source": ""})
    _withdraw(tx, job, bar, call)
    _rename(tx, job)


def erase_job(tx: Transaction, job: Row, bar: Bar | None = None) -> list[str]:
    """Leave a tombstone of a locked job.

    Erase one job in a transaction: with two, it could deadlock with the publisher.
    """
    _lock_for_erasure(tx, job.id)
    stop(tx, job)
    drop_checkpoints(tx, job)
    tasks.cancel(tx, jobs.c.id == job.id)
    passages.forget_job(tx, job.tenant, job.id)
    corrections.forget_job(tx, job.tenant, job.id)
    kept = tx.execute(select(redacted_jobs.c.kept_audio).filter_by(job=job.id)).scalar()
    for table in (transcripts, outputs, redacted_jobs, summaries):
        tx.execute(delete(table).where(table.c.job == job.id))
    failed = update(attempts).where(attempts.c.job == job.id, attempts.c.error_code.is_not(None))
    tx.execute(failed.values(error_message=""))
    _withdraw(tx, job, bar)
    # A failure that can never be replayed must not stay among the dead letters.
    status = Status.SUCCEEDED if job.status == Status.SUCCEEDED else Status.CANCELLED
    tombstone = {"erased_at": tx.now, "status": status, "failures": 0, **NO_ERROR}
    content = dict.fromkeys(("recording", "sha256", "language"))
    tx.execute(update(jobs).where(jobs.c.id == job.id), tombstone | content)
    _forget_glossary(tx, job)
    keys = erase_unused(tx, job.tenant, kept) if kept != job.recording else []
    if user_of(tx, job.recording):
        _rename(tx, job)
        return keys
    recording = read_recording(tx, job.tenant, job.recording)
    if bar:
        marks.add(tx, job.tenant, [recording.sha256], bar)
    return keys + erase_recording(tx, recording)


def erase_unused(tx: Transaction, tenant: str, recording: str | None) -> list[str]:
    if not recording or user_of(tx, recording):
        return []
    return erase_recording(tx, read_recording(tx, tenant, recording))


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


def user_of(tx: Transaction, recording: str, *, only_visible: bool = False) -> str | None:
    """Return a job that has this recording as its original, or as its kept copy."""
    made_from_it = select(jobs.c.id).filter_by(recording=recording).limit(1)
    keeping_it = select(redacted_jobs.c.job).filter_by(kept_audio=recording).limit(1)
    if only_visible:
        made_from_it = made_from_it.where(*visible_job(jobs.c.id))
        keeping_it = keeping_it.where(*visible_job(redacted_jobs.c.job))
    return tx.execute(made_from_it).scalar() or tx.execute(keeping_it).scalar()


def _lock_for_erasure(tx: Transaction, job: str) -> Row:
    """Lock in the publisher's order: it holds events, then the job's key, and then a task's row."""
    hold_events(tx, [job])
    return tx.execute(select(jobs).filter_by(id=job).with_for_update()).one()


def _withdraw(tx: Transaction, job: Row, bar: Bar | None, call: str | None = None) -> None:
    """Take a job from one of its calls, or from all. A call goes with the last of its jobs.

    The submissions lose their details. Their rows stay, since accepted usage is their sum.
    """
    theirs = [submissions.c.job == job.id, *([submissions.c.call == call] if call else [])]
    last_sent = tx.execute(select(func.max(submissions.c.created_at)).where(*theirs)).scalar()
    forget_responses(tx, job.tenant, call or job.id, last_sent)
    forget_matches(tx, job.id, call)
    its_calls = select(calls).where(calls.c.id.in_(select(submissions.c.call).where(*theirs)))
    affected = tx.execute(its_calls).all()
    blank = dict.fromkeys(("call", "batch", "external_id")) | {"name": "", "metadata": {}}
    unnamed = update(submissions).where(*theirs).values(recorded_at=submissions.c.created_at)
    tx.execute(unnamed.values(speakers=[], **blank))
    for row in affected:
        its_jobs = select(submissions.c.job).filter_by(call=row.id)
        if latest := tx.execute(its_jobs.order_by(submissions.c.id.desc()).limit(1)).scalar():
            records.set_job(tx, job.tenant, row.id, latest)
            continue
        records.blank(tx, row)
        refusals.forget(tx, job.tenant, refusals.named(row.name))
        if bar:
            identity = [identity_of(row.name, row.external_id)] if bar is Bar.ALL else []
            marks.add(tx, job.tenant, [row.origin, *identity], bar)


def _rename(tx: Transaction, job: Row) -> None:
    """Remove an erased call's name from the recording that stays, and from answers about it."""
    records.rename_recording(tx, job.recording)
    limited_uploads.forget_names(tx, job.recording)
    its_row = tx.execute(select(recordings).filter_by(id=job.recording)).one()
    forget_responses(tx, job.tenant, its_row.sha256, its_row.stored_at)  # Only uploads show it.


def _forget_glossary(tx: Transaction, job: Row) -> None:
    """Remove a glossary with the last job of its revision, since it may list people."""
    revision = (revisions.c.tenant == job.tenant) & (revisions.c.id == job.profile)
    options = tx.execute(select(revisions.c.options).where(revision)).scalar_one()
    others = select(jobs.c.profile).where(
        jobs.c.tenant == job.tenant, jobs.c.sha256.is_not(None), jobs.c.profile == job.profile
    )
    if options.pop("glossary", None) and not tx.execute(others.limit(1)).first():
        tx.execute(update(revisions).where(revision), {"options": options})
