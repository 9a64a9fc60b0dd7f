"""The cache of what a chat server wrote about calls. Any change to a transcript empties its row."""

from typing import Any

from sqlalchemy import delete, insert, select

from earmark.db.calls.corrections import current_revision
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import jobs, summaries, transcripts


class WrittenSummaries(Queries):
    def get(self, tenant: str, job: str, stamp: str) -> dict[str, Any] | None:
        query = select(summaries.c.document).filter_by(tenant=tenant, job=job, stamp=stamp)
        with self.database.read() as tx:
            return tx.execute(query).scalar()

    def is_current(self, tenant: str, job: str, revision: int) -> bool:
        """Tell whether the transcript still exists, and is at that revision."""
        with self.database.read() as tx:
            return _is_current(tx, tenant, job, revision)

    def put_if_current(
        self, tenant: str, job: str, revision: int, stamp: str, document: dict[str, Any]
    ) -> bool:
        """Store a summary of that revision, unless an edit, redaction or erasure came first."""
        with self.database.write() as tx:
            lock_tenant(tx, tenant)  # Each of those takes it too.
            if not _is_current(tx, tenant, job, revision):
                return False
            row = {"tenant": tenant, "job": job, "stamp": stamp, "document": document}
            tx.execute(delete(summaries).filter_by(tenant=tenant, job=job))
            tx.execute(insert(summaries), row | {"created_at": tx.now})
            return True


def _is_current(tx: Transaction, tenant: str, job: str, revision: int) -> bool:
    readable = select(jobs.c.id).filter_by(tenant=tenant, id=job, erased_at=None).join(transcripts)
    return tx.execute(readable).first() is not None and current_revision(tx, job) == revision
