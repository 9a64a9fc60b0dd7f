"""Listing a tenant's calls, and correcting their details."""

from collections.abc import Sequence

from sqlalchemy import func, select

from earmark.db import rows
from earmark.db.calls import records
from earmark.db.calls.corrections import corrected_jobs
from earmark.db.calls.selection import Position, selected
from earmark.db.calls.visibility import shown_jobs, visible_call
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import calls, jobs, submissions
from earmark.domain.calls import Call, CallChanges, CallFilter, merged_metadata
from earmark.domain.errors import NotFound
from earmark.domain.serializing import storable
from earmark.domain.within_limit import require_within_limit


class Calls(Queries):
    def get(self, tenant: str, call: str) -> Call:
        with self.database.read() as tx:
            for found in read_calls(tx, tenant, [find_call(tx, tenant, call).id]):
                return found
        raise _no_such_call()

    def page(
        self,
        tenant: str,
        only: CallFilter,
        *,
        oldest_first: bool = False,
        after: Position | None = None,
        limit: int = 50,
    ) -> list[Call]:
        """List calls by their date. Pass the last one's date and id as `after`."""
        with self.database.read() as tx:
            query = selected(tx, tenant, only, oldest_first=oldest_first, after=after).limit(limit)
            while True:
                ids = tx.execute(query).scalars().all()
                # If one was erased between the two reads, a short page would end the list early.
                if len(found := read_calls(tx, tenant, ids)) == len(ids):
                    return found

    def count(self, tenant: str, only: CallFilter) -> int:
        with self.database.read() as tx:
            chosen = selected(tx, tenant, only).order_by(None).subquery()
            return int(tx.execute(select(func.count()).select_from(chosen)).scalar_one())

    def change(self, tenant: str, call: str, changes: CallChanges) -> Call:
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            row = find_call(tx, tenant, call)
            metadata = merged_metadata(row.metadata, storable(changes.get("metadata", {})))
            require_within_limit(metadata)
            records.set_details(tx, {**row._asdict(), **changes, "metadata": metadata})
            [changed] = read_calls(tx, tenant, [row.id])
            records.rename_recording(tx, changed.job.recording)
            return changed


def find_call(tx: Transaction, tenant: str, id: str) -> rows.Row:
    """Find a call by its id, or by that of a later submission of it."""
    of_submission = select(submissions.c.call).where(submissions.c.id == id).scalar_subquery()
    query = select(calls).where(calls.c.id == func.coalesce(of_submission, id))
    row = tx.execute(query.where(*visible_call(calls.c.id))).first()
    if row is None or row.tenant != tenant or row.erased_at:
        raise _no_such_call()
    return row


def read_calls(tx: Transaction, tenant: str, ids: Sequence[str]) -> list[Call]:
    """Read calls in the order given, leaving out those that are erased or hidden."""
    query = select(calls).where(calls.c.id.in_(ids), *visible_call(calls.c.id))
    found = {row.id: row for row in tx.execute(query)}
    theirs = {row.job for row in found.values() if row.tenant == tenant}
    by_id = {r.id: rows.job(r) for r in tx.execute(shown_jobs().where(jobs.c.id.in_(theirs)))}
    corrected = corrected_jobs(tx, {job.recording for job in by_id.values()})
    read = []
    for row in filter(None, map(found.get, ids)):
        if job := by_id.get(row.job):
            edited = corrected.get(job.recording, [])
            revision = next((each.revision for each in edited if each.id == job.id), 0)
            others = tuple(each for each in edited if each.id != job.id)
            read.append(rows.build(Call, row, job=job, revision=revision, corrected_jobs=others))
    return read


def _no_such_call() -> NotFound:
    return NotFound("There is no such call.")
