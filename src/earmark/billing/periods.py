"""Billing periods, which are always UTC."""

import re
from datetime import UTC, datetime, timedelta

from earmark.domain.errors import InvalidRequest
from earmark.domain.usage import Period, month_of


def parse_period(text: str) -> Period:
    """Parse a year (2026), a month (2026-03) or a day (2026-03-14)."""
    try:
        if not re.fullmatch(r"\d{4}([-/.]\d\d?){0,2}", text.strip()):
            raise ValueError
        match [int(part) for part in re.split(r"[-/.]", text)]:
            case [year, month, day]:
                start = datetime(year, month, day, tzinfo=UTC)
                return Period(start, start + timedelta(days=1))
            case [year, month]:
                return Period(*month_of(datetime(year, month, 1, tzinfo=UTC)))
            case [year, *_]:
                start = datetime(year, 1, 1, tzinfo=UTC)
                return Period(start, start.replace(year=year + 1))
        raise ValueError
    except (ValueError, OverflowError):
        message = "A period is a year (2026), a month (2026-03) or a day (2026-03-14)."
        raise InvalidRequest(message) from None


def choose_period(name: str | None, start: datetime | None, end: datetime | None) -> Period:
    """Return the named period, or the time between two moments, or else all time."""
    if name and (start or end):
        raise InvalidRequest("Give a period, or a start and an end, but not both.")
    if start and end and start > end:
        raise InvalidRequest("The end lies before the start.")
    return parse_period(name) if name else Period(start, end)
