"""A search's filter, as SQL. The conditions on calls are those of the calls list."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Text, any_, func, literal, literal_column, select

from earmark.db.calls.selection import meets, selected
from earmark.db.calls.visibility import searchable_job
from earmark.db.database import Transaction
from earmark.db.schema import calls, indexed_jobs, jobs, passage_terms
from earmark.domain.limits import current_limit
from earmark.domain.search import SearchFilter

_LISTED_CALLS = 5000  # A filter that more calls meet is checked for each match, and not listed.

# A recording is indexed once, and is known by the calls of all its jobs.
CALLED = indexed_jobs.join(
    jobs, (jobs.c.tenant == indexed_jobs.c.tenant) & (jobs.c.sha256 == indexed_jobs.c.sha256)
).join(calls, calls.c.job == jobs.c.id)


@dataclass(frozen=True)
class Narrowed:
    """A filter, worked out once for all the statements of a search. `jobs` lists a few, if set."""

    tenant: str
    only: SearchFilter
    jobs: Sequence[str] | None = None

    @property
    def is_broad(self) -> bool:
        return self.jobs is None and _is_about_calls(self.only)

    def of_speakers(self) -> list[ColumnElement[bool]]:
        wanted = {passage_terms.c.speaker: self.only.speaker, passage_terms.c.role: self.only.role}
        return [column == value for column, value in wanted.items() if value is not None]

    def of_jobs(self, tx: Transaction, job: ColumnElement[Any]) -> list[ColumnElement[bool]]:
        if self.is_broad:
            its_calls = select(calls.c.id).select_from(CALLED).where(indexed_jobs.c.job == job)
            is_met = its_calls.where(*meets(self.tenant, self.only, calls.c.id)).exists()
            return [is_met, *searchable_job(job)]
        if self.jobs is None:
            return []
        if tx.embedded:
            return [is_listed(job, self.jobs)]
        # As a parameter, the list would hide its length from PostgreSQL's prepared plans.
        ids = literal(",".join(self.jobs), Text, literal_execute=True)
        return [job == any_(func.string_to_array(ids, literal_column("','")))]


def is_listed(column: ColumnElement[Any], values: Iterable[str | int]) -> ColumnElement[bool]:
    """Give SQLite a list of any length as one parameter."""
    listed = func.json_each(json.dumps(list(values))).table_valued("value")
    return column.in_(select(listed.c.value))


def narrow(tx: Transaction, tenant: str, only: SearchFilter) -> Narrowed:
    if not _is_about_calls(only):
        return Narrowed(tenant, only)
    chosen = tx.execute(selected(tx, tenant, only).limit(_LISTED_CALLS + 1)).scalars().all()
    if len(chosen) > _LISTED_CALLS:
        return Narrowed(tenant, only)
    theirs = select(indexed_jobs.c.job).select_from(CALLED).where(calls.c.id.in_(chosen))
    theirs = theirs.where(*searchable_job(indexed_jobs.c.job))
    return Narrowed(tenant, only, tx.execute(theirs.distinct()).scalars().all())


def _is_about_calls(only: SearchFilter) -> bool:
    return bool(replace(only, speaker=None, role=None).given or current_limit())
