"""Tenants: the customers who own everything else."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from earmark.domain.errors import InvalidRequest

LOCAL_TENANT = "local"
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}"


@dataclass(frozen=True)
class Tenant:
    """`audio_days` and `text_days` are its retention. None keeps for good."""

    name: str
    weight: float
    max_running: int | None
    max_queued: int | None
    monthly_minutes: int | None
    requests_per_minute: int | None
    audio_days: int | None
    text_days: int | None
    suspended: bool
    erasing: bool
    queued: int
    running: int
    created_at: datetime


class Role(StrEnum):
    READ = "read"
    WRITE = "write"
    OPERATOR = "operator"


@dataclass(frozen=True)
class Key:
    """An API key, less its secret. `hint` is how the secret begins. An operator's has no tenant."""

    id: str
    tenant: str | None
    role: Role
    label: str
    hint: str
    created_at: datetime
    revoked_at: datetime | None


def checked_name(name: str, of: str = "tenant") -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidRequest(
            f"A {of}'s name has 1 to 63 letters, digits, dots, hyphens or underscores, "
            "and starts with a letter or a digit."
        )
    return name
