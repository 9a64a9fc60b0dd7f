"""Reading a tenant's batches."""

from sqlalchemy import func, select

from earmark.db import rows
from earmark.db.calls.jobs import require_batch
from earmark.db.calls.visibility import (
    shown_jobs,
    shown_submissions,
    visible_batch,
    visible_call,
    visible_refusal,
)
from earmark.db.database import Queries, Transaction
from earmark.db.schema import batches, jobs, refusals, submissions
from earmark.domain.errors import NotFound
from earmark.domain.jobs import Accepted, Batch, Status
from earmark.domain.limits import current_limit


class Batches(Queries):
    def get(self, tenant: str, batch: str) -> Batch:
        query = select(batches).where(batches.c.tenant == tenant, batches.c.id == batch)
        with self.database.read() as tx:
            if row := tx.execute(query.where(*visible_batch())).first():
                return _counted(tx, row)
        raise NotFound("There is no such batch.")

    def page(self, tenant: str, *, before: str | None = None, limit: int = 50) -> list[Batch]:
        """List the batches, newest first."""
        query = select(batches).where(batches.c.tenant == tenant, *visible_batch())
        if before:
            query = query.where(batches.c.id < before)
        with self.database.read() as tx:
            found = tx.execute(query.order_by(batches.c.id.desc()).limit(limit)).all()
            return [_counted(tx, row) for row in found]

    def items(
        self, tenant: str, batch: str, *, after: str | None = None, limit: int = 50
    ) -> list[Accepted]:
        """List a batch's submissions in the order in which they were made."""
        query = shown_submissions().where(submissions.c.batch == batch)
        if after is not None:
            query = query.where(submissions.c.id > after)
        with self.database.read() as tx:
            require_batch(tx, tenant, batch)
            sent = tx.execute(query.order_by(submissions.c.id).limit(limit)).all()
            theirs = shown_jobs().where(jobs.c.id.in_({row.job for row in sent}))
            found = {row.id: rows.job(row) for row in tx.execute(theirs)}
        return [Accepted(rows.submission(row), found[row.job]) for row in sent if row.job in found]


def _counted(tx: Transaction, batch: rows.Row) -> Batch:
    by_status = (
        select(jobs.c.status, func.count())
        .join_from(submissions, jobs, jobs.c.id == submissions.c.job)
        .where(submissions.c.batch == batch.id, *visible_call(submissions.c.call))
        .group_by(jobs.c.status)
    )
    counts = dict.fromkeys(Status, 0) | {Status(status): n for status, n in tx.execute(by_status)}
    rejected = batch.rejected
    if rejected and current_limit():
        seen = select(func.count()).where(refusals.c.batch == batch.id, *visible_refusal())
        rejected = tx.execute(seen).scalar_one()
    return Batch(batch.id, batch.created_at, counts, rejected)
