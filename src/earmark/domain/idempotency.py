"""A request's hold on an idempotency key, and the response stored under the key."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

HOLD_TIME = timedelta(seconds=30)


@dataclass(frozen=True)
class Hold:
    tenant: str
    key: str
    holder: str


@dataclass(frozen=True)
class StoredResponse:
    """`fingerprint` is a hash of the request that got this response."""

    fingerprint: str
    status: int
    body: Any
