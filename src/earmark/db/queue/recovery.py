"""Taking jobs back from workers that are gone. Any process may do it, at any time."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import ColumnElement, bindparam, select

from earmark.db.database import ONE, Database, Transaction
from earmark.db.queue.failures import count_failure
from earmark.db.queue.transitions import end_attempt, has_status, lock_job, lock_tenant, requeue
from earmark.db.rows import Row
from earmark.db.schema import attempts, jobs
from earmark.domain.jobs import AttemptOutcome, Failure, Status

EXPIRED = Failure("lease_expired", "LeaseExpired", "The worker stopped renewing its lease.")
DIED = Failure("worker_died", "WorkerDied", "The worker's process ended without a word.")

_ANY_EXPIRED = (
    select(jobs.c.id)
    .where(has_status(Status.RUNNING), jobs.c.lease_expires_at <= bindparam("now"))
    .limit(ONE)
)


@dataclass(frozen=True)
class Recovery:
    database: Database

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
        taken = 0
        for found in self._running(abandoned):
            with self.database.write() as tx:
                lock_tenant(tx, found.tenant)
                # Asked again under the lock: the holder may have renewed or finished since.
                still = (jobs.c.id == found.id, has_status(Status.RUNNING), abandoned)
                if job := lock_job(tx, *still):
                    _end(tx, job, failure)
                    taken += 1
        return taken

    def _running(self, condition: ColumnElement[bool]) -> Iterator[Row]:
        query = select(jobs.c.id, jobs.c.tenant).where(has_status(Status.RUNNING), condition)
        with self.database.read() as tx:
            return iter(tx.execute(query).all())


def _end(tx: Transaction, job: Row, failure: Failure | None) -> None:
    if failure is None:
        end_attempt(tx, job, AttemptOutcome.INTERRUPTED)
        requeue(tx, job)
    else:
        end_attempt(tx, job, AttemptOutcome.EXPIRED, failure)
        # Waiting out the lease was delay enough.
        count_failure(tx, job, failure, wait=False)
