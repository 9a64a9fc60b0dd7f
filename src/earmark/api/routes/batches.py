"""Submitting many files at once, and collecting their transcripts."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from earmark.api.access import TenantName, tenant_router
from earmark.api.document import BINARY, form_schema, json_schema, request_body
from earmark.api.idempotency import IdempotencyKey, created, once
from earmark.api.problems import documented
from earmark.api.requests import (
    MAX_BATCH_FILES,
    MAX_BATCH_JSON_BYTES,
    BatchRequest,
    SubmissionFields,
    from_body,
    from_form,
)
from earmark.api.routes.submissions import REFUSALS
from earmark.api.service import Service, Services
from earmark.api.uploads import File, is_multipart, receiving_form
from earmark.api.views import (
    AcceptedBatch,
    BatchItemView,
    BatchView,
    Cursor,
    ErrorView,
    Format,
    Limit,
    Page,
)
from earmark.calls.archive import transcripts_zip
from earmark.domain.errors import LimitReached, Unusable
from earmark.domain.jobs import Accepted, Details
from earmark.domain.options import Profile
from earmark.jobs.submitting import Outcome

router = tenant_router("batches")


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
    """Submit up to 1,000 files, or up to 10,000 recordings by id. Each stands or falls alone."""
    async with once(service, tenant, key) as first:
        if is_multipart(request):
            async with receiving_form(request, service, tenant, MAX_BATCH_FILES) as form:
                fields = from_form(BatchFields, form.fields)
                answer = await first.answer(
                    fields, form.files, lambda: _uploads(service, tenant, fields, form.files)
                )
        else:
            sent = await from_body(BatchRequest, request, MAX_BATCH_JSON_BYTES)
            answer = await first.answer(sent, (), lambda: _references(service, tenant, sent))
    return await service.slowly(tenant, created, answer, "/v1/batches")


@router.get("/batches")
def list_batches(
    service: Services, tenant: TenantName, cursor: Cursor = None, limit: Limit = 20
) -> Page[BatchView]:
    """Your batches, newest first."""
    found = service.store.batches.page(tenant, before=cursor, limit=limit + 1)
    return Page[BatchView].of([BatchView.of(batch) for batch in found], limit, lambda b: b.id)


@router.get("/batches/{id}", responses=documented(404))
def get_batch(id: str, service: Services, tenant: TenantName) -> BatchView:
    return BatchView.of(service.store.batches.get(tenant, id))


@router.get("/batches/{id}/items", responses=documented(404))
def list_batch_items(
    id: str, service: Services, tenant: TenantName, cursor: Cursor = None, limit: Limit = 100
) -> Page[BatchItemView]:
    """The accepted files, in the order in which they were submitted."""
    found = service.store.batches.items(tenant, id, after=cursor, limit=limit + 1)
    items = [BatchItemView.of(accepted) for accepted in found]
    return Page[BatchItemView].of(items, limit, lambda item: item.submission or "")


@router.get(
    "/batches/{id}/transcripts",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/zip": {"schema": BINARY}}}} | documented(404),
)
def download_batch(
    id: str, service: Services, tenant: TenantName, format: Format = "json"
) -> Response:
    """A ZIP of the transcripts so far, with a `manifest.jsonl` that accounts for every item."""
    batch = service.store.batches.get(tenant, id)
    return StreamingResponse(
        transcripts_zip(service.store, tenant, batch.id, format),
        media_type="application/zip",
        headers={"Content-Disposition": f'attachment; filename="{batch.id}.zip"'},
    )


def _uploads(
    service: Service, tenant: str, sent: BatchFields, files: Sequence[File]
) -> tuple[int, AcceptedBatch]:
    def submit(profile: Profile, all_details: list[Details]) -> Iterable[Outcome]:
        for file, details in zip(files, all_details, strict=True):
            try:
                yield file.refusal or service.submitter.submit_upload(
                    tenant, profile, file.upload, details
                )
            except (Unusable, LimitReached) as refusal:
                yield refusal

    return _submit(service, tenant, sent, [sent.details(f.name, None) for f in files], submit)


def _references(service: Service, tenant: str, sent: BatchRequest) -> tuple[int, AcceptedBatch]:
    def submit(profile: Profile, all_details: list[Details]) -> Iterable[Outcome]:
        references = list(zip((item.recording for item in sent.items), all_details, strict=True))
        return service.submitter.submit_references(tenant, profile, references)

    return _submit(service, tenant, sent, [i.details("", None, sent) for i in sent.items], submit)


def _submit(
    service: Service,
    tenant: str,
    sent: SubmissionFields,
    all_details: list[Details],
    submit: Callable[[Profile, list[Details]], Iterable[Outcome]],
) -> tuple[int, AcceptedBatch]:
    store = service.store
    # All that can refuse the whole request comes before the batch is opened.
    service.submitter.require_active(tenant)
    profile = service.profiles.choose(tenant, sent.profile, sent.choices())
    batch = (
        store.batches.get(tenant, sent.batch).id if sent.batch else store.intake.open_batch(tenant)
    )
    outcomes = submit(profile, [replace(details, batch=batch) for details in all_details])
    items = [_item(*pair) for pair in zip(all_details, outcomes, strict=True)]
    if rejected := sum(item.job is None for item in items):
        store.batches.count_rejected(tenant, batch, rejected)
    return 202, AcceptedBatch.of(store.batches.get(tenant, batch), items=items)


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
