"""Reading a tenant's jobs. Another tenant's id is `NotFound`, like one that never was."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import exists, select

from earmark.domain.errors import Conflict, NotFound
from earmark.domain.jobs import Job, Recording, Status, Story
from earmark.domain.options import Options
from earmark.domain.transcript import Transcript
from earmark.domain.usage import LedgerEntry
from earmark.store import rows
from earmark.store.database import Database, Transaction
from earmark.store.schema import (
    attempts,
    batches,
    events,
    jobs,
    ledger,
    recordings,
    revisions,
    submissions,
    transcripts,
)

# Both databases limit the parameters of one statement.
_IDS_PER_QUERY = 1000


@dataclass(frozen=True)
class Jobs:
    database: Database

    def get(self, tenant: str, job: str) -> Job:
        with self.database.read() as tx:
            return read_job(tx, tenant, job)

    def get_many(self, tenant: str, ids: Collection[str]) -> list[Job]:
        wanted = sorted(set(ids))
        found: list[Job] = []
        with self.database.read() as tx:
            for start in range(0, len(wanted), _IDS_PER_QUERY):
                some = jobs.c.id.in_(wanted[start : start + _IDS_PER_QUERY])
                query = rows.named_jobs.where(jobs.c.tenant == tenant, some)
                found.extend(map(rows.job, tx.execute(query)))
        return found

    def status_of(self, tenant: str, sha256: str, options: Options) -> Status | None:
        """The status of the job that a submission of this content would join."""
        query = select(jobs.c.status).where(
            jobs.c.tenant == tenant, jobs.c.sha256 == sha256, jobs.c.profile == options.digest
        )
        with self.database.read() as tx:
            status = tx.execute(query).scalar()
        return Status(status) if status else None

    def page(
        self,
        tenant: str,
        *,
        status: Status | None = None,
        batch: str | None = None,
        before: str | None = None,
        limit: int = 50,
    ) -> list[Job]:
        """Newest first. Pass the last id as `before` for the next page."""
        query = rows.named_jobs.where(jobs.c.tenant == tenant)
        if status is not None:
            query = query.where(jobs.c.status == status)
        if batch is not None:
            members = select(submissions.c.job).where(submissions.c.batch == batch)
            query = query.where(jobs.c.id.in_(members))
        if before is not None:
            query = query.where(jobs.c.id < before)
        with self.database.read() as tx:
            found = tx.execute(query.order_by(jobs.c.id.desc()).limit(limit))
            return [rows.job(row) for row in found]

    def transcript(self, tenant: str, job: str) -> Transcript:
        query = select(transcripts.c.document).where(
            transcripts.c.tenant == tenant, transcripts.c.job == job
        )
        with self.database.read() as tx:
            status = read_job(tx, tenant, job).status
            if status is not Status.SUCCEEDED:
                raise Conflict(f"The job has no transcript: it is {status}.", code="no_transcript")
            return Transcript.from_json(tx.execute(query).scalar_one())

    def recording(self, tenant: str, recording: str) -> Recording:
        with self.database.read() as tx:
            return read_recording(tx, tenant, recording)

    def story(self, tenant: str, job: str) -> Story:
        with self.database.read() as tx:
            found = read_job(tx, tenant, job)
            revision = (revisions.c.tenant == tenant) & (revisions.c.id == found.profile)
            options = tx.execute(select(revisions.c.options).where(revision)).scalar_one()
            sent, tried, told, billed = (
                tx.execute(
                    select(table).where(table.c.job == job).order_by(*table.primary_key)
                ).all()
                for table in (submissions, attempts, events, ledger)
            )
            return Story(
                job=found,
                options=Options.from_json(options),
                recording=read_recording(tx, tenant, found.recording),
                submissions=tuple(map(rows.submission, sent)),
                attempts=tuple(map(rows.attempt, tried)),
                events=tuple(map(rows.event, told)),
                ledger_entry=rows.build(LedgerEntry, billed[0]) if billed else None,
            )


def read_job(tx: Transaction, tenant: str, job: str) -> Job:
    if row := tx.execute(rows.named_jobs.where(jobs.c.tenant == tenant, jobs.c.id == job)).first():
        return rows.job(row)
    raise NotFound("There is no such job.")


def read_recording(tx: Transaction, tenant: str, recording: str) -> Recording:
    query = select(recordings).where(recordings.c.tenant == tenant, recordings.c.id == recording)
    if row := tx.execute(query).first():
        return rows.build(Recording, row)
    raise NotFound("There is no such recording.")


def require_batch(tx: Transaction, tenant: str, batch: str) -> None:
    owned = exists().where(batches.c.tenant == tenant, batches.c.id == batch)
    if not tx.execute(select(owned)).scalar():
        raise NotFound("There is no such batch.")
