"""Three quantities that stay apart: accepted, completed and billable."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal


@dataclass(frozen=True)
class Period:
    """From `start` up to, but without, `end`. None leaves that side open."""

    start: datetime | None = None
    end: datetime | None = None


def month_of(moment: datetime) -> tuple[datetime, datetime]:
    """The start of this UTC month, and of the next."""
    moment = moment.astimezone(UTC)
    start = datetime(moment.year, moment.month, 1, tzinfo=UTC)
    return start, (start + timedelta(days=32)).replace(day=1)


@dataclass(frozen=True)
class Quota:
    """This month's seconds: `used` by finished jobs, `reserved` by those queued or running."""

    limit_seconds: float | None
    used_seconds: float
    reserved_seconds: float
    resets_at: datetime


@dataclass(frozen=True)
class AcceptedUsage:
    files: int = 0
    bytes: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class CompletedUsage:
    jobs: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class BillableUsage:
    seconds: float = 0.0
    unreported_jobs: int = 0


@dataclass(frozen=True)
class Usage:
    accepted: AcceptedUsage
    completed: CompletedUsage
    billable: BillableUsage


@dataclass(frozen=True)
class LedgerEntry:
    usage_event: str
    tenant: str
    job: str
    attempt: int
    profile: str
    duration: float
    billable_seconds: float | None
    occurred_at: datetime
    profile_name: str | None = None
    price_per_minute: Decimal | None = None


@dataclass(frozen=True)
class Breach:
    """A stored invariant that does not hold, with the first few ids that break it."""

    invariant: str
    count: int
    examples: tuple[str, ...]
