"""Three quantities that stay apart: accepted, completed and billable."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Period:
    """From `start` up to, but without, `end`. None leaves that side open."""

    start: datetime | None = None
    end: datetime | None = None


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


@dataclass(frozen=True)
class Breach:
    """A stored invariant that does not hold, with the first few ids that break it."""

    invariant: str
    count: int
    examples: tuple[str, ...]
