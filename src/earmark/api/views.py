"""What clients get. Nothing here names a worker's machine or a path on the server."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

from earmark.domain.jobs import (
    Accepted,
    AttemptOutcome,
    Batch,
    EventType,
    Status,
    Submission,
)
from earmark.domain.options import ChannelMode, Profile
from earmark.domain.providers import CallOutcome
from earmark.domain.tasks import TaskKind
from earmark.domain.transcript import FORMAT_VERSION, Notice, Segment

Item = TypeVar("Item")

Limit = Annotated[int, Query(ge=1, le=1000, description="Items on a page.")]
Cursor = Annotated[str | None, Query(max_length=200, description="A page's `next_cursor`.")]
Format = Literal["json", "txt", "srt", "vtt"]
Money = Annotated[Decimal, PlainSerializer(lambda amount: format(amount, "f"), str)]


class View(BaseModel):
    model_config = ConfigDict(
        from_attributes=True, json_schema_serialization_defaults_required=True
    )


class Page(View, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(description="Null on the last page.")

    @classmethod
    def of(cls, found: Sequence[object], limit: int | None = None, cursor: str = "id") -> Self:
        """Make a page of `found`, which holds one more than `limit` if there is another page."""
        page = cls.model_validate({"items": found[:limit], "next_cursor": None})
        if len(page.items) < len(found):
            page.next_cursor = getattr(page.items[-1], cursor)
        return page


class ErrorView(View):
    code: str
    message: str


class FailureView(ErrorView):
    error_class: str
    at: datetime


class TranscriptView(View):
    version: int = FORMAT_VERSION
    tenant: str
    job: str
    profile: str
    usage_event: str
    revision: int = Field(description="0 is the model's own text. Each correction adds 1.")
    language: str | None
    duration: float
    text: str
    warnings: list[Notice]
    segments: list[Segment]


class SubmissionView(View):
    id: str
    duplicate: bool
    name: str
    batch: str | None
    external_id: str | None
    metadata: dict[str, Any]
    recorded_at: datetime
    priority: int
    speakers: list[str]
    created_at: datetime

    @classmethod
    def of(cls, submission: Submission) -> Self:
        return cls.model_validate(vars(submission) | vars(submission.details))


class JobView(View):
    id: str
    status: Status
    progress: float = Field(description="From 0 to 1, updated about every two seconds.")
    attempts: int
    language: str | None
    duration: float | None = Field(description="The decoded length, once the job has succeeded.")
    estimated_seconds: float
    error: FailureView | None
    recording: str
    profile: str = Field(description="The id of the profile's revision.")
    profile_name: str | None
    priority: int
    created_at: datetime
    finished_at: datetime | None
    submission: SubmissionView = Field(
        description="The one just made, or else the latest that fits the filters."
    )

    @classmethod
    def of(cls, accepted: Accepted, **more: object) -> Self:
        job, submission = accepted.job, accepted.submission
        own = {"progress": job.progress, "submission": SubmissionView.of(submission)}
        return cls.model_validate(vars(job) | own | more)


class PolledJob(JobView):
    transcript: TranscriptView | None


class AcceptedJob(JobView):
    duplicate: bool = Field(description="The job existed, so this submission is free.")


class AttemptView(View):
    number: int
    started_at: datetime
    resumed_at_second: float
    ended_at: datetime | None
    outcome: AttemptOutcome | None
    error: FailureView | None
    runtime: dict[str, str]
    reported_seconds: float | None


class EventView(View):
    id: str
    type: EventType
    created_at: datetime
    published_at: datetime | None


class LedgerEntryView(View):
    usage_event: str
    job: str
    attempt: int
    profile: str
    profile_name: str | None
    duration: float
    billable_seconds: float | None = Field(description="Null if a provider reported no usage.")
    price_per_minute: Money | None
    amount: Money | None = Field(description="Null without a price or without reported usage.")
    occurred_at: datetime


class ProviderCallView(View):
    job: str
    attempt: int
    number: int
    provider: str
    sent_seconds: float
    started_at: datetime
    outcome: CallOutcome
    http_status: int | None
    reported_seconds: float | None


class TaskView(View):
    """Background work for a job, such as indexing, whose last attempt failed."""

    job: str
    kind: TaskKind
    failed: bool = Field(description="False while it will still be tried again by itself.")
    attempts: int
    error_code: str
    error_message: str
    updated_at: datetime


class StoryView(View):
    job: JobView
    submissions: list[SubmissionView]
    attempts: list[AttemptView]
    events: list[EventView]
    ledger_entry: LedgerEntryView | None
    provider_calls: list[ProviderCallView]
    tasks: list[TaskView]


class RecordingView(View):
    id: str
    name: str | None
    sha256: str
    bytes: int
    estimated_seconds: float


class Counts(View):
    queued: int
    running: int
    succeeded: int
    failed: int
    cancelled: int
    rejected: int
    total: int


class BatchView(View):
    id: str
    done: bool = Field(description="Nothing in it is queued or running.")
    counts: Counts
    created_at: datetime

    @classmethod
    def of(cls, batch: Batch, **more: object) -> Self:
        total = sum(batch.counts.values()) + batch.rejected
        counts = {str(status): jobs for status, jobs in batch.counts.items()}
        counts |= {"rejected": batch.rejected, "total": total}
        done = not (batch.counts[Status.QUEUED] or batch.counts[Status.RUNNING])
        return cls.model_validate(vars(batch) | {"counts": counts, "done": done} | more)


class BatchItemView(View):
    name: str
    external_id: str | None
    status: Status | Literal["rejected"]
    job: str | None = None
    submission: str | None = None
    duplicate: bool = False
    error: ErrorView | None
    retry_after: int | None = Field(None, description="Seconds, if waiting cures the refusal.")

    @classmethod
    def of(cls, accepted: Accepted) -> Self:
        job, submission = accepted.job, accepted.submission
        ids = {"job": job.id, "submission": submission.id, "duplicate": submission.duplicate}
        state = {"status": job.status, "error": job.error}
        return cls.model_validate(vars(submission.details) | ids | state)


class AcceptedBatch(BatchView):
    items: list[BatchItemView] = Field(description="One for each that was sent, in that order.")


class ProfileView(View):
    name: str
    id: str = Field(description="The id of the current revision.")
    engine: str
    model: str
    language: str | None
    channels: ChannelMode
    glossary: list[str]
    words: bool
    mask_cards: bool
    revision: int
    price_per_minute: Money | None

    @classmethod
    def of(cls, profile: Profile) -> Self:
        options = profile.options
        return cls.model_validate(vars(options) | vars(profile) | {"id": options.digest})
