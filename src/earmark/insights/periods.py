"""Days and ISO weeks in a time zone."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from earmark.domain.errors import InvalidRequest

DAYS_IN = {"day": 1, "week": 7}


@dataclass(frozen=True)
class LocalPeriod:
    """`start` and `end` are in UTC, and `end` is left out."""

    name: str
    start: datetime
    end: datetime


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name.strip())
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidRequest("A time zone is a name such as Europe/Paris or UTC.") from None


def periods_over(
    stretches: Iterable[tuple[datetime, datetime]], unit: str, zone: ZoneInfo
) -> list[LocalPeriod]:
    """List the days or weeks that overlap any of the stretches of time, in order."""
    length = timedelta(DAYS_IN[unit])

    def midnight(day: date) -> datetime:
        return datetime.combine(day, time(), zone).astimezone(UTC)

    def first_day(moment: datetime) -> date:
        day = moment.astimezone(zone).date()
        if moment >= midnight(day + timedelta(1)):  # The clocks were put back across midnight.
            day += timedelta(1)
        return day - timedelta(day.weekday()) if unit == "week" else day

    days = set()
    for first, last in stretches:
        day, last_day = first_day(first), first_day(last)
        while day <= last_day:
            days.add(day)
            day += length
    form = "%G-W%V" if unit == "week" else "%Y-%m-%d"
    return [LocalPeriod(f"{d:{form}}", midnight(d), midnight(d + length)) for d in sorted(days)]
