"""Reading a tenant's jobs. A hidden id, or another tenant's, is `NotFound` like any other."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Executable,
    FromClause,
    bindparam,
    exists,
    func,
    select,
)

from earmark.db import rows, tasks
from earmark.db.calls import limited_uploads
from earmark.db.calls.corrections import read_edits
from earmark.db.calls.digests import labels_of
from earmark.db.calls.visibility import (
    Query,
    names_speakers,
    shown_jobs,
    shown_submissions,
    visible_batch,
    visible_call,
    visible_job,
)
from earmark.db.database import Queries, Transaction
from earmark.db.schema import (
    attempts,
    batches,
    call_labels,
    checkpoints,
    events,
    jobs,
    ledger,
    provider_calls,
    recordings,
    revisions,
    submissions,
    transcripts,
)
from earmark.domain.corrections import Edit, edited
from earmark.domain.errors import Conflict, NotFound
from earmark.domain.jobs import Job, JobFilter, Recording, Status, Story, Submission
from earmark.domain.leases import Checkpoint
from earmark.domain.limits import current_limit
from earmark.domain.options import Options
from earmark.domain.transcript import Segment, Transcript
from earmark.domain.usage import LedgerEntry, Period

# Both databases limit the parameters of one statement.
_IDS_PER_QUERY = 1000

_ALL = JobFilter()


class Jobs(Queries):
    def get(self, tenant: str, job: str) -> Job:
        with self.database.read() as tx:
            return read_job(tx, tenant, job)

    def get_many(self, tenant: str, ids: Collection[str]) -> list[Job]:
        wanted = sorted(set(ids))
        found: list[Job] = []
        query = _by_ids(shown_jobs()) if current_limit() else _JOBS
        with self.database.read() as tx:
            for start in range(0, len(wanted), _IDS_PER_QUERY):
                some = {"tenant": tenant, "ids": wanted[start : start + _IDS_PER_QUERY]}
                found.extend(map(rows.job, tx.execute(query, some)))
        return found

    def page(
        self, tenant: str, only: JobFilter = _ALL, *, before: str | None = None, limit: int = 50
    ) -> list[Job]:
        """List jobs, newest first. Pass the last id as `before` for the next page."""
        query = shown_jobs().where(jobs.c.tenant == tenant, *_matching(tenant, only))
        if before:
            query = query.where(jobs.c.id < before)
        with self.database.read() as tx:
            found = tx.execute(query.order_by(jobs.c.id.desc()).limit(limit))
            return [rows.job(row) for row in found]

    def latest_submissions(
        self, tenant: str, ids: Collection[str], only: JobFilter = _ALL
    ) -> dict[str, Submission]:
        """Return each job's latest submission that has the filter's details."""
        query = _LATEST if only is _ALL and not current_limit() else _latest(only)
        with self.database.read() as tx:
            found = tx.execute(query, {"tenant": tenant, "ids": list(ids)})
            return {row.job: rows.submission(row) for row in found}

    def speakers(self, tenant: str, job: str) -> tuple[str, ...]:
        """Return the speaker names from the latest submission that gave any."""
        query = select(submissions.c.speakers).where(
            submissions.c.tenant == tenant,
            submissions.c.job == job,
            names_speakers(submissions),
            *visible_call(submissions.c.call),
        )
        with self.database.read() as tx:
            return tuple(
                tx.execute(query.order_by(submissions.c.id.desc()).limit(1)).scalar() or ()
            )

    def transcript(self, tenant: str, job: str, revision: int | None = None) -> Transcript:
        """Read a transcript, by default its latest revision. Revision 0 is the model's."""
        with self.database.read() as tx:
            _read_transcribed(tx, tenant, job)
            # The edits come first: an erasure between the reads must not bring the original back.
            edits = read_edits(tx, tenant, job)
            document = tx.execute(_DOCUMENT, {"tenant": tenant, "job": job}).scalar()
        if document is None:
            raise NotFound("There is no such job.")
        if revision is not None and not 0 <= revision <= len(edits):
            raise NotFound("There is no such revision.")
        return edited(Transcript.from_json(document), edits[:revision])

    def named_transcript(self, tenant: str, job: str, revision: int | None = None) -> Transcript:
        """Read a transcript, with speakers named by a correction or else the latest submission."""
        return self.transcript(tenant, job, revision).with_speakers(self.speakers(tenant, job))

    def original_and_edits(self, tenant: str, job: str) -> tuple[Transcript, list[Edit]]:
        """Read the model's transcript, with its speakers named, and the edits made to it."""
        while True:
            edits = self.history(tenant, job, after=0)
            original = self.named_transcript(tenant, job, 0)
            # A redaction between the reads has rewritten the edits, and has added one.
            if not self.history(tenant, job, after=len(edits)):
                return original, edits

    def history(self, tenant: str, job: str, after: int | None = None) -> list[Edit]:
        """List the transcript's revisions, beginning with the model's, or those after one."""
        with self.database.read() as tx:
            found = _read_transcribed(tx, tenant, job)
            if after is not None:
                return read_edits(tx, tenant, job, after)
            original = Edit(0, {}, {}, found.finished_at or found.created_at)
            return [original, *read_edits(tx, tenant, job)]

    def options(self, tenant: str, job: str) -> Options:
        with self.database.read() as tx:
            return _read_options(tx, read_job(tx, tenant, job))

    def recording(self, tenant: str, recording: str) -> Recording:
        for found in self.recordings(tenant, ids=[recording]):
            return found
        raise NotFound("There is no such recording.")

    def recording_of(self, tenant: str, job: str) -> Recording:
        """Return a job's recording, with the raw format in which that job reads it."""
        query = select(jobs.c.recording, jobs.c.raw_format).filter_by(tenant=tenant, id=job)
        with self.database.read() as tx:
            if not (
                row := tx.execute(
                    query.filter_by(erased_at=None).where(*visible_job(jobs.c.id))
                ).first()
            ):
                raise NotFound("There is no such job.")
            recording = read_recording(tx, tenant, row.recording)
        return replace(recording, raw_format=row.raw_format or recording.likely_format)

    def recordings(
        self, tenant: str, *, ids: Collection[str] = (), sha256s: Collection[str] = ()
    ) -> list[Recording]:
        """Find the tenant's recordings that have one of these ids, or else of these hashes."""
        wanted = recordings.c.id.in_(ids) if ids else recordings.c.sha256.in_(sha256s)
        with self.database.read() as tx:
            return limited_uploads.usable(tx, tenant, wanted)

    def story(self, tenant: str, job: str) -> Story:
        with self.database.read() as tx:
            found = read_job(tx, tenant, job)
            options, recording = (
                _read_options(tx, found),
                read_recording(tx, tenant, found.recording),
            )
            failed = tuple(tasks.read_tasks(tx, tasks.HAS_ERROR, job=job))
            history = read_history(tx, job)
        if not (kept := tuple(sent for sent in history.pop("submissions") if sent.call)):
            raise NotFound("There is no such job.")  # It was erased between the reads.
        return Story(found, options, recording, kept, tasks=failed, **history)

    def checkpoints_since(self, tenant: str, job: str, seen: int) -> list[Checkpoint]:
        """Return the checkpoints after the first `seen`, each with only its own segments."""
        query = select(checkpoints).join(jobs).where(jobs.c.tenant == tenant, jobs.c.id == job)
        query = query.where(checkpoints.c.number > seen, *visible_job(jobs.c.id))
        query = query.order_by(checkpoints.c.number)
        with self.database.read() as tx:
            return [
                Checkpoint(row.seconds, tuple(map(Segment.from_json, row.segments)), row.state)
                for row in tx.execute(query)
            ]


def read_history(tx: Transaction, job: str) -> dict[str, Any]:
    """Read the records that explain a job's bill, by their field names in `Story`."""
    its_submissions = shown_submissions().where(submissions.c.job == job)
    sent = tx.execute(its_submissions.order_by(submissions.c.id)).all()
    tried, told, billed, called = (
        tx.execute(select(table).where(table.c.job == job).order_by(*table.primary_key)).all()
        for table in (attempts, events, ledger, provider_calls)
    )
    if current_limit():  # A rule's match is about one call.
        shown = {None, *(row.call for row in sent)}
        told = [row for row in told if row.payload.get("call") in shown]
    return {
        "submissions": tuple(map(rows.submission, sent)),
        "attempts": tuple(map(rows.attempt, tried)),
        "events": tuple(map(rows.event, told)),
        "ledger_entry": rows.build(LedgerEntry, billed[0]) if billed else None,
        "provider_calls": tuple(map(rows.provider_call, called)),
    }


def read_job(tx: Transaction, tenant: str, job: str) -> Job:
    query = _by_id(shown_jobs()) if current_limit() else _JOB
    if row := tx.execute(query, {"tenant": tenant, "job": job}).first():
        return rows.job(row)
    raise NotFound("There is no such job.")


def _read_transcribed(tx: Transaction, tenant: str, job: str) -> Job:
    found = read_job(tx, tenant, job)
    if found.status is not Status.SUCCEEDED:
        raise Conflict(f"The job has no transcript: it is {found.status}.", code="no_transcript")
    return found


def _read_options(tx: Transaction, job: Job) -> Options:
    revision = (revisions.c.tenant == job.tenant) & (revisions.c.id == job.profile)
    return Options.from_json(tx.execute(select(revisions.c.options).where(revision)).scalar_one())


def read_recording(tx: Transaction, tenant: str, recording: str) -> Recording:
    query = select(recordings).where(recordings.c.tenant == tenant, recordings.c.id == recording)
    if row := tx.execute(query).first():
        return rows.build(Recording, row)
    raise NotFound("There is no such recording.")


def require_batch(tx: Transaction, tenant: str, batch: str) -> None:
    query = _owns_batch() if current_limit() else _OWNS_BATCH
    if not tx.execute(query, {"tenant": tenant, "batch": batch}).scalar():
        raise NotFound("There is no such batch.")


def within(moment: ColumnElement[datetime], period: Period) -> list[ColumnElement[bool]]:
    after = [moment >= period.start] if period.start else []
    return after + ([moment < period.end] if period.end else [])


def _submitted_as(table: FromClause, only: JobFilter) -> list[ColumnElement[bool]]:
    wanted = {"batch": only.batch, "external_id": only.external_id}
    return [table.c[name] == value for name, value in wanted.items() if value is not None]


def _latest(only: JobFilter) -> Executable:
    theirs = submissions.alias("theirs")
    labelled = (
        exists().where(call_labels.c.call == theirs.c.call, call_labels.c.label == label)
        for label in labels_of(only.metadata)
    )
    latest = select(func.max(theirs.c.id)).where(
        theirs.c.job == jobs.c.id,
        theirs.c.call.is_not(None),
        *_submitted_as(theirs, only),
        *labelled,
        *visible_call(theirs.c.call),
    )
    wanted = select(latest.scalar_subquery()).where(
        jobs.c.tenant == bindparam("tenant"), jobs.c.id.in_(bindparam("ids", expanding=True))
    )
    return shown_submissions().where(submissions.c.id.in_(wanted))


def _matching(tenant: str, only: JobFilter) -> Iterator[ColumnElement[bool]]:
    if only.status is not None:
        yield jobs.c.status == only.status
    labelled: list[ColumnElement[bool]] = [
        submissions.c.call.in_(select(call_labels.c.call).filter_by(tenant=tenant, label=label))
        for label in labels_of(only.metadata)
    ]
    if (wanted := _submitted_as(submissions, only)) or labelled:
        # Labels are the tenant's own, and a condition on the tenant would draw SQLite to its index.
        theirs = labelled or [submissions.c.tenant == tenant]
        seen = visible_call(submissions.c.call)
        yield jobs.c.id.in_(select(submissions.c.job).where(*wanted, *theirs, *seen))
    if only.profile is not None:
        yield (jobs.c.profile == only.profile) | (jobs.c.profile_name == only.profile)
    if only.error_code is not None:
        yield (jobs.c.status == Status.FAILED) & (jobs.c.error_code == only.error_code)
    yield from within(jobs.c.created_at, only.created)


def _by_id(query: Query) -> Executable:
    return query.where(jobs.c.tenant == bindparam("tenant"), jobs.c.id == bindparam("job"))


def _by_ids(query: Query) -> Executable:
    is_wanted = jobs.c.id.in_(bindparam("ids", expanding=True))
    return query.where(jobs.c.tenant == bindparam("tenant"), is_wanted)


def _owns_batch() -> Executable:
    its_row = batches.c.tenant == bindparam("tenant"), batches.c.id == bindparam("batch")
    return select(select(batches.c.id).where(*its_row, *visible_batch()).exists())


# Every poll or submission runs these, and building a statement takes longer than running it.
_JOB, _JOBS = _by_id(rows.named_jobs), _by_ids(rows.named_jobs)
_DOCUMENT = select(transcripts.c.document).where(
    transcripts.c.tenant == bindparam("tenant"), transcripts.c.job == bindparam("job")
)
_LATEST, _OWNS_BATCH = _latest(_ALL), _owns_batch()
