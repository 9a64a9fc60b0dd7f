"""Tenants: the customers who own everything else."""

import re
from dataclasses import dataclass
from datetime import datetime

from earmark.domain.errors import InvalidRequest

LOCAL_TENANT = "local"


@dataclass(frozen=True)
class Tenant:
    name: str
    weight: float
    max_running: int | None
    suspended: bool
    queued: int
    running: int
    created_at: datetime


def checked_name(name: str, of: str = "tenant") -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}", name):
        raise InvalidRequest(
            f"A {of}'s name has 1 to 63 letters, digits, dots, hyphens or underscores, "
            "and starts with a letter or a digit."
        )
    return name
