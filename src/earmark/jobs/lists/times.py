"""Reading a column of call times, without guessing."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

from earmark.domain.errors import InvalidRequest

ORDERS = ("dmy", "mdy", "ymd")

# A date of three numbers that does not begin with a full year.
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_SPREADSHEET_DAYS = re.compile(r"\d{5}([.,]\d+)?")
_SPREADSHEET_EPOCH = datetime.fromisoformat("1899-12-30")
_UNIX_TIME = re.compile(r"(\d{10})(\d{3}|\.\d+)?")
# dateutil fills what is missing from a default. Two defaults that disagree show the gap.
_DEFAULTS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03"))
_MAX_CHARACTERS = 100


class BadTime(Exception):
    def __init__(self, line: int, text: str, problem: str) -> None:
        self.line, self.problem = line, f'"{text[:_MAX_CHARACTERS]}" {problem}'


class _Ambiguous(Exception):
    """The text is a time, but an ambiguous one."""


@dataclass(frozen=True)
class Calendar:
    """The date order and the time zone that the user has given."""

    order: str | None = None
    zone: tzinfo | None = None

    @classmethod
    def checked(cls, order: str | None, zone: str | None) -> Self:
        order = order and order.strip().lower()
        if order and order not in ORDERS:
            raise InvalidRequest("--date-order is dmy, mdy or ymd.")
        try:
            return cls(order, ZoneInfo(zone.strip()) if zone else None)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InvalidRequest("--timezone takes a name such as Europe/Paris or UTC.") from None

    def read(self, column: Mapping[int, str], note: Callable[[str], None]) -> dict[int, datetime]:
        """Parse the column's times, and return them by line, in UTC."""
        order, times, assumed = self._order_of(column), {}, False
        for line, text in column.items():
            try:
                moment = _parse(text, order)
                assumed |= moment.tzinfo is None and self.zone is None
                times[line] = _in_utc(moment, self.zone or UTC)
            except _Ambiguous as error:
                raise BadTime(line, text, str(error)) from None
            except (ValueError, ArithmeticError):
                problem = "is not a date and time. Write it like 2025-03-14 09:30."
                raise BadTime(line, text, problem) from None
        if assumed:
            note("Times without a zone are taken as UTC. Say otherwise with --timezone.")
        return times

    def _order_of(self, column: Mapping[int, str]) -> str:
        """Find one date order for the whole column, so that a single 25/03 settles 04/03."""
        dates = {n: found for n, text in column.items() if (found := _NUMERIC_DATE.search(text))}
        orders = [self.order] if self.order else ["dmy", "mdy"]
        if not self.order and all(found[2] == "-" for found in dates.values()):
            orders.append("ymd")
        for line, found in dates.items():
            fitting = [order for order in orders if _date(found, order)]
            if not fitting:
                problem = f"is not a date in the list's order ({' or '.join(orders)})."
                raise BadTime(line, column[line], problem)
            orders = fitting
        for line, found in dates.items():
            readings = {_date(found, order): order for order in orders}
            if len(readings) > 1:
                choices = " or ".join(f"--date-order {o} for {d}" for d, o in readings.items())
                problem = f"leaves the order of day and month open. Give {choices}."
                raise BadTime(line, column[line], problem)
        return orders[0]


def _date(found: re.Match[str], order: str) -> date | None:
    parts = dict(zip(order, found.group(1, 3, 4), strict=True))
    year = "%Y" if len(parts["y"]) == 4 else "%y"
    with suppress(ValueError):
        return datetime.strptime("{y} {m} {d} Z".format(**parts), f"{year} %m %d %z").date()
    return None


def _parse(text: str, order: str) -> datetime:
    if len(text) > _MAX_CHARACTERS:
        raise ValueError
    if _SPREADSHEET_DAYS.fullmatch(text):
        days = float(text.replace(",", "."))
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86_400))
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), UTC)
    text = _NUMERIC_DATE.sub(lambda found: str(_date(found, order)), " ".join(text.split()))
    if not re.search(r"\d{4}|[A-Za-z]{3}", text) or re.match(r"\d{6}\b", text):
        raise ValueError  # Bare numbers, such as 010203, whose order dateutil would guess.
    # dateutil reads GMT+2 as POSIX does, as two hours behind.
    text = re.sub(r"(?:UTC|GMT) ?(?=[+-]\d)", "", text, flags=re.IGNORECASE)
    one, other = (parser.parse(text, default=default, tzinfos=_zone) for default in _DEFAULTS)
    if one != other:
        raise _Ambiguous("lacks its day, month or year.")
    if not 1900 <= one.year <= 2999:
        raise ValueError
    return one


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name:  # CST is Chicago, Shanghai and Havana.
        raise _Ambiguous(f"has the zone {name}. Write an offset, or drop it and give --timezone.")
    return None


def _in_utc(moment: datetime, zone: tzinfo) -> datetime:
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise _Ambiguous(
                f"falls in a change of the clocks in {zone}. Add its offset, as +01:00."
            )
    return moment.astimezone(UTC)
