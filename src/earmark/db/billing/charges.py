"""A job's one charge: its length if it succeeds, or its streamed text if it is erased or fails.

So a job whose text was streamed can be neither cancelled nor replayed: either would let it run
again after its charge.
"""

from typing import Any

from sqlalchemy import case, literal, update

from earmark.db.billing import quotas
from earmark.db.columns import Seconds
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant, recount
from earmark.db.rows import Row
from earmark.db.schema import jobs


class Charges(Queries):
    def record_streamed(self, tenant: str, job: str, seconds: float) -> bool:
        """Record that text up to this second is about to be sent.

        Returns False if the job has ended. Its charge is then made, and the text must not be sent.
        """
        unfinished = (jobs.c.tenant == tenant, jobs.c.id == job, jobs.c.finished_at.is_(None))
        so_far = jobs.c.streamed_seconds
        furthest = case((so_far > seconds, so_far), else_=literal(seconds, Seconds))
        with self.database.write() as tx:
            recorded = update(jobs).where(*unfinished).values(streamed_seconds=furthest)
            return tx.execute(recorded).rowcount > 0


def usage_of(job: Row, duration: float, billable: float | None) -> dict[str, Any]:
    """Return the figures of a usage event, from which its ledger entry is made."""
    price = job.price_per_minute
    return {
        "attempt": job.attempts,
        "profile": job.profile,
        "profile_name": job.profile_name,
        "price_per_minute": None if price is None else format(price, "f"),
        "duration": duration,
        "billable_seconds": billable,
    }


def charge_streamed(tx: Transaction, job: Row) -> dict[str, Any]:
    """Charge a locked job that ends without a transcript, and return the figures for its event."""
    if not (seconds := job.streamed_seconds):
        return {}
    used = quotas.settle(tx, lock_tenant(tx, job.tenant), seconds)
    recount(tx, job.tenant, queued=0, reserved=0, **used)
    return usage_of(job, seconds, seconds)
