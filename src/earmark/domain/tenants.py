"""Tenants: the customers who own everything else."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, TypedDict

from earmark.domain.errors import InvalidRequest

if TYPE_CHECKING:
    from earmark.domain.limits import AccessLimit

LOCAL_TENANT = "local"
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}"
MAX_LIMIT = 1_000_000_000
MAX_DAYS = 36_500
MAX_STORED_BYTES = 10**18
MIN_WEIGHT, MAX_WEIGHT = 0.001, 1000
MAX_LABEL_CHARACTERS = 200
SESSION_LASTS = timedelta(days=7)


@dataclass(frozen=True)
class Tenant:
    """`audio_days` and `text_days` are its retention periods. None means forever.

    `model_prices` has the price per minute, as a decimal string, of each model that it may use.
    """

    name: str
    weight: float
    max_running: int | None
    max_queued: int | None
    monthly_minutes: int | None
    requests_per_minute: int | None
    audio_days: int | None
    text_days: int | None
    max_stored_bytes: int | None
    model_prices: dict[str, str] | None
    suspended: bool
    erasing: bool
    queued: int
    running: int
    created_at: datetime
    version: int


class TenantChanges(TypedDict, total=False):
    weight: float
    max_running: int | None
    max_queued: int | None
    monthly_minutes: int | None
    requests_per_minute: int | None
    audio_days: int | None
    text_days: int | None
    max_stored_bytes: int | None
    model_prices: dict[str, str] | None
    suspended: bool


class Role(StrEnum):
    READ = "read"
    EDIT = "edit"
    WRITE = "write"
    OPERATOR = "operator"


@dataclass(frozen=True)
class Key:
    """An API key without its secret, which begins with `hint`. An operator's has no tenant."""

    id: str
    tenant: str | None
    role: Role
    label: str
    hint: str
    created_at: datetime
    revoked_at: datetime | None
    limit: dict[str, list[str]] | None = None
    created_by: str | None = None


@dataclass(frozen=True)
class Caller:
    """Who makes a request: a key or a user. `limit` says which calls they can see."""

    key: str | None
    tenant: str | None
    role: Role
    requests_per_minute: int | None
    user: str | None = None
    limit: "AccessLimit | None" = None

    @property
    def actor(self) -> str:
        """The user's id, or else the key's."""
        return self.user or self.key or ""

    @property
    def is_administrator(self) -> bool:
        return self.role is Role.WRITE and self.limit is None


def checked_name(name: str, of: str = "tenant") -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidRequest(
            f"A {of}'s name has 1 to 63 letters, digits, dots, hyphens or underscores, "
            "and starts with a letter or a digit."
        )
    return name


def check_limits(changes: TenantChanges) -> None:
    # Every claim divides by a weight, so a bad one would stop the queue for all tenants.
    if not MIN_WEIGHT <= changes.get("weight", 1) <= MAX_WEIGHT:
        raise InvalidRequest(f"A tenant's weight lies between {MIN_WEIGHT} and {MAX_WEIGHT}.")
    for limit in ("max_running", "max_queued", "monthly_minutes", "requests_per_minute"):
        value = changes.get(limit)
        if isinstance(value, int) and not 0 <= value <= MAX_LIMIT:
            raise InvalidRequest(f"The limit {limit} lies between 0 and {MAX_LIMIT:,}.")
    if not 0 <= (changes.get("max_stored_bytes") or 0) <= MAX_STORED_BYTES:
        raise InvalidRequest(f"A storage quota lies between 0 and {MAX_STORED_BYTES:,} bytes.")
    # Text that was erased as soon as its job ended could never be fetched.
    for retention, least in (("audio_days", 0), ("text_days", 1)):
        value = changes.get(retention)
        if isinstance(value, int) and not least <= value <= MAX_DAYS:
            raise InvalidRequest(f"{retention} lies between {least} and {MAX_DAYS:,}.")
