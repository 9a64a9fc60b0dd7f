"""Following, cancelling, replaying and erasing jobs."""

from datetime import datetime
from typing import Annotated

from fastapi import Query, Request, Response
from starlette.concurrency import run_in_threadpool

from earmark.api.access import TenantName, for_editors, tenant_router
from earmark.api.document import also_as_text
from earmark.api.problems import documented
from earmark.api.requests import Moment
from earmark.api.service import Services
from earmark.api.views import (
    Cursor,
    FailureView,
    Format,
    JobView,
    LedgerEntryView,
    Limit,
    Page,
    ProviderCallView,
    SubmissionView,
    TaskView,
    TranscriptView,
    View,
)
from earmark.domain.calls import metadata_pairs
from earmark.domain.jobs import (
    Accepted,
    AttemptOutcome,
    EventType,
    Job,
    JobFilter,
    Status,
    Tombstone,
)
from earmark.domain.usage import Period
from earmark.exports import MEDIA_TYPES

router = tenant_router("jobs")

MAX_WAIT_SECONDS = 60
MAX_IDS = 100


class PolledJob(JobView):
    transcript: TranscriptView | None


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


class StoryView(View):
    job: JobView
    submissions: list[SubmissionView]
    attempts: list[AttemptView]
    events: list[EventView]
    ledger_entry: LedgerEntryView | None
    provider_calls: list[ProviderCallView]
    tasks: list[TaskView]


class TombstoneView(View):
    """What is left of an erased job."""

    id: str
    created_at: datetime
    erased_at: datetime
    submitted_at: list[datetime]
    attempts: list[AttemptView]
    events: list[EventView]
    ledger_entry: LedgerEntryView | None
    provider_calls: list[ProviderCallView]


@router.get("/jobs")
def list_jobs(
    service: Services,
    tenant: TenantName,
    id: Annotated[
        list[str] | None,
        Query(max_length=MAX_IDS, description="Only these jobs. Takes no other filter."),
    ] = None,
    status: Status | None = None,
    batch: str | None = None,
    external_id: str | None = None,
    profile: Annotated[str | None, Query(description="A name, or a revision's id.")] = None,
    error_code: str | None = None,
    metadata: Annotated[
        list[str] | None, Query(description="`KEY=VALUE` of one of its calls. May be repeated.")
    ] = None,
    created_from: Moment | None = None,
    created_before: Moment | None = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[JobView]:
    """List your jobs, newest first."""
    created = Period(created_from, created_before)
    wanted = metadata_pairs([pair for pair in metadata or () if pair])
    only = JobFilter(status, batch, external_id, profile, error_code, created, wanted)
    found = service.jobs.page(tenant, only, id, cursor, limit + 1)
    return Page[JobView].of([*map(JobView.of, found)], limit)


@router.get("/jobs/{id}", responses=documented(404))
async def get_job(
    id: str,
    service: Services,
    tenant: TenantName,
    wait: Annotated[
        float,
        Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for the job to change."),
    ] = 0,
    transcript: Annotated[bool, Query(description="Include it, once there is one.")] = True,
) -> PolledJob:
    """Get a job's state, with its transcript once it has succeeded."""

    def polled(job: Job | None) -> PolledJob:
        if job is None or job.status is Status.CANCELLED:  # An erased job shows as cancelled.
            job = service.jobs.get(tenant, id)
        wanted = transcript and job.status is Status.SUCCEEDED
        text = service.transcripts.named(tenant, id) if wanted else None
        return PolledJob.of(service.jobs.with_submission(tenant, job), transcript=text)

    job = None
    if wait:
        seen = await run_in_threadpool(service.jobs.get, tenant, id)
        job = await service.watcher.changed(seen, wait)
    return await run_in_threadpool(polled, job)


@router.get(
    "/jobs/{id}/transcript",
    response_model=TranscriptView,
    responses=also_as_text() | documented(404, 409),
)
async def get_transcript(
    id: str, service: Services, tenant: TenantName, format: Format = "json"
) -> Response:
    text = await service.offload(tenant, service.transcripts.export, tenant, id, format)
    return Response(text, media_type=MEDIA_TYPES[format])


@router.get("/jobs/{id}/story", responses=documented(404))
def get_story(id: str, service: Services, tenant: TenantName) -> StoryView | TombstoneView:
    """Get a job's history and its bill: submissions, attempts, events and ledger entry.

    Only this route still answers for an erased job, with its tombstone.
    """
    story = service.jobs.story(tenant, id)
    if isinstance(story, Tombstone):
        return TombstoneView.model_validate(story)
    job = JobView.of(Accepted(story.submissions[-1], story.job))
    submissions = [SubmissionView.of(submission) for submission in story.submissions]
    return StoryView.model_validate(vars(story) | {"job": job, "submissions": submissions})


@router.post("/jobs/{id}/cancel", responses=documented(404, 409))
@for_editors
def cancel_job(id: str, request: Request, service: Services, tenant: TenantName) -> JobView:
    """Stop a queued or running job, for all its submissions. Nothing is billed.

    A job whose text has been streamed cannot be cancelled, but it can be deleted.
    """
    return _changed(request, service.jobs.cancel(tenant, id))


@router.post("/jobs/{id}/replay", status_code=202, responses=documented(404, 409, 413, 415))
@for_editors
async def replay_job(id: str, request: Request, service: Services, tenant: TenantName) -> JobView:
    """Check a failed job's recording again, and queue the job."""
    return _changed(request, await service.offload(tenant, service.jobs.replay, tenant, id))


@router.delete("/jobs/{id}", status_code=204, responses=documented(404))
async def delete_job(id: str, request: Request, service: Services, tenant: TenantName) -> None:
    """Erase a job, even a running one: its text, its calls, and audio that no other job uses.

    Usage and the ledger keep their figures. The same file sent again is a new job.
    """
    await service.offload(tenant, service.eraser.job, tenant, id)
    request.state.job = id


def _changed(request: Request, changed: Accepted) -> JobView:
    request.state.job = changed.job.id
    return JobView.of(changed)
