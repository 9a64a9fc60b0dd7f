"""Retrying failed attempts, and taking jobs back from expired leases and dead workers."""

from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, bindparam, select

from earmark.db import rows
from earmark.db.billing import provider_calls
from earmark.db.billing.charges import charge_streamed
from earmark.db.database import ONE, Queries, Transaction, Waits
from earmark.db.queue.transitions import (
    drop_checkpoints,
    emit,
    end_attempt,
    has_status,
    lock_job,
    lock_tenant,
    move,
    requeue,
)
from earmark.db.rows import Row
from earmark.db.schema import attempts, jobs
from earmark.domain.errors import LockTimeout
from earmark.domain.jobs import AttemptOutcome, EventType, Failure, Status
from earmark.domain.leases import retry_delay

EXPIRED = Failure("lease_expired", "LeaseExpired", "The worker stopped renewing its lease.")
DIED = Failure("worker_died", "WorkerDied", "The worker's process ended without a word.")

_WAITS = Waits(for_lock=2, idle=10)
_ANY_EXPIRED = (
    select(jobs.c.id)
    .where(has_status(Status.RUNNING), jobs.c.lease_expires_at <= bindparam("now"))
    .limit(ONE)
)


class Recovery(Queries):
    """Any process may call these methods at any time."""

    def expire_leases(self) -> int:
        with self.database.read() as tx:
            now = tx.now
            if not tx.execute(_ANY_EXPIRED, {"now": now}).first():
                return 0
        return self._take_back(jobs.c.lease_expires_at <= now, EXPIRED)

    def release_dead(self, worker: str, *, blame: bool) -> int:
        """Take back the jobs of a worker known to be dead, as failures if `blame` is set."""
        theirs = select(attempts.c.lease_token).where(
            attempts.c.job == jobs.c.id,
            attempts.c.number == jobs.c.attempts,
            attempts.c.worker == worker,
        )
        return self._take_back(theirs.exists(), DIED if blame else None)

    def _take_back(self, abandoned: ColumnElement[bool], failure: Failure | None) -> int:
        running = (has_status(Status.RUNNING), abandoned)
        with self.database.read() as tx:
            candidates = tx.execute(select(jobs.c.id, jobs.c.tenant).where(*running)).all()
        taken, locked = 0, set[str]()
        timeout: LockTimeout | None = None
        for found in candidates:
            if found.tenant in locked:
                continue
            try:
                with self.database.write(_WAITS) as tx:
                    lock_tenant(tx, found.tenant)
                    # Checked again under the lock: the holder may have renewed or finished since.
                    if job := lock_job(tx, jobs.c.id == found.id, *running):
                        take_back(tx, job, failure)
                        taken += 1
            except LockTimeout as error:  # One tenant's lock must not keep others' jobs waiting.
                locked.add(found.tenant)
                timeout = timeout or error
        if timeout:
            raise timeout
        return taken


def count_failure(
    tx: Transaction,
    job: Row,
    failure: Failure,
    *,
    terminal: bool = False,
    wait: bool = True,
    at_least: timedelta = timedelta(0),
) -> Status:
    """Queue the job for a retry, or fail it if the error is terminal or no retry is left."""
    values: dict[str, Any] = {"failures": job.failures + 1}
    # A job that runs out of tries reports the error that began the series; attempts keep the rest.
    if terminal or job.failures == 0:
        values |= rows.error_columns(failure) | {"error_at": tx.now}
    delay = None if terminal else retry_delay(job.failures + 1)
    if delay is not None:
        requeue(tx, job, max(delay, at_least) if wait else timedelta(0), **values)
        return Status.QUEUED
    # A replay starts afresh, in case the engine failed because it could not resume.
    drop_checkpoints(tx, job)
    provider_calls.discard(tx, job.id)
    move(tx, job, Status.FAILED, seconds_done=0.0, seconds_saved=0.0, **values)
    error = {key: values.get(key) or getattr(job, key) for key in ("error_code", "error_class")}
    emit(tx, job, EventType.FAILED, **error | {"attempt": job.attempts} | charge_streamed(tx, job))
    return Status.FAILED


def take_back(tx: Transaction, job: Row, failure: Failure | None = None) -> None:
    """End a locked job's attempt without its worker. It counts as a failure if one is given."""
    if failure is None:
        end_attempt(tx, job, AttemptOutcome.INTERRUPTED)
        requeue(tx, job)
    else:
        end_attempt(tx, job, AttemptOutcome.EXPIRED, failure)
        # The job has already waited for the lease to expire, so the retry has no delay.
        count_failure(tx, job, failure, wait=False)
