"""Submitting many files at once, and collecting their transcripts."""

import math
from datetime import datetime
from functools import partial
from typing import Literal, Self

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from earmark.api.access import TenantName, tenant_router
from earmark.api.document import BINARY, form_schema, json_schema, request_body
from earmark.api.idempotency import IdempotencyKey, created, idempotent
from earmark.api.problems import documented
from earmark.api.requests import BatchRequest, SubmissionFields, receiving
from earmark.api.routes.submissions import REFUSALS
from earmark.api.service import Service, Services
from earmark.api.uploads import File
from earmark.api.views import Cursor, ErrorView, Format, Limit, Page, View
from earmark.domain.errors import LimitReached
from earmark.domain.jobs import Accepted, Batch, Details, Status
from earmark.jobs.idempotency import Progress
from earmark.jobs.submitting import BatchEntry, Outcome

router = tenant_router("batches")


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
    retry_after: int | None = Field(None, description="Seconds to wait, if a retry can succeed.")

    @classmethod
    def of(cls, accepted: Accepted) -> Self:
        job, submission = accepted.job, accepted.submission
        ids = {"job": job.id, "submission": submission.id, "duplicate": submission.duplicate}
        state = {"status": job.status, "error": job.error}
        return cls.model_validate(vars(submission.details) | ids | state)


class AcceptedBatch(BatchView):
    items: list[BatchItemView] = Field(description="One for each that was sent, in that order.")


class BatchFields(SubmissionFields):
    """Options and details hold for every file."""


@router.post(
    "/batches",
    status_code=202,
    response_model=AcceptedBatch,
    responses=REFUSALS,
    openapi_extra=request_body(
        form=form_schema(BatchFields, {"type": "array", "items": BINARY, "minItems": 1}),
        json=json_schema(BatchRequest),
    ),
)
async def submit_batch(
    request: Request, service: Services, tenant: TenantName, key: IdempotencyKey = None
) -> Response:
    """Submit up to 1,000 files, or up to 10,000 recordings by id. A refused one stops no other."""
    async with (
        idempotent(service, tenant, key) as respond,
        receiving(request, service, tenant, BatchFields, BatchRequest) as (sent, files),
    ):
        response = await respond(sent, files, partial(_submit, service, tenant, sent, files))
    return await service.offload(tenant, created, response, "/v1/batches")


@router.get("/batches")
def list_batches(
    service: Services, tenant: TenantName, cursor: Cursor = None, limit: Limit = 20
) -> Page[BatchView]:
    """List your batches, newest first."""
    found = service.jobs.batches(tenant, before=cursor, limit=limit + 1)
    return Page[BatchView].of([BatchView.of(batch) for batch in found], limit)


@router.get("/batches/{id}", responses=documented(404))
def get_batch(id: str, service: Services, tenant: TenantName) -> BatchView:
    return BatchView.of(service.jobs.batch(tenant, id))


@router.get("/batches/{id}/items", responses=documented(404))
def list_batch_items(
    id: str, service: Services, tenant: TenantName, cursor: Cursor = None, limit: Limit = 100
) -> Page[BatchItemView]:
    """List the accepted files, in the order in which they were submitted."""
    found = service.jobs.batch_items(tenant, id, after=cursor, limit=limit + 1)
    return Page[BatchItemView].of([*map(BatchItemView.of, found)], limit, "submission")


@router.get(
    "/batches/{id}/transcripts",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/zip": {"schema": BINARY}}}} | documented(404),
)
def download_batch(
    id: str, service: Services, tenant: TenantName, format: Format = "json"
) -> Response:
    """Download a ZIP of the finished transcripts, with a `manifest.jsonl` of every item."""
    batch = service.jobs.batch(tenant, id)
    return StreamingResponse(
        service.transcripts.zip_of_batch(tenant, batch.id, format),
        media_type="application/zip",
        headers={"Content-Disposition": f'attachment; filename="{batch.id}.zip"'},
    )


def _submit(
    service: Service, tenant: str, sent: SubmissionFields, files: list[File], progress: Progress
) -> tuple[int, AcceptedBatch]:
    items: list[BatchEntry] = [(f.refusal or f.upload, sent.details(f.name, None)) for f in files]
    if isinstance(sent, BatchRequest):
        items = [(item.recording, item.details("", None, sent)) for item in sent.items]
    profile = service.profiles.choose(tenant, sent.profile, sent.choices())
    batch, outcomes = service.submitter.submit_batch(tenant, profile, sent.batch, items, progress)
    views = [_item(details, outcome) for (_, details), outcome in zip(items, outcomes, strict=True)]
    return 202, AcceptedBatch.of(batch, items=views)


def _item(details: Details, outcome: Outcome) -> BatchItemView:
    if isinstance(outcome, Accepted):
        return BatchItemView.of(outcome)
    wait = outcome.retry_after if isinstance(outcome, LimitReached) else None
    return BatchItemView(
        name=details.name,
        external_id=details.external_id,
        status="rejected",
        error=ErrorView.model_validate(outcome),
        retry_after=None if wait is None else math.ceil(wait),
    )
