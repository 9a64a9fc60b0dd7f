"""The files that a batch did not take."""

from datetime import datetime

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from earmark.api.access import TenantName, for_editors, tenant_router
from earmark.api.document import json_schema, request_body
from earmark.api.idempotency import IdempotencyKey, idempotent
from earmark.api.problems import documented
from earmark.api.requests import MAX_BATCH_JSON_BYTES, Id, Metadata, Moment, Sent, from_body
from earmark.api.routes.batches import BatchView
from earmark.api.service import Services
from earmark.api.uploads import MAX_BATCH_FILES
from earmark.api.views import Cursor, Limit, Page, View
from earmark.domain.calls import MAX_NAME_CHARACTERS
from earmark.domain.errors import EarmarkError
from earmark.domain.jobs import Details
from earmark.jobs.idempotency import Progress

router = tenant_router("batches")


class RefusedFile(Sent):
    """Its details let an erasure find it."""

    name: str = Field(max_length=MAX_NAME_CHARACTERS)
    code: str = Field(pattern="^[a-z_]{1,64}$")
    message: str = Field(min_length=1, max_length=2000)
    external_id: Id | None = None
    metadata: Metadata | None = None
    recorded_at: Moment | None = None

    def refusal(self) -> tuple[Details, EarmarkError]:
        details = Details(self.name, None, self.external_id, self.metadata or {}, self.recorded_at)
        return details, EarmarkError(self.message, code=self.code)


class RefusedFiles(Sent):
    items: list[RefusedFile] = Field(max_length=MAX_BATCH_FILES, fail_fast=True)


class RefusalView(View):
    id: str
    name: str | None = Field(description="Null for an erased file.")
    external_id: str | None
    code: str
    message: str
    created_at: datetime
    accepted_later: bool = Field(description="The batch has since taken a file of this name.")


@router.get("/batches/{id}/refusals", responses=documented(404))
def list_refusals(
    id: str, service: Services, tenant: TenantName, cursor: Cursor = None, limit: Limit = 100
) -> Page[RefusalView]:
    """List the files that were refused, with the reasons, in the order in which they came."""
    found = service.jobs.refusals(tenant, id, after=cursor, limit=limit + 1)
    return Page[RefusalView].of(found, limit)


@router.post(
    "/batches/{id}/refusals",
    response_model=BatchView,
    responses=documented(404, 409),
    openapi_extra=request_body(json=json_schema(RefusedFiles)),
)
@for_editors
async def add_refusals(
    id: str, request: Request, service: Services, tenant: TenantName, key: IdempotencyKey = None
) -> Response:
    """Record files that a client or another route refused. `POST /v1/batches` does so itself."""

    def add(progress: Progress) -> tuple[int, BatchView]:
        refused = [item.refusal() for item in sent.items]
        return 200, BatchView.of(service.submitter.refuse(tenant, id, refused, progress))

    async with idempotent(service, tenant, key) as respond:
        sent = await from_body(RefusedFiles, request, MAX_BATCH_JSON_BYTES)
        answer = await respond(sent, [], add)
    return JSONResponse(answer.body, answer.status)
