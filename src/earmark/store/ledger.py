"""Reading usage. Each of the three quantities comes from its own table."""

from dataclasses import dataclass

from sqlalchemy import func, select

from earmark.domain.jobs import Status
from earmark.domain.usage import (
    AcceptedUsage,
    BillableUsage,
    CompletedUsage,
    LedgerEntry,
    Period,
    Usage,
)
from earmark.store import rows
from earmark.store.database import Database
from earmark.store.jobs import within
from earmark.store.schema import jobs, ledger, submissions
from earmark.store.transitions import has_status

ALL_TIME = Period()


@dataclass(frozen=True)
class Ledger:
    database: Database

    def usage(self, tenant: str, period: Period = ALL_TIME) -> Usage:
        accepted = select(
            func.count(), func.sum(submissions.c.bytes), func.sum(submissions.c.estimated_seconds)
        ).where(submissions.c.tenant == tenant, *within(submissions.c.created_at, period))
        completed = select(func.count(), func.sum(jobs.c.duration)).where(
            jobs.c.tenant == tenant,
            has_status(Status.SUCCEEDED),
            *within(jobs.c.finished_at, period),
        )
        billable = select(
            func.sum(ledger.c.billable_seconds),
            func.count() - func.count(ledger.c.billable_seconds),
        ).where(ledger.c.tenant == tenant, *within(ledger.c.occurred_at, period))
        with self.database.read() as tx:
            # Last stage first, so that work in flight never looks billed but not completed.
            billed_seconds, unreported = tx.execute(billable).one()
            done, done_seconds = tx.execute(completed).one()
            files, size, sent_seconds = tx.execute(accepted).one()
        return Usage(
            AcceptedUsage(files, int(size or 0), sent_seconds or 0.0),
            CompletedUsage(done, done_seconds or 0.0),
            BillableUsage(billed_seconds or 0.0, unreported),
        )

    def entries(self, tenant: str, period: Period = ALL_TIME) -> list[LedgerEntry]:
        query = select(ledger).where(
            ledger.c.tenant == tenant, *within(ledger.c.occurred_at, period)
        )
        with self.database.read() as tx:
            found = tx.execute(query.order_by(ledger.c.occurred_at, ledger.c.usage_event))
            return [rows.build(LedgerEntry, row) for row in found]
