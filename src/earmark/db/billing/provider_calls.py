"""The record of calls to remote providers."""

from sqlalchemy import ColumnElement, func, insert, or_, select, update

from earmark.db import rows
from earmark.db.calls.jobs import within
from earmark.db.calls.visibility import visible_job
from earmark.db.database import Queries, Transaction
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


class ProviderCalls(Queries):
    def begin(self, lease: Lease, calling: Calling) -> None:
        """Record a call as uncertain before it is made, in case the worker dies."""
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
        """Record a call's result, even if the lease was lost, since the call was made."""
        with self.database.write() as tx:
            record_result(tx, lease, result)

    def of_job(self, tenant: str, job: str) -> list[ProviderCall]:
        return self._list(tenant, calls.c.job == job)

    def unbilled(self, tenant: str, period: Period = ALL_TIME) -> list[ProviderCall]:
        """List the calls that gave no transcript or are uncertain, as one in flight is."""
        cancelled = select(jobs.c.id).where(jobs.c.id == calls.c.job, has_status(Status.CANCELLED))
        without_text = or_(calls.c.outcome != CallOutcome.TRANSCRIBED, cancelled.exists())
        return self._list(tenant, without_text, *within(calls.c.started_at, period))

    def _list(self, tenant: str, *conditions: ColumnElement[bool]) -> list[ProviderCall]:
        order = (calls.c.started_at, calls.c.job, calls.c.attempt, calls.c.number)
        query = select(calls).where(calls.c.tenant == tenant, *conditions).order_by(*order)
        with self.database.read() as tx:
            found = tx.execute(query.where(*visible_job(calls.c.job))).all()
        return [rows.build(ProviderCall, row, outcome=CallOutcome(row.outcome)) for row in found]


def record_result(tx: Transaction, lease: Lease, result: ProviderResult) -> None:
    """Store a result with the attempt's latest call, since it makes one call at a time."""
    latest = _of_attempt(lease) & (calls.c.number == _latest(tx, lease))
    tx.execute(update(calls).where(latest).values(vars(result)))


def keep_held(tx: Transaction, lease: Lease) -> None:
    """Mark calls as transcribed once the text that was held back for masking is stored."""
    if lease.options.provider and (lease.options.mask_cards or lease.options.redact):
        held = _of_attempt(lease) & (calls.c.outcome == CallOutcome.DISCARDED)
        tx.execute(update(calls).where(held).values(outcome=CallOutcome.TRANSCRIBED))


def discard(tx: Transaction, job: str) -> None:
    """Mark a job's calls as discarded, because the checkpoints with their text are gone."""
    kept = (calls.c.job == job) & (calls.c.outcome == CallOutcome.TRANSCRIBED)
    tx.execute(update(calls).where(kept).values(outcome=CallOutcome.DISCARDED))


def _latest(tx: Transaction, lease: Lease) -> int:
    return tx.execute(select(func.max(calls.c.number)).where(_of_attempt(lease))).scalar() or 0


def _of_attempt(lease: Lease) -> ColumnElement[bool]:
    return (calls.c.job == lease.job) & (calls.c.attempt == lease.attempt)
