"""Jobs, and their recordings, submissions, attempts and events."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from earmark.domain.errors import Conflict, EarmarkError
from earmark.domain.options import Options
from earmark.domain.providers import ProviderCall
from earmark.domain.raw import RawFormat
from earmark.domain.tasks import Task
from earmark.domain.usage import LedgerEntry, Period


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_final(self) -> bool:
        return self not in (Status.QUEUED, Status.RUNNING)


class AttemptOutcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    EXPIRED = "expired"
    HANDED_BACK = "handed_back"
    INTERRUPTED = "interrupted"
    CANCELLED = "cancelled"


class EventType(StrEnum):
    """A usage event carries the figures for the ledger.

    Every success is one, and so is a failure or an erasure that follows streamed text.
    """

    SUCCEEDED = "job.succeeded"
    FAILED = "job.failed"
    CANCELLED = "job.cancelled"
    REPLAYED = "job.replayed"
    RULE_MATCHED = "rule.matched"


@dataclass(frozen=True)
class Failure:
    """Why an attempt or a job failed. The store sets `at`."""

    code: str
    error_class: str
    message: str
    at: datetime | None = None

    @classmethod
    def of(cls, error: BaseException) -> Self:
        name = type(error).__name__
        if isinstance(error, EarmarkError):
            return cls(error.code, name, error.message)
        # A library's error text may quote speech or a path, and failures are stored forever.
        return cls("internal_error", name, f"The work stopped with {name}; see the worker's log.")


@dataclass(frozen=True)
class Recording:
    """Audio that is stored under `storage_key`, or is a local file at `link` (a URI).

    With neither, the audio has expired. `raw_format` is set if the audio has no header.
    """

    id: str
    tenant: str
    sha256: str
    bytes: int
    estimated_seconds: float
    storage_key: str | None = None
    link: str | None = None
    name: str | None = None
    raw_format: RawFormat | None = None

    @property
    def likely_format(self) -> RawFormat | None:
        """The raw format, also of a recording from before formats were stored."""
        return self.raw_format or RawFormat.for_name(self.link or self.name or "")


@dataclass(frozen=True)
class Details:
    """The details submitted with a file. None of them affects the transcript."""

    name: str
    batch: str | None = None
    external_id: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    recorded_at: datetime | None = None
    priority: int = 0
    speakers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Offer(Details):
    """Details, with the sender's wishes for a file that was sent before.

    With `once` the file belongs to a feed: the same audio under the same name is the same call,
    and stays out once that call has gone. With `readmit` even an erased file is taken.
    """

    once: bool = False
    readmit: bool = False

    @classmethod
    def of(cls, details: Details) -> Self:
        return cls(**vars(details))


@dataclass(frozen=True)
class Submission:
    id: str
    job: str
    duplicate: bool
    details: Details
    created_at: datetime
    call: str


@dataclass(frozen=True)
class Job:
    """`name` is that of the first submission. `error` is set once the job has failed."""

    id: str
    tenant: str
    status: Status
    name: str
    recording: str
    profile: str
    profile_name: str | None
    priority: int
    attempts: int
    estimated_seconds: float
    seconds_done: float
    language: str | None
    duration: float | None
    error: Failure | None
    created_at: datetime
    available_at: datetime
    finished_at: datetime | None
    streamed_seconds: float = 0.0

    @property
    def progress(self) -> float:
        if self.status is Status.SUCCEEDED:
            return 1.0
        # The length is only an estimate until the end, so an unfinished job never shows 100%.
        return round(min(0.99, self.seconds_done / max(self.estimated_seconds, 1.0)), 2)


@dataclass(frozen=True)
class Accepted:
    """`corrected_jobs` are other jobs of the same audio that hold corrections."""

    submission: Submission
    job: Job
    corrected_jobs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Batch:
    """`counts` has its submissions by the status of their jobs; refused files are `rejected`."""

    id: str
    created_at: datetime
    counts: Mapping[Status, int]
    rejected: int


@dataclass(frozen=True)
class JobFilter:
    """`profile` is a revision's id or a profile's name. `created` is when the job was made."""

    status: Status | None = None
    batch: str | None = None
    external_id: str | None = None
    profile: str | None = None
    error_code: str | None = None
    created: Period = field(default_factory=Period)
    metadata: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Attempt:
    number: int
    worker: str
    started_at: datetime
    resumed_at_second: float
    ended_at: datetime | None
    outcome: AttemptOutcome | None
    error: Failure | None
    runtime: Mapping[str, str]
    reported_seconds: float | None


@dataclass(frozen=True)
class Event:
    id: str
    tenant: str
    job: str
    type: EventType
    payload: Mapping[str, Any]
    created_at: datetime
    published_at: datetime | None


@dataclass(frozen=True)
class Story:
    """A job's full history."""

    job: Job
    options: Options
    recording: Recording
    submissions: tuple[Submission, ...]
    attempts: tuple[Attempt, ...]
    events: tuple[Event, ...]
    ledger_entry: LedgerEntry | None
    provider_calls: tuple[ProviderCall, ...] = ()
    tasks: tuple[Task, ...] = ()  # Only those whose last attempt failed.


@dataclass(frozen=True)
class Tombstone:
    """What is left of an erased job: enough to explain its bill."""

    id: str
    tenant: str
    created_at: datetime
    erased_at: datetime
    submitted_at: tuple[datetime, ...]
    attempts: tuple[Attempt, ...]
    events: tuple[Event, ...]
    ledger_entry: LedgerEntry | None
    provider_calls: tuple[ProviderCall, ...]


def require_replayable(status: Status, streamed_seconds: float = 0.0) -> None:
    advice = {
        Status.SUCCEEDED: " To transcribe it again, submit it under a new profile revision.",
        Status.CANCELLED: " Submit its file again to queue it.",
    }
    if status is not Status.FAILED:
        message = f"Only a failed job can be replayed, and this one's status is {status}."
        raise Conflict(message + advice.get(status, ""), code="not_replayable")
    if streamed_seconds:
        raise Conflict(
            "The job was billed for its streamed text, and a job is billed only once. "
            "Delete it, and send the file again.",
            code="not_replayable",
        )
