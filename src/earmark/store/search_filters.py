"""A search's filter, as SQL."""

from typing import Any

from sqlalchemy import ColumnElement, Select, Text, case, cast, exists, func, select

from earmark.domain.search import SearchFilter
from earmark.store.columns import storable
from earmark.store.database import Transaction
from earmark.store.jobs import within
from earmark.store.schema import indexed_jobs, jobs, submissions

# A recording is indexed once, and is known by the submissions of all its jobs.
SUBMITTED = indexed_jobs.join(
    jobs, (jobs.c.tenant == indexed_jobs.c.tenant) & (jobs.c.sha256 == indexed_jobs.c.sha256)
).join(submissions, submissions.c.job == jobs.c.id)


def submitted_as(tx: Transaction, only: SearchFilter) -> list[ColumnElement[bool]]:
    wanted = within(submissions.c.recorded_at, only.recorded)
    if only.batch is not None:
        wanted.append(submissions.c.batch == only.batch)
    return wanted + [_has(tx, key, value) for key, value in storable(dict(only.metadata)).items()]


def of_jobs(
    tx: Transaction, tenant: str, only: SearchFilter, job: ColumnElement[Any]
) -> list[ColumnElement[bool]]:
    """Conditions on a column of job ids. The speaker is not among them."""
    allowed: Select[Any] = select(indexed_jobs.c.job).where(indexed_jobs.c.tenant == tenant)
    if wanted := submitted_as(tx, only):
        allowed = allowed.select_from(SUBMITTED)
    if only.language is not None:
        wanted.append(indexed_jobs.c.language == only.language)
    return [job.in_(allowed.where(*wanted))] if wanted else []


def _has(tx: Transaction, key: str, value: str) -> ColumnElement[bool]:
    if not tx.embedded:
        return func.jsonb_extract_path_text(submissions.c.metadata, key) == value
    # A JSON path could not name a key that has a quotation mark.
    each = func.json_each(submissions.c.metadata).table_valued("key", "value", "type")
    written = case((each.c.type.in_(["true", "false"]), each.c.type), else_=each.c.value)
    return exists().select_from(each).where(each.c.key == key, cast(written, Text) == value)
