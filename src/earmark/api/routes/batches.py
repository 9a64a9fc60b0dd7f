"""Submitting many files at once, and collecting their transcripts."""

import math
from dataclasses import replace
from datetime import datetime
from functools import partial
from operator import not_
from typing import Annotated, Literal, Self

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BeforeValidator, Field

from earmark.api.access import TenantName, for_editors, tenant_router
from earmark.api.document import BINARY, form_schema, json_schema, request_body
from earmark.api.idempotency import IdempotencyKey, created, idempotent
from earmark.api.problems import documented, naming_fields
from earmark.api.requests import (
    BatchRequest,
    FileFields,
    SubmissionFields,
    as_list,
    parts_of,
    receiving,
)
from earmark.api.routes.submissions import REFUSALS
from earmark.api.service import Service, Services
from earmark.api.uploads import File
from earmark.api.views import Cursor, ErrorView, Format, Limit, Page, View
from earmark.domain.errors import LimitReached
from earmark.domain.jobs import Accepted, Batch, Status
from earmark.jobs.idempotency import Progress
from earmark.jobs.submitting import Outcome
from earmark.jobs.unpacking import Call, Part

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
    call: str | None = Field(None, exclude_if=not_, description="Left out for a refused file.")
    duplicate: bool = False
    error: ErrorView | None
    retry_after: int | None = Field(None, description="Seconds to wait, if a retry can succeed.")

    @classmethod
    def of(cls, accepted: Accepted) -> Self:
        job, submission = accepted.job, accepted.submission
        ids = {"job": job.id, "submission": submission.id, "duplicate": submission.duplicate}
        state = {"status": job.status, "error": job.error, "call": submission.call}
        return cls.model_validate(vars(submission.details) | ids | state)


class AcceptedItem(BatchItemView):
    """Its lists are left out when they are empty."""

    files: list[str] = Field(
        [], exclude_if=not_, description="The names of the legs, if there are several."
    )
    missing_legs: list[str] = Field(
        [], exclude_if=not_, description="Those of `legs` for which no file came."
    )
    corrected_jobs: list[str] = Field(
        [], exclude_if=not_, description="Other jobs of this audio that hold corrections."
    )


class AcceptedBatch(BatchView):
    items: list[AcceptedItem] = Field(description="One for each call that was sent, in that order.")
    passed_over: int = Field(description="Files that are no calls, such as notes in an archive.")
    notes: list[str] = Field(description="What was assumed, such as the zone of a call list.")


class BatchFields(FileFields, SubmissionFields):
    """Options and details hold for every file."""

    only: Annotated[list[int], BeforeValidator(as_list)] | None = Field(
        None, description="Submit only the calls at these places, from 0, in an earlier answer."
    )


@router.post(
    "/batches",
    status_code=202,
    response_model=AcceptedBatch,
    responses=REFUSALS,
    openapi_extra=request_body(
        form=form_schema(BatchFields, {"type": "array", "items": BINARY, "minItems": 1}),
        json=json_schema(BatchRequest),
        raw=BINARY,
    ),
)
@for_editors
async def submit_batch(
    request: Request, service: Services, tenant: TenantName, key: IdempotencyKey = None
) -> Response:
    """Submit up to 1,000 files, or up to 10,000 recordings by id. A refused one stops no other.

    A ZIP or tar file is taken as a folder, with the call list in it. A body that is the file itself
    takes the form's fields in the query, with the file's `name`.
    """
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
    profile = service.profiles.choose(tenant, sent.profile, sent.choices())
    if isinstance(sent, BatchRequest):
        details = [(item.recording, item.details("", None, sent)) for item in sent.items]
        parts = [Part(each.name, recording, each) for recording, each in details]
        reading = FileFields(raw_format=sent.raw_format, legs=sent.legs).reading()
    elif isinstance(sent, BatchFields):
        parts, reading = (
            parts_of(files, sent.details("", None)),
            replace(sent.reading(), only=sent.only),
        )
    batch, found, outcomes = service.unpacker.submit_batch(
        tenant, profile, sent.batch, parts, reading, progress
    )
    items = [_item(call, outcome) for call, outcome in zip(found.calls, outcomes, strict=True)]
    notes = [*map(naming_fields, found.notes)]
    return 202, AcceptedBatch.of(batch, items=items, passed_over=found.passed_over, notes=notes)


def _item(call: Call, outcome: Outcome) -> AcceptedItem:
    if isinstance(outcome, Accepted):
        item = AcceptedItem.of(outcome)
        item.corrected_jobs = [*outcome.corrected_jobs]
    else:
        wait = outcome.retry_after if isinstance(outcome, LimitReached) else None
        item = AcceptedItem(
            name=call.details.name,
            external_id=call.details.external_id,
            status="rejected",
            error=ErrorView(code=outcome.code, message=naming_fields(outcome.message)),
            retry_after=None if wait is None else math.ceil(wait),
        )
    item.files = [part.name for part in call.parts] if len(call.parts) > 1 else []
    item.missing_legs = [*call.missing]
    return item
