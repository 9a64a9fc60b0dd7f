"""Cancelling and replaying jobs."""

from dataclasses import dataclass

from earmark.domain.errors import Conflict, NotFound
from earmark.domain.jobs import AttemptOutcome, EventType, Job, Status, require_replayable
from earmark.store import fairness, quotas
from earmark.store.database import Database, Transaction
from earmark.store.jobs import read_job
from earmark.store.rows import Row
from earmark.store.schema import jobs
from earmark.store.tenants import read_tenant
from earmark.store.transitions import (
    NO_ERROR,
    emit,
    end_attempt,
    lock_job,
    lock_tenant,
    move,
    requeue,
)


@dataclass(frozen=True)
class Control:
    database: Database

    def cancel(self, tenant: str, job: str) -> Job:
        """Revoke any lease. Checkpoints stay, for when the file is submitted again."""
        with self.database.write() as tx:
            row = _lock(tx, tenant, job)
            if row.status in (Status.SUCCEEDED, Status.FAILED):
                raise Conflict(f"The job has already {row.status}.", code="not_cancellable")
            if row.status == Status.RUNNING:
                end_attempt(tx, row, AttemptOutcome.CANCELLED)
            if row.status != Status.CANCELLED:
                move(tx, row, Status.CANCELLED)
                emit(tx, row, EventType.CANCELLED)
            return read_job(tx, tenant, job)

    def replay(self, tenant: str, job: str) -> Job:
        with self.database.write() as tx:
            row = _lock(tx, tenant, job)
            require_replayable(Status(row.status))
            quotas.Allowance(tx, lock_tenant(tx, tenant)).take(row.estimated_seconds)
            fairness.catch_up(tx, tenant)
            requeue(tx, row, failures=0, **NO_ERROR)
            emit(tx, row, EventType.REPLAYED, error_code=row.error_code)
            return read_job(tx, tenant, job)

    def allowance(self, tenant: str) -> quotas.Allowance:
        """For a dry run: taking from it reserves nothing."""
        with self.database.read() as tx:
            return quotas.Allowance(tx, read_tenant(tx, tenant))


def _lock(tx: Transaction, tenant: str, job: str) -> Row:
    lock_tenant(tx, tenant)
    if row := lock_job(tx, jobs.c.tenant == tenant, jobs.c.id == job):
        return row
    raise NotFound("There is no such job.")
