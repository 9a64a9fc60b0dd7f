"""Three quantities that stay apart: accepted, completed and billable."""

import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal

from earmark.domain.errors import InvalidRequest

_AMOUNT_PLACES = 6

Outcome = Literal["succeeded", "cancelled", "failed"]


@dataclass(frozen=True)
class Period:
    """A range that includes `start` and excludes `end`. None leaves that side open."""

    start: datetime | None = None
    end: datetime | None = None


def month_of(moment: datetime) -> tuple[datetime, datetime]:
    """Return the start of this UTC month and of the next."""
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

    @property
    def left_seconds(self) -> float | None:
        if self.limit_seconds is None:
            return None
        return max(0.0, round(self.limit_seconds - self.used_seconds - self.reserved_seconds, 3))


@dataclass(frozen=True)
class StorageQuota:
    """Bytes `used` by stored recordings, and `reserved` by unfinished direct uploads."""

    limit_bytes: int | None
    used_bytes: int
    reserved_bytes: int

    @property
    def left_bytes(self) -> int | None:
        if self.limit_bytes is None:
            return None
        return max(0, self.limit_bytes - self.used_bytes - self.reserved_bytes)


def parse_price(text: str) -> Decimal:
    if not re.fullmatch(r"[0-9]{1,9}|[0-9]{0,9}\.[0-9]{1,9}", text.strip()):
        raise InvalidRequest(
            "A price has up to nine digits on each side of a point, such as 0.006, "
            "and no comma, sign or currency."
        )
    return Decimal(text)


def amount_for(seconds: float | None, price_per_minute: Decimal | None) -> Decimal | None:
    """Price one entry. Each is rounded alone, so that a bill is the exact sum of its lines."""
    if seconds is None or price_per_minute is None:
        return None
    exact = Fraction(round(seconds * 1000), 60_000) * Fraction(price_per_minute)
    return Decimal(round(exact * 10**_AMOUNT_PLACES)).scaleb(-_AMOUNT_PLACES)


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
    """`amount` is the sum of the ledger entries that have one, and None if none has."""

    accepted: AcceptedUsage = field(default_factory=AcceptedUsage)
    completed: CompletedUsage = field(default_factory=CompletedUsage)
    billable: BillableUsage = field(default_factory=BillableUsage)
    amount: Decimal | None = None

    def __add__(self, other: "Usage") -> "Usage":
        amounts = [amount for amount in (self.amount, other.amount) if amount is not None]
        return Usage(
            AcceptedUsage(*_summed(self.accepted, other.accepted)),
            CompletedUsage(*_summed(self.completed, other.completed)),
            BillableUsage(*_summed(self.billable, other.billable)),
            sum(amounts, Decimal()) if amounts else None,
        )


def _summed(one: object, other: object) -> list[Any]:
    # Lengths are whole milliseconds, so rounding removes only the error of binary fractions.
    return [round(value + getattr(other, name), 3) for name, value in vars(one).items()]


@dataclass(frozen=True)
class StoppedStreams:
    """The ledger entries for streamed text of jobs that were then erased, or failed."""

    entries: int
    seconds: float


@dataclass(frozen=True)
class UsagePart:
    """Some of the usage of one profile revision on one UTC day."""

    day: date
    profile: str
    profile_name: str | None
    usage: Usage


@dataclass(frozen=True)
class LedgerEntry:
    """Unless `outcome` is succeeded, it bills streamed text, which reached `duration` seconds."""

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
    outcome: Outcome = "succeeded"

    @property
    def amount(self) -> Decimal | None:
        return amount_for(self.billable_seconds, self.price_per_minute)


@dataclass(frozen=True, kw_only=True)
class LedgerLine(LedgerEntry):
    """An entry, with its job's number of submissions and the first one's name and external id."""

    submissions: int
    name: str | None
    external_id: str | None


@dataclass(frozen=True)
class Breach:
    """A stored invariant that does not hold, with the first few ids that break it."""

    invariant: str
    count: int
    examples: tuple[str, ...]
