"""Cancelling and replaying jobs."""

from earmark.db.accounts.tenants import read_tenant
from earmark.db.billing import quotas
from earmark.db.billing.charges import charge_streamed
from earmark.db.calls.jobs import read_job
from earmark.db.calls.objects import audio_expired, with_audio
from earmark.db.calls.sharing import has_hidden_call
from earmark.db.calls.visibility import visible_job
from earmark.db.database import Queries, Transaction
from earmark.db.queue import fairness
from earmark.db.queue.transitions import (
    NO_ERROR,
    drop_step_state,
    emit,
    end_attempt,
    lock_job,
    lock_tenant,
    move,
    requeue,
)
from earmark.db.rows import Row
from earmark.db.schema import jobs
from earmark.domain.errors import Conflict, NotFound
from earmark.domain.jobs import AttemptOutcome, EventType, Job, Status, require_replayable


class Control(Queries):
    def cancel(self, tenant: str, job: str) -> Job:
        """Cancel a job and revoke its lease. Its text stays, in case it is submitted again."""
        with self.database.write() as tx:
            row = lock_own_job(tx, tenant, job)
            if row.status in (Status.SUCCEEDED, Status.FAILED):
                raise Conflict(f"The job has already {row.status}.", code="not_cancellable")
            if row.streamed_seconds:
                raise Conflict(
                    "Some of the job's text has been streamed, so it finishes and is billed. "
                    "Deleting it stops it now, and bills only that text.",
                    code="not_cancellable",
                )
            if has_hidden_call(tx, job):
                message = "Only someone whose access is not limited can cancel this job."
                raise Conflict(message, code="not_cancellable")
            stop(tx, row)
            return read_job(tx, tenant, job)

    def replay(self, tenant: str, job: str) -> Job:
        with self.database.write() as tx:
            row = lock_own_job(tx, tenant, job)
            require_replayable(Status(row.status), row.streamed_seconds)
            if not with_audio(tx, tenant, [row.recording]):
                raise audio_expired()
            quotas.Allowance(tx, lock_tenant(tx, tenant)).take(row.estimated_seconds)
            fairness.catch_up(tx, tenant)
            requeue(tx, row, failures=0, **NO_ERROR)
            emit(tx, row, EventType.REPLAYED, error_code=row.error_code)
            return read_job(tx, tenant, job)

    def allowance(self, tenant: str) -> quotas.Allowance:
        """Return the tenant's allowance for a dry run. Taking from it reserves nothing."""
        with self.database.read() as tx:
            return quotas.Allowance(tx, read_tenant(tx, tenant))


def stop(tx: Transaction, job: Row) -> None:
    """Cancel a locked job, unless it has ended."""
    if job.status == Status.RUNNING:
        end_attempt(tx, job, AttemptOutcome.CANCELLED)
    if not Status(job.status).is_final:
        drop_step_state(tx, job)
        move(tx, job, Status.CANCELLED)
        emit(tx, job, EventType.CANCELLED, **charge_streamed(tx, job))


def lock_own_job(tx: Transaction, tenant: str, job: str) -> Row:
    lock_tenant(tx, tenant)
    its_row = (jobs.c.tenant == tenant, jobs.c.id == job, jobs.c.erased_at.is_(None))
    if row := lock_job(tx, *its_row, *visible_job(jobs.c.id)):
        return row
    raise NotFound("There is no such job.")
