"""A filter on calls, as SQL.

Each filter has an index in the order of the call's date. A query walks the index with the fewest
matches and checks the other filters by the call's id. The choice is made here, because SQLite has
no statistics, and PostgreSQL's do not show that one customer has few calls and one queue has many.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, FromClause, Select, exists, func, literal, select, tuple_

from earmark.db.calls.digests import folded
from earmark.db.calls.metadata import has_value, value_of
from earmark.db.calls.visibility import allowed_labels, visible_call
from earmark.db.columns import Moment
from earmark.db.database import Transaction
from earmark.db.insights.results import is_matched, is_unmatched, require_rules, slot_named
from earmark.db.queue.transitions import PENDING, has_status
from earmark.db.schema import call_insights, call_labels, calls, jobs, submissions
from earmark.domain.calls import CallFilter, filter_value
from earmark.domain.jobs import Status

Position = tuple[datetime, str]
"""A call's date and id."""

_MANY = 2000  # Matches are counted up to this number.


@dataclass(frozen=True)
class _Index:
    """`conditions` are those that the index serves. `is_small` spares the count."""

    table: FromClause
    call: ColumnElement[str]
    conditions: list[ColumnElement[bool]]
    is_small: bool = False


def selected(
    tx: Transaction,
    tenant: str,
    only: CallFilter,
    *,
    oldest_first: bool = False,
    after: Position | None = None,
) -> Select[str]:
    """Select the ids of the visible calls that meet the filter, in the order of their dates."""
    require_rules(tx, tenant, only.rules)
    by_date, indexes = _by_date(tenant, only), list(_indexes(tenant, only))
    candidates = indexes + [
        _Index(table, table.c.call, [table.c.tenant == tenant, is_allowed])
        for table, is_allowed in allowed_labels()
    ]
    if len(by_date.conditions) > 1 or not candidates:
        candidates.append(by_date)

    def walk(index: _Index) -> Select[str]:
        date = index.table.c.recorded_at
        query = select(index.call).where(*index.conditions, *_in_period(date, only))
        if after:
            here, last = tuple_(date, index.call), tuple_(literal(after[0], Moment), after[1])
            query = query.where(here > last if oldest_first else here < last)
        return query

    def matches(index: _Index) -> int:
        some = walk(index).limit(_MANY).subquery()
        return int(tx.execute(select(func.count()).select_from(some)).scalar_one())

    candidates = [index for index in candidates if index.is_small][:1] or candidates
    best = min(candidates, key=matches) if len(candidates) > 1 else candidates[0]
    others = [index for index in (*indexes, by_date) if index is not best]
    order: list[ColumnElement[Any]] = [best.table.c.recorded_at, best.call]
    return (
        walk(best)
        .where(*(_holds(index, best.call) for index in others), *visible_call(best.call))
        .order_by(*(order if oldest_first else [column.desc() for column in order]))
    )


def meets(tenant: str, only: CallFilter, call: ColumnElement[str]) -> list[ColumnElement[bool]]:
    """Check the filter for a call that the enclosing query has found in another order."""
    by_date = _by_date(tenant, only)
    by_date.conditions.extend(_in_period(by_date.table.c.recorded_at, only))
    met = [_holds(index, call) for index in (by_date, *_indexes(tenant, only))]
    return met + visible_call(call)


def _holds(index: _Index, call: ColumnElement[str]) -> ColumnElement[bool]:
    return exists().where(index.call == call, *index.conditions).correlate_except(index.table)


def _in_period(date: ColumnElement[datetime], only: CallFilter) -> list[ColumnElement[bool]]:
    # An erased call has no date.
    start = date >= only.recorded_from if only.recorded_from else date.is_not(None)
    return [start, date < only.recorded_before] if only.recorded_before else [start]


def _by_date(tenant: str, only: CallFilter) -> _Index:
    """Return the index of all the tenant's calls, which also holds their names and lengths."""
    table = calls.alias()
    conditions = [table.c.tenant == tenant]
    if only.name is not None:
        conditions.append(table.c.folded_name.contains(folded(only.name), autoescape=True))
    if only.min_seconds is not None:
        conditions.append(table.c.seconds >= only.min_seconds)
    if only.max_seconds is not None:
        conditions.append(table.c.seconds <= only.max_seconds)
    conditions += [value_of(table.c.metadata, key).is_(None) for key in only.without or ()]
    return _Index(table, table.c.id, conditions)


def _indexes(tenant: str, only: CallFilter) -> Iterator[_Index]:
    if only.id is not None:
        table = calls.alias()
        yield _Index(table, table.c.id, [table.c.id.in_(only.id)], is_small=True)
    if only.job is not None:
        table = calls.alias()
        theirs = select(submissions.c.call).where(submissions.c.job == only.job)
        yield _Index(table, table.c.id, [table.c.id.in_(theirs)], is_small=True)
    for key, wanted in sorted(only.metadata.items()):
        # A search may ask for a blank value, and must not then match every call.
        if (text := wanted if isinstance(wanted, str) else filter_value(wanted)) is not None:
            table = call_labels.alias()
            conditions = [table.c.tenant == tenant, has_value(table, key, [text])]
            yield _Index(table, table.c.call, conditions)
    if only.batch is not None:
        table, earlier = submissions.alias(), submissions.alias()
        same = select(earlier.c.id).filter_by(call=table.c.call, batch=only.batch).correlate(table)
        # A batch may hold a call twice. The `+ ""` keeps SQLite off the index of the batch's ids.
        is_first = ~same.where(earlier.c.id + "" < table.c.id).exists()
        conditions = [table.c.batch == only.batch, is_first]
        yield _Index(table, table.c.call, conditions)
    language = only.language and only.language.lower()
    for column, value in (("external_id", only.external_id), ("language", language)):
        if value is not None:
            table = calls.alias()
            yield _Index(table, table.c.id, [table.c.tenant == tenant, table.c[column] == value])
    if only.status is not None:
        yield _by_status(tenant, only.status)
    if only.rules:
        table = call_insights.alias()
        results = (
            (is_matched if wanted else is_unmatched)(slot_named(tenant, name), table)
            for name, wanted in sorted(only.rules.items())
        )
        yield _Index(table, table.c.call, [table.c.tenant == tenant, *results])


def _by_status(tenant: str, status: Status) -> _Index:
    """A claim does not write to calls, so only their jobs tell running from queued."""
    table = calls.alias()
    running = select(jobs.c.id).where(jobs.c.tenant == tenant, has_status(Status.RUNNING))
    if status is Status.RUNNING:
        return _Index(table, table.c.id, [table.c.job.in_(running)], is_small=True)
    conditions = [table.c.tenant == tenant]
    if status is Status.QUEUED:
        conditions += [table.c.outcome == PENDING, table.c.job.not_in(running)]
    else:
        conditions.append(table.c.outcome == status)
    return _Index(table, table.c.id, conditions)
