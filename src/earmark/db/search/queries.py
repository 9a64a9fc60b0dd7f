"""Reading the search index. Every filter, and the tenant first, applies before any limit."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, Text, cast, exists, func, select

from earmark.db.calls.selection import meets
from earmark.db.calls.visibility import searchable_job, visible_job
from earmark.db.database import Queries, Transaction
from earmark.db.schema import calls, indexed_jobs, passage_terms, passages
from earmark.db.search.filters import CALLED, Narrowed, narrow
from earmark.db.search.passages import INDEX_VERSION, read_passage
from earmark.db.search.words import matching
from earmark.domain.search import Choice, FoundCall, Passage, SearchFilter

_FEW_ROWS = 2000
_MOST_ROWS = 10_000  # More than the longest call has. Only a made-up cursor spans more.


class Search(Queries):
    def size(self, tenant: str, most_jobs: int | None = None) -> int:
        """Count the tenant's passages, or those of so many of its jobs."""
        theirs = select(indexed_jobs.c.passages).filter_by(tenant=tenant)
        counts = theirs.where(*visible_job(indexed_jobs.c.job)).limit(most_jobs).subquery()
        with self.database.read() as tx:
            return int(tx.execute(select(func.sum(counts.c.passages))).scalar() or 0)

    def has_outdated(self, tenant: str) -> bool:
        # The `+ ""` keeps the planner on the index of versions, where none is left in the end.
        wanted = indexed_jobs.c.version < INDEX_VERSION, indexed_jobs.c.tenant + "" == tenant
        with self.database.read() as tx:
            return bool(tx.execute(select(exists().where(*wanted))).scalar())

    def narrow(self, tenant: str, only: SearchFilter) -> Narrowed:
        with self.database.read() as tx:
            return narrow(tx, tenant, only)

    def matching(self, needed: Sequence[Choice], only: Narrowed, limit: int) -> list[int]:
        """Find passages in which a speaker says all that is needed, once for each such speaker."""
        with self.database.read() as tx:
            found = _matching(tx, needed, only)[0].limit(limit).subquery()
            # As one value: making a row of each id would take longer than finding it.
            ids = tx.execute(select(func.aggregate_strings(cast(found.c.passage, Text), ",")))
            return [int(passage) for passage in (ids.scalar() or "").split(",") if passage]

    def window(
        self, needed: Sequence[Choice], only: Narrowed, below: int | None, size: int
    ) -> tuple[int, int] | None:
        """Return the ids that bound the newest `size` matching rows, and the rest of their jobs.

        A job's rows follow each other, because they are written under their tenant's lock.
        """
        with self.database.read() as tx:
            matches, id = _matching(tx, needed, only)
            query = matches.with_only_columns(passage_terms.c.id, passage_terms.c.job)
            query = query if below is None else query.where(id < below)
            # PostgreSQL would walk the whole table in order for a rare word, so count them first.
            found = [] if tx.embedded else tx.execute(query.limit(_FEW_ROWS)).all()
            if tx.embedded or len(found) == _FEW_ROWS:
                found = tx.execute(query.order_by(None).order_by(id.desc()).limit(size)).all()
            if not (newest := sorted(found, reverse=True)[:size]):
                return None
            # The "+ 0" keeps the planner on the index of jobs.
            its_first = select(func.min(passage_terms.c.id + 0)).filter_by(job=newest[-1].job)
            return newest[0].id, min(tx.execute(its_first).scalar() or newest[-1].id, newest[-1].id)

    def rows(
        self, needed: Sequence[Choice], only: Narrowed, newest: int, oldest: int
    ) -> dict[int, int]:
        """Return the passages that match in a window, each with the id of a row of its own."""
        with self.database.read() as tx:
            query, id = _matching(tx, needed, only)
            query = query.add_columns(passage_terms.c.id).where(id.between(oldest, newest))
            return dict(sorted(tuple(row) for row in tx.execute(query.limit(_MOST_ROWS))))

    def neighbours(self, tenant: str, job: str, first: int, last: int) -> tuple[Passage, Passage]:
        """Read the job's passages before `first` and after `last`. A missing one has no lines."""
        its = passages.c.tenant == tenant, passages.c.job == job
        with self.database.read() as tx:
            ids = tx.execute(select(passages.c.id).where(*its)).scalars().all()
        before = max((id for id in ids if id < first), default=0)
        after = min((id for id in ids if id > last), default=0)
        found = {id: each for id, (_, each) in self.passages(tenant, [before, after]).items()}
        return found.get(before, Passage(())), found.get(after, Passage(()))

    def passages(self, tenant: str, ids: Collection[int]) -> dict[int, tuple[str, Passage]]:
        """Read passages by id, each with its job."""
        query = select(passages).where(passages.c.tenant == tenant, passages.c.id.in_(ids))
        with self.database.read() as tx:
            return {row.id: (row.job, read_passage(row.lines)) for row in tx.execute(query)}

    def calls(self, tenant: str, ids: Collection[str], only: SearchFilter) -> dict[str, FoundCall]:
        """Return each job's latest call that meets the filter."""
        details = (calls.c.name, calls.c.recorded_at, calls.c.external_id, calls.c.metadata)
        query = (
            select(calls.c.id, indexed_jobs.c.job, *details)
            .select_from(CALLED)
            .where(indexed_jobs.c.job.in_(ids), *meets(tenant, only, calls.c.id))
            .where(*searchable_job(indexed_jobs.c.job))
        )
        with self.database.read() as tx:
            found = [FoundCall(*row) for row in tx.execute(query)]
        return {each.job: each for each in sorted(found, key=lambda each: each.call)}


def _matching(
    tx: Transaction, needed: Sequence[Choice], only: Narrowed
) -> tuple[Select[Any], ColumnElement[int]]:
    query, id = matching(tx, only.tenant, needed)
    return query.where(*only.of_jobs(tx, passage_terms.c.job), *only.of_speakers()), id
