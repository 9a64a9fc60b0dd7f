"""Webhooks: a tenant's endpoints, and the delivery of each event to each of them."""

import json
import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

from earmark.domain.jobs import Event, EventType

EVENT_TYPES = (EventType.SUCCEEDED, EventType.FAILED, EventType.CANCELLED)
"""What an endpoint gets unless it names its event types."""
ALL_EVENT_TYPES = (*EVENT_TYPES, EventType.RULE_MATCHED)
MAX_WEBHOOKS = 10
RETRY_DELAYS = (
    timedelta(seconds=5),
    timedelta(seconds=30),
    *(timedelta(minutes=minutes) for minutes in (5, 30)),
    *(timedelta(hours=hours) for hours in (2, 5, 10, 14, 20, 24)),
)
KEY_MISSING_DELAY = timedelta(minutes=5)
# An allow-list, so that a field added to an event is not sent by accident.
_SENT_FIELDS = ("attempt", "profile", "duration", "billable_seconds", "error_code", "call", "rule")


@dataclass(frozen=True)
class Webhook:
    id: str
    url: str
    event_types: tuple[EventType, ...]
    created_at: datetime


class DeliveryStatus(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class TryOutcome(StrEnum):
    DELIVERED = "delivered"
    BAD_STATUS = "bad_status"
    BAD_RESPONSE = "bad_response"
    TIMEOUT = "timeout"
    UNRESOLVED = "unresolved"
    ADDRESS_REFUSED = "address_refused"
    CONNECTION_FAILED = "connection_failed"
    TLS_FAILED = "tls_failed"
    SECRET_KEY_MISSING = "secret_key_missing"
    INTERNAL_ERROR = "internal_error"


@dataclass(frozen=True)
class Reply:
    outcome: TryOutcome
    http_status: int | None = None


@dataclass(frozen=True)
class Try:
    started_at: datetime
    seconds: float
    outcome: TryOutcome
    http_status: int | None


@dataclass(frozen=True)
class Delivery:
    id: str
    event: str
    event_type: EventType
    job: str
    status: DeliveryStatus
    next_try_at: datetime | None
    tries: tuple[Try, ...]
    created_at: datetime


@dataclass(frozen=True)
class Message:
    """A delivery that `holder` has leased, with all that it takes to send it."""

    delivery: str
    holder: str
    claimed_at: datetime
    event: Event
    url: str = field(repr=False)
    secret: str = field(repr=False)


def payload(event: Event) -> bytes:
    data = {"event": event.id, "tenant": event.tenant, "job": event.job}
    data |= {name: event.payload[name] for name in _SENT_FIELDS if name in event.payload}
    message = {"type": event.type, "timestamp": event.created_at.isoformat(), "data": data}
    return json.dumps(message, separators=(",", ":")).encode()


def retry_delay(failures: int) -> timedelta | None:
    """Return the delay after this many failures in a row, or None if no retry is left."""
    if failures > len(RETRY_DELAYS):
        return None
    # Jitter, so that deliveries that failed together are not retried together.
    return RETRY_DELAYS[failures - 1] * random.uniform(0.8, 1)
