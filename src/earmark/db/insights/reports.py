"""Adding up calls' figures and results in groups.

If there are too many groups, a first pass chooses some. The calls of all the others are then added
up as one group, so the number of groups costs little.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Select,
    case,
    cast,
    func,
    literal_column,
    null,
    select,
    text,
)

from earmark.db.calls.metadata import value_of
from earmark.db.calls.selection import selected
from earmark.db.calls.visibility import visible_call
from earmark.db.copying import snapshot
from earmark.db.database import Queries, Transaction
from earmark.db.insights.results import Slot, has_figures, is_complete, read_slots
from earmark.db.schema import call_insights, calls
from earmark.domain.calls import CallFilter
from earmark.domain.figures import FIGURES
from earmark.domain.jobs import Status
from earmark.domain.limits import current_limit

OTHER_VALUES = ""  # No value is blank.
EARLIER = -1

# Compiling 200 aggregates takes far longer than running them, and so does sorting on disk.
_TUNE_POSTGRESQL = text("SET LOCAL jit = off; SET LOCAL work_mem = '32MB'")
_SQLITE_CACHE_KIB = 64 * 1024  # With the usual 2 MiB, most pages would be read many times.

Sums = Mapping[tuple[str, str], float]
"""Counts and sums that can be added across groups, by what they measure and how.

The keys are ("calls", `all`, `transcribed` or `complete`), (`sum` or `known`, a figure), and
(`evaluated`, `matched` or `unknown`, a rule).
"""


class Reports(Queries):
    @contextmanager
    def reading(self, tenant: str, only: CallFilter) -> Iterator["ChosenCalls"]:
        with snapshot(self.database) as source, _tuned(source.tx) as tx:
            yield ChosenCalls(tx, _chosen(tx, tenant, only), read_slots(tx, tenant))

    def recent_metadata(self, tenant: str, limit: int) -> Sequence[Mapping[str, Any]]:
        query = _all_of(tenant).with_only_columns(calls.c.metadata)
        query = query.where(*visible_call(calls.c.id))
        with self.database.read() as tx:
            newest = query.order_by(calls.c.recorded_at.desc()).limit(limit)
            return tx.execute(newest).scalars().all()


@dataclass(frozen=True)
class ChosenCalls:
    """The calls that meet a filter, and the tenant's rules, as of one moment."""

    _tx: Transaction
    _query: Select[str]
    rules: Mapping[str, Slot]

    def stretches(self) -> list[tuple[datetime, datetime]]:
        """Return the times of the first and the last call of each day that has any."""
        date = calls.c.recorded_at
        query = self._query.with_only_columns(func.min(date), func.max(date))
        days = self._tx.execute(query.group_by(func.date(date)))
        return [(first, last) for first, last in days]

    def total(self) -> dict[None, Sums]:
        return _by_group(self._parts(cast(null(), BigInteger)))

    def by_value(self, key: str, most: int) -> dict[str | None, Sums]:
        """Add up the `most` commonest values each alone, and any others under `OTHER_VALUES`."""
        value = value_of(calls.c.metadata, key)
        values = self._query.with_only_columns(value.label("value"))
        # Most keys have few values, and a sample that says so spares the first pass.
        if len(self._commonest(values.limit(2 * most), most)) < most / 2:
            parts = self._parts(value, limit=2 * most)
            if len(parts) < 2 * most and len({group for group, _ in parts} - {None}) <= most:
                return _by_group(parts)
        kept = self._commonest(_computed_once(values), most)
        return _by_group(self._parts(value, kept))

    def by_time(self, starts: Sequence[datetime]) -> dict[int, Sums]:
        """Group by the index of the latest start that a call has reached, or else `EARLIER`."""

        def search(low: int, high: int) -> ColumnElement[int]:
            if low == high:
                return _number(low)
            middle = (low + high + 1) // 2
            is_later = calls.c.recorded_at >= starts[middle]
            return case((is_later, search(middle, high)), else_=search(low, middle - 1))

        return _by_group(self._parts(search(EARLIER, len(starts) - 1)))

    def _commonest(self, values: Select[str], limit: int) -> Sequence[str]:
        [value] = values.subquery().c
        by_bytes = value if self._tx.embedded else value.collate("C")
        query = select(value).where(value.is_not(None)).group_by(value)
        query = query.order_by(func.count().desc(), by_bytes).limit(limit)
        return self._tx.execute(query).scalars().all()

    def _parts(
        self, grouping: ColumnElement[Any], kept: Sequence[str] = (), limit: int | None = None
    ) -> list[tuple[Any, Sums]]:
        """Add up each group in parts, one for each set of evaluated rules.

        Most groups have one part, and this spares a third of the counts.
        """
        evaluated = _evaluated_bits(self.rules)
        per_call = self._query.with_only_columns(
            grouping.label("grouping"),
            (calls.c.outcome == Status.SUCCEEDED).label("transcribed"),
            is_complete(*self.rules.values()).label("complete"),
            evaluated.label("evaluated"),
            call_insights.c.matched.bitwise_and(evaluated).label("matched"),
            call_insights.c.unknown.bitwise_and(evaluated).label("unknown"),
            *(call_insights.c[name] for name in FIGURES),
        ).outerjoin_from(calls, call_insights, (call_insights.c.call == calls.c.id) & has_figures())
        call = _computed_once(per_call).subquery().c

        sums: dict[tuple[str, str], ColumnElement[Any]] = {("calls", "all"): func.count()}
        for state in ("transcribed", "complete"):
            sums["calls", state] = func.count().filter(call[state])
        for name in FIGURES:
            sums["sum", name], sums["known", name] = func.sum(call[name]), func.count(call[name])
        for name, slot in self.rules.items():
            for bits in ("matched", "unknown"):
                is_set = call[bits].bitwise_and(_number(slot.bit)) != _number(0)
                sums[bits, name] = func.count().filter(is_set)

        group: ColumnElement[Any] = call["grouping"]
        if kept:
            group = case((group.not_in(kept), OTHER_VALUES), else_=group)
        query = select(group, call["evaluated"], *sums.values())
        query = query.group_by(literal_column("1"), literal_column("2")).limit(limit)
        parts: list[tuple[Any, Sums]] = []
        for found, seen, *numbers in self._tx.execute(query).all():
            part = {name: number or 0 for name, number in zip(sums, numbers, strict=True)}
            for name, slot in self.rules.items():
                part["evaluated", name] = part["calls", "all"] if (seen or 0) & slot.bit else 0
            parts.append((found, part))
        return parts


def added(all_sums: Iterable[Sums]) -> Sums:
    first, *others = all_sums
    total = dict(first)
    for sums in others:
        for name, number in sums.items():
            total[name] = total.get(name, 0) + number
    return total


def _by_group(parts: Iterable[tuple[Any, Sums]]) -> dict[Any, Sums]:
    groups = defaultdict(list)
    for group, sums in parts:
        groups[group].append(sums)
    return {group: added(its_parts) for group, its_parts in groups.items()}


@contextmanager
def _tuned(tx: Transaction) -> Iterator[Transaction]:
    if not tx.embedded:
        tx.execute(_TUNE_POSTGRESQL)
        yield tx
        return
    usual = tx.execute(text("PRAGMA cache_size")).scalar_one()
    tx.execute(text(f"PRAGMA cache_size = -{_SQLITE_CACHE_KIB}"))
    try:
        yield tx
    finally:
        tx.execute(text(f"PRAGMA cache_size = {usual}"))


def _all_of(tenant: str) -> Select[str]:
    # An erased call has no date.
    return select(calls.c.id).where(calls.c.tenant == tenant, calls.c.recorded_at.is_not(None))


def _chosen(tx: Transaction, tenant: str, only: CallFilter) -> Select[str]:
    if not (only.given or current_limit()):  # This spares a second look-up of each call.
        return _all_of(tenant).select_from(calls)
    [id] = (listed := selected(tx, tenant, only).order_by(None).subquery()).c
    return select(calls.c.id).select_from(listed).join(calls, calls.c.id == id)


def _evaluated_bits(rules: Mapping[str, Slot]) -> ColumnElement[int]:
    """`is_evaluated` for all rules at once, so that each count has only one bit to test."""
    reached = [
        (
            call_insights.c.rules_seen >= _number(since),
            _number(sum(slot.bit for slot in rules.values() if slot.since <= since)),
        )
        for since in sorted({slot.since for slot in rules.values()}, reverse=True)
    ]
    seen = case(*reached, else_=_number(0)) if reached else _number(0)
    return seen.bitwise_and(call_insights.c.deferred.bitwise_not())


def _computed_once(query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    """With an offset, neither database copies a subquery's expressions to each place of use."""
    return query.offset(0)


def _number(value: int) -> ColumnElement[int]:
    return literal_column(str(value), BigInteger)
