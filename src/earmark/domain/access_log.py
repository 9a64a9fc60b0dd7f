"""The access log: who did what, and when. It holds ids, codes and counts, and never speech."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from earmark.domain.errors import InvalidRequest
from earmark.domain.tenants import MAX_DAYS
from earmark.domain.users import Author

# With a shorter retention, an administrator could remove the record of what they did lately.
MIN_DAYS = 90

Facts = Mapping[str, str | int | bool | None]


class Action(StrEnum):
    SIGNED_IN = "signed_in"
    SIGN_IN_REFUSED = "sign_in_refused"
    SIGNED_OUT = "signed_out"
    READ = "read"
    PLAYED = "played"
    SEARCHED = "searched"
    EXPORTED = "exported"
    SUBMITTED = "submitted"
    CANCELLED = "cancelled"
    CORRECTED = "corrected"
    REDACTED = "redacted"
    ERASED = "erased"
    CHANGED_SETTINGS = "changed_settings"

    @property
    def discloses(self) -> bool:
        """Tell whether it hands out content, which must wait until its entry is written."""
        return self in (Action.READ, Action.PLAYED, Action.SEARCHED, Action.EXPORTED)


@dataclass(frozen=True)
class Activity:
    """Something to record. `target` is any other thing that it concerns, such as a key or a rule.

    Activities with the same `once` make one entry. One that `continues` is a later page of a
    search, and makes no entry if its actor has just searched.
    """

    action: Action
    call: str | None = None
    job: str | None = None
    target: str | None = None
    details: Facts = field(default_factory=dict)
    once: str | None = None
    continues: bool = False


@dataclass(frozen=True)
class Entry:
    id: str
    at: datetime
    actor: Author
    action: Action
    call: str | None
    job: str | None
    target: str | None
    details: Facts


@dataclass(frozen=True)
class EntryFilter:
    """`actor` is an id or an email address, and `call` is the id of a call or of a job."""

    actor: str | None = None
    call: str | None = None
    action: Action | None = None
    start: datetime | None = None
    before: datetime | None = None


@dataclass(frozen=True)
class LogSettings:
    """`days` is how long entries are kept. None keeps them for ever."""

    days: int | None
    version: int


def check_days(days: int | None) -> None:
    if days is not None and not MIN_DAYS <= days <= MAX_DAYS:
        raise InvalidRequest(
            f"The access log is kept for {MIN_DAYS} to {MAX_DAYS:,} days, or for ever."
        )
