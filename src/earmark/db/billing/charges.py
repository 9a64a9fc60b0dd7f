"""What a job costs: its length when it succeeds, or its streamed text if it stops before that.

A job that stopped can be queued again. Each charge then leaves out what was already billed, so the
charges of a job that succeeds add up to its length.
"""

from typing import Any

from sqlalchemy import case, literal, update

from earmark.db.billing.quotas import settle, unbilled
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
        "already_billed_seconds": job.already_billed_seconds,
        "billable_seconds": None if billable is None else unbilled(job, billable),
    }


def charge_streamed(tx: Transaction, job: Row) -> dict[str, Any]:
    """Charge a locked job that stops without a transcript, and return the figures for its event.

    There are none unless text was streamed since its last charge.
    """
    streamed = job.streamed_seconds
    if not (seconds := unbilled(job, streamed)):
        return {}
    tx.execute(update(jobs).where(jobs.c.id == job.id), {"already_billed_seconds": streamed})
    used = settle(tx, lock_tenant(tx, job.tenant), seconds)
    recount(tx, job.tenant, queued=0, reserved=0, **used)
    return usage_of(job, streamed, streamed)
