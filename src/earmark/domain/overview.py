"""What an operator sees of the queue, the processes and the failed jobs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from earmark.domain.usage import Period


@dataclass(frozen=True)
class Queue:
    """`held` jobs are those of suspended tenants. They are neither `queued` nor the oldest."""

    queued: int
    held: int
    running: int
    oldest_age_seconds: float


@dataclass(frozen=True)
class BusyWorker:
    """A process that holds leases. It is lost if `lease_expires_at` has passed."""

    name: str
    running: int
    busy_since: datetime
    lease_expires_at: datetime


@dataclass(frozen=True)
class Process:
    """A live `serve` or `worker`. `broker_connected` is null if it has no broker."""

    name: str
    slots: int
    running: int
    broker_connected: bool | None
    started_at: datetime
    last_seen_at: datetime


@dataclass(frozen=True)
class BrokerQueue:
    name: str
    messages: int
    consumers: int


@dataclass(frozen=True)
class BrokerStatus:
    """`queues` are as a process counted them at `seen_at`. `unparked` failures await the broker."""

    configured: bool
    reachable: bool
    seen_at: datetime | None
    queues: list[BrokerQueue]
    unparked: int


@dataclass(frozen=True)
class Backlog:
    unpublished: int
    lag_seconds: float


@dataclass(frozen=True)
class Totals:
    """Since the installation began. `transcripts_within` counts by a bound on their latency."""

    attempts: Mapping[str, int]
    failures: Mapping[str, int]
    transcripts_within: Mapping[str, int]
    latency_seconds: float
    audio_seconds: float
    work_seconds: float


@dataclass(frozen=True)
class Snapshot:
    """`dead_letters` counts the jobs that are now failed, by error code."""

    at: datetime
    queue: Queue
    workers: list[BusyWorker]
    processes: list[Process]
    broker: BrokerStatus
    dead_letters: Mapping[str, int]
    failed_tasks: int
    events: Backlog
    totals: Totals


@dataclass(frozen=True)
class DeadLetter:
    """A failed job."""

    job: str
    tenant: str
    error_code: str
    error_class: str
    error_message: str
    attempts: int
    estimated_seconds: float
    created_at: datetime
    failed_at: datetime


@dataclass(frozen=True)
class DeadLetterFilter:
    tenant: str | None = None
    batch: str | None = None
    error_code: str | None = None
    failed: Period = field(default_factory=Period)
    job: str | None = None
