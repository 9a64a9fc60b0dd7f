"""Reports by day, by week or by a metadata key."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from earmark.db import Store
from earmark.db.insights.reports import EARLIER, OTHER_VALUES, ChosenCalls, Sums, added
from earmark.domain.calls import MAX_ID_CHARACTERS, CallFilter, filter_value
from earmark.domain.errors import InvalidRequest
from earmark.domain.figures import FIGURES
from earmark.domain.reports import (
    MAX_ROWS,
    Report,
    ReportRow,
    RuleCounts,
    figure_titles,
)
from earmark.domain.serializing import storable
from earmark.insights.periods import DAYS_IN, periods_over, zone_named

RECENT_CALLS = 1000
MAX_KEYS = 100

_KEYS_IN_A_NOTICE = 20
_DECIMALS = 4
_YEARS_IN_A_FILTER = range(1900, 3000)


@dataclass(frozen=True)
class _Group:
    name: str | None
    only: CallFilter
    sums: Sums


@dataclass(frozen=True)
class _Grouped:
    """`rest` adds up the groups that get no row."""

    groups: list[_Group]
    rest: Sums | None = None


class Reporter:
    def __init__(self, store: Store) -> None:
        self._reports = store.reports

    def report(
        self, tenant: str, only: CallFilter, by: str | None = None, timezone: str = "UTC"
    ) -> Report:
        """`by` is `day`, `week` or a metadata key, which may have `metadata.` in front."""
        zone = zone_named(timezone)
        key = None if by is None or by in DAYS_IN else _checked_key(by)
        with self._reports.reading(tenant, only) as calls:
            rules = list(calls.rules)
            if key:
                grouped = _by_key(calls, only, key)
            elif by:
                grouped = _by_period(calls, only, by, zone)
            else:
                grouped = _Grouped([], calls.total().get(None))
        total = added([*(group.sums for group in grouped.groups), grouped.rest or {}])
        is_absent = key and [group.name for group in grouped.groups] == [None]
        return Report(
            by=by,
            timezone=zone.key,
            rows=[_row(group, rules) for group in grouped.groups],
            total=_row(_Group(None, only, total), rules),
            truncated=bool(by and grouped.rest),
            figures=figure_titles(),
            rules=rules,
            notice=self._no_such_key(tenant, key) if key and is_absent else None,
        )

    def keys(self, tenant: str) -> list[str]:
        """List the commonest metadata keys of recent calls, in order of name."""
        seen = Counter(
            key
            for metadata in self._reports.recent_metadata(tenant, RECENT_CALLS)
            for key, value in metadata.items()
            if _is_usable(key) and filter_value(value) is not None
        )
        commonest = sorted(seen, key=lambda key: (-seen[key], key))[:MAX_KEYS]
        return sorted(commonest, key=_natural_order)

    def _no_such_key(self, tenant: str, key: str) -> str:
        others = [other for other in self.keys(tenant) if other != key][:_KEYS_IN_A_NOTICE]
        choices = ", ".join([*(f"metadata.{k}" if k in DAYS_IN else k for k in others), "day"])
        return f"None of these calls has a value for {key}. Report by {choices} or week."


def _is_usable(key: str) -> bool:
    return bool(key.strip()) and "=" not in key and len(key) <= MAX_ID_CHARACTERS


def _checked_key(by: str) -> str:
    if not _is_usable(key := by.removeprefix("metadata.")):
        raise InvalidRequest(
            "A report is by day, by week, or by a metadata key of up to "
            f"{MAX_ID_CHARACTERS} characters that holds no =."
        )
    return str(storable(key))


def _by_key(calls: ChosenCalls, only: CallFilter, key: str) -> _Grouped:
    sums = calls.by_value(key, MAX_ROWS)
    values = [value for value in sums if value is not None and value != OTHER_VALUES]
    groups = [
        _Group(value, replace(only, metadata={**only.metadata, key: value}), sums[value])
        for value in sorted(values, key=_natural_order)
    ]
    if None in sums:
        without = list(dict.fromkeys([*(only.without or ()), key]))
        groups.append(_Group(None, replace(only, without=without), sums[None]))
    return _Grouped(groups, sums.get(OTHER_VALUES))


def _by_period(calls: ChosenCalls, only: CallFilter, unit: str, zone: ZoneInfo) -> _Grouped:
    periods = periods_over(calls.stretches(), unit, zone)[-MAX_ROWS:]
    sums = calls.by_time([period.start for period in periods])
    groups = []
    for index in sorted(sums.keys() - {EARLIER}):
        period = periods[index]
        start = max(period.start, only.recorded_from or period.start)
        end = min(period.end, only.recorded_before or period.end)
        within = replace(only, recorded_from=start, recorded_before=end)
        groups.append(_Group(period.name, within, sums[index]))
    return _Grouped(groups, sums.get(EARLIER))


def _natural_order(text: str) -> tuple[list[str | tuple[int, str]], str]:
    """Order by name in any letter case, with 9 before 10."""
    parts = re.split(r"([0-9]+)", text.casefold())
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if place % 2 else part
        for place, part in enumerate(parts)
    ], text


def _row(group: _Group, rules: Iterable[str]) -> ReportRow:
    def count(what: str, name: str) -> int:
        return int(group.sums.get((what, name), 0))

    def mean(total: float, number: int) -> float | None:
        return round(total / number, _DECIMALS) if number else None

    def of_rule(name: str) -> RuleCounts:
        matched, evaluated, unknown = (count(n, name) for n in ("matched", "evaluated", "unknown"))
        known = evaluated - unknown
        return RuleCounts(matched, evaluated, unknown, matched / known if known else None)

    calls, transcribed = count("calls", "all"), count("calls", "transcribed")
    return ReportRow(
        group=group.name,
        calls=calls,
        unevaluated=transcribed - count("calls", "complete"),
        untranscribed=calls - transcribed,
        figures={n: mean(group.sums.get(("sum", n), 0), count("known", n)) for n in FIGURES},
        rules={name: of_rule(name) for name in rules},
        filter=_query_string(group.only),
    )


def _query_string(only: CallFilter) -> str:
    query: dict[str, object] = {}
    for name in only.given:
        match getattr(only, name):
            case Mapping() as rules if name == "rules":
                query["rule"] = [rule if rules[rule] else f"{rule}=false" for rule in rules]
            case Mapping() as metadata:
                query[name] = [f"{key}={value}" for key, value in metadata.items()]
            case datetime() as moment:
                if (in_utc := moment.astimezone(UTC)).year in _YEARS_IN_A_FILTER:
                    query[name] = in_utc.isoformat().replace("+00:00", "Z")
            case value:
                query[name] = value
    return urlencode(query, doseq=True, safe=":", quote_via=quote)
