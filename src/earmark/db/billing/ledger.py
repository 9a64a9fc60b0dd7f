"""Reading usage. Each of the three quantities comes from its own table."""

from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Date,
    Select,
    Table,
    and_,
    case,
    cast,
    func,
    literal,
    literal_column,
    select,
    tuple_,
)

from earmark.db import rows
from earmark.db.calls.jobs import within
from earmark.db.calls.visibility import visible_call, visible_job
from earmark.db.columns import Moment
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import has_status
from earmark.db.schema import jobs, ledger, submissions
from earmark.domain.errors import InvalidRequest
from earmark.domain.jobs import Status
from earmark.domain.usage import (
    AcceptedUsage,
    BillableUsage,
    CompletedUsage,
    LedgerEntry,
    LedgerLine,
    Period,
    StoppedStreams,
    Usage,
    UsagePart,
    amount_for,
)

ALL_TIME = Period()
_ORDER = (ledger.c.occurred_at, ledger.c.usage_event)


class Ledger(Queries):
    """Throughout, `profile` is a profile's name or a revision's id."""

    def usage(self, tenant: str, period: Period = ALL_TIME) -> Usage:
        return sum((part.usage for part in self.parts(tenant, period)), Usage())

    def parts(
        self, tenant: str, period: Period = ALL_TIME, profile: str | None = None
    ) -> list[UsagePart]:
        """Return usage by day and profile. Every total sums these parts, so totals agree."""
        with self.database.read() as tx:
            # Last stage first, so that work in flight never looks billed but not completed.
            stages = (_billable, _completed, _accepted)
            return [part for stage in stages for part in stage(tx, tenant, period, profile)]

    def stopped_streams(self, tenant: str, period: Period, profile: str | None) -> StoppedStreams:
        query = select(func.count(), func.sum(ledger.c.billable_seconds)).where(
            *_in_ledger(tenant, period, profile), ledger.c.outcome != Status.SUCCEEDED
        )
        with self.database.read() as tx:
            entries, seconds = tx.execute(query).one()
        return StoppedStreams(entries, seconds or 0.0)

    def entries(self, tenant: str, period: Period = ALL_TIME) -> list[LedgerEntry]:
        query = select(ledger).where(*_in_ledger(tenant, period, None)).order_by(*_ORDER)
        with self.database.read() as tx:
            return [rows.build(LedgerEntry, row) for row in tx.execute(query)]

    def lines(
        self,
        tenant: str,
        period: Period = ALL_TIME,
        profile: str | None = None,
        *,
        after: str | None = None,
        limit: int,
    ) -> list[LedgerLine]:
        """List lines, oldest first. `after` is the `usage_event` of the last line read."""
        theirs = and_(submissions.c.job == ledger.c.job, *visible_call(submissions.c.call))
        kept = select(submissions).where(theirs, submissions.c.call.is_not(None))
        first = kept.order_by(submissions.c.id).limit(1)
        query = select(
            ledger,
            select(func.count()).where(theirs).scalar_subquery().label("submissions"),
            first.with_only_columns(func.nullif(submissions.c.name, "")).label("name"),
            first.with_only_columns(submissions.c.external_id).label("external_id"),
        )
        with self.database.read() as tx:
            if after is not None:
                moment = _occurred_at(tx, tenant, after)
                query = query.where(
                    tuple_(*_ORDER) > tuple_(literal(moment, Moment), literal(after))
                )
                # Move the start up, or SQLite would scan the index from the period's start.
                period = Period(max(moment, period.start or moment), period.end)
            query = query.where(*_in_ledger(tenant, period, profile)).order_by(*_ORDER)
            return [rows.build(LedgerLine, row) for row in tx.execute(query.limit(limit))]


def _accepted(
    tx: Transaction, tenant: str, period: Period, profile: str | None
) -> Iterator[UsagePart]:
    sums = func.count(), func.sum(submissions.c.bytes), func.sum(submissions.c.estimated_seconds)
    query = (
        _grouped(tx, submissions.c.created_at, jobs, *sums)
        .select_from(submissions.join(jobs))
        .where(submissions.c.tenant == tenant, *within(submissions.c.created_at, period))
        .where(*_of_profile(jobs, profile), *visible_call(submissions.c.call))
    )
    for day, revision, name, files, size, seconds in tx.execute(query):
        yield UsagePart(day, revision, name, Usage(AcceptedUsage(files, int(size), seconds)))


def _completed(
    tx: Transaction, tenant: str, period: Period, profile: str | None
) -> Iterator[UsagePart]:
    query = (
        _grouped(tx, jobs.c.finished_at, jobs, func.count(), func.sum(jobs.c.duration))
        .where(jobs.c.tenant == tenant, has_status(Status.SUCCEEDED), *visible_job(jobs.c.id))
        .where(*within(jobs.c.finished_at, period), *_of_profile(jobs, profile))
    )
    for day, revision, name, count, seconds in tx.execute(query):
        yield UsagePart(day, revision, name, Usage(completed=CompletedUsage(count, seconds)))


def _billable(
    tx: Transaction, tenant: str, period: Period, profile: str | None
) -> Iterator[UsagePart]:
    billable, price = ledger.c.billable_seconds, ledger.c.price_per_minute
    sums = func.count(), func.count(billable), func.sum(billable)
    # SQLite has no exact decimals, so entries with a price come back grouped by their length.
    length = case((price.is_not(None), billable))
    query = (
        _grouped(tx, ledger.c.occurred_at, ledger, price, length, *sums)
        .group_by(price, length)
        .where(*_in_ledger(tenant, period, profile))
    )
    totals: dict[tuple[date, str, str | None], Usage] = {}
    for day, revision, name, per_minute, each, count, reported, seconds in tx.execute(query):
        amount = amount_for(each, per_minute)
        billed = BillableUsage(seconds or 0.0, count - reported)
        usage = Usage(billable=billed, amount=None if amount is None else amount * count)
        key = day, revision, name
        totals[key] = totals[key] + usage if key in totals else usage
    return (UsagePart(*key, usage) for key, usage in totals.items())


def _grouped(
    tx: Transaction, moment: ColumnElement[datetime], table: Table, *columns: ColumnElement[Any]
) -> Select[*tuple[Any, ...]]:
    """Select the columns, grouped by UTC day and profile."""
    in_utc = func.timezone(literal_column("'UTC'"), moment)
    day = func.date(moment, type_=Date) if tx.embedded else cast(in_utc, Date)
    key = day, table.c.profile, table.c.profile_name
    return select(*key, *columns).group_by(*key)


def _of_profile(table: Table, profile: str | None) -> list[ColumnElement[bool]]:
    return [(table.c.profile == profile) | (table.c.profile_name == profile)] if profile else []


def _in_ledger(tenant: str, period: Period, profile: str | None) -> list[ColumnElement[bool]]:
    wanted = [*within(ledger.c.occurred_at, period), *_of_profile(ledger, profile)]
    return [ledger.c.tenant == tenant, *wanted, *visible_job(ledger.c.job)]


def _occurred_at(tx: Transaction, tenant: str, usage_event: str) -> datetime:
    query = select(ledger).where(ledger.c.tenant == tenant, ledger.c.usage_event == usage_event)
    if row := tx.execute(query.where(*visible_job(ledger.c.job))).first():
        return rows.build(LedgerEntry, row).occurred_at
    raise InvalidRequest("The cursor is not one that this ledger gave.", code="invalid_cursor")
