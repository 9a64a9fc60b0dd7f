"""The record of calls to remote providers."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, insert, or_, select, update

from earmark.db import rows
from earmark.db.calls.jobs import within
from earmark.db.database import Database, Transaction
from earmark.db.queue.transitions import has_status, lock_job
from earmark.db.schema import jobs
from earmark.db.schema import provider_calls as calls
from earmark.domain.engine import Calling
from earmark.domain.errors import LeaseLost
from earmark.domain.jobs import Status
from earmark.domain.leases import Lease
from earmark.domain.providers import CallOutcome, ProviderCall, ProviderResult
from earmark.domain.usage import Period

ALL_TIME = Period()


@dataclass(frozen=True)
class ProviderCalls:
    database: Database

    def begin(self, lease: Lease, calling: Calling) -> None:
        """Record a call before it is made, as uncertain: so a worker's death leaves it."""
        with self.database.write() as tx:
            if not lock_job(tx, jobs.c.id == lease.job, jobs.c.lease_token == lease.token):
                raise LeaseLost("The lease is no longer held.")
            row = {
                "tenant": lease.tenant,
                "job": lease.job,
                "attempt": lease.attempt,
                "number": _latest(tx, lease) + 1,
                "provider": calling.provider,
                "sent_seconds": calling.seconds,
                "started_at": tx.now,
                "outcome": CallOutcome.UNCERTAIN,
            }
            tx.execute(insert(calls), row)

    def end(self, lease: Lease, result: ProviderResult) -> None:
        """Not fenced: the call was made, whoever holds the job now."""
        with self.database.write() as tx:
            record_result(tx, lease, result)

    def of_job(self, tenant: str, job: str) -> list[ProviderCall]:
        return self._list(tenant, calls.c.job == job)

    def unbilled(self, tenant: str, period: Period = ALL_TIME) -> list[ProviderCall]:
        """Calls that gave no transcript or may have given none. One in flight is uncertain."""
        cancelled = select(jobs.c.id).where(jobs.c.id == calls.c.job, has_status(Status.CANCELLED))
        fruitless = or_(calls.c.outcome != CallOutcome.TRANSCRIBED, cancelled.exists())
        return self._list(tenant, fruitless, *within(calls.c.started_at, period))

    def _list(self, tenant: str, *conditions: ColumnElement[bool]) -> list[ProviderCall]:
        order = (calls.c.started_at, calls.c.job, calls.c.attempt, calls.c.number)
        query = select(calls).where(calls.c.tenant == tenant, *conditions).order_by(*order)
        with self.database.read() as tx:
            found = tx.execute(query).all()
        return [rows.build(ProviderCall, row, outcome=CallOutcome(row.outcome)) for row in found]


def record_result(tx: Transaction, lease: Lease, result: ProviderResult) -> None:
    """An attempt makes one call at a time, so an answer is to its latest."""
    latest = _of_attempt(lease) & (calls.c.number == _latest(tx, lease))
    tx.execute(update(calls).where(latest).values(vars(result)))


def keep_held(tx: Transaction, lease: Lease) -> None:
    """The text that this attempt held back for masking is being stored after all."""
    if lease.options.provider and lease.options.mask_cards:
        held = _of_attempt(lease) & (calls.c.outcome == CallOutcome.DISCARDED)
        tx.execute(update(calls).where(held).values(outcome=CallOutcome.TRANSCRIBED))


def discard(tx: Transaction, job: str) -> None:
    """The job's checkpoints are gone, and with them what its calls had given."""
    kept = (calls.c.job == job) & (calls.c.outcome == CallOutcome.TRANSCRIBED)
    tx.execute(update(calls).where(kept).values(outcome=CallOutcome.DISCARDED))


def _latest(tx: Transaction, lease: Lease) -> int:
    return tx.execute(select(func.max(calls.c.number)).where(_of_attempt(lease))).scalar() or 0


def _of_attempt(lease: Lease) -> ColumnElement[bool]:
    return (calls.c.job == lease.job) & (calls.c.attempt == lease.attempt)
