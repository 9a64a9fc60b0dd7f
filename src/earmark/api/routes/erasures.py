"""Erasing the calls that meet a filter, for good."""

from datetime import datetime

from fastapi import Request, Response
from pydantic import Field

from earmark.api.access import CurrentCaller, TenantName, tenant_router
from earmark.api.calls import CallSelection, CallView
from earmark.api.document import json_schema, request_body
from earmark.api.idempotency import IdempotencyKey, created, idempotent
from earmark.api.problems import documented
from earmark.api.requests import from_body
from earmark.api.service import Services
from earmark.api.views import Cursor, Limit, Page, View
from earmark.domain.users import Author
from earmark.jobs.idempotency import Progress

router = tenant_router("erasures")

ANSWER_WITHIN_SECONDS = 5.0


class ErasureRequest(CallSelection):
    expected: int | None = Field(
        None, ge=0, description="The preview's count. If it has changed, nothing is erased."
    )


class PreviewView(View):
    calls: int
    examples: list[CallView] = Field(description="The newest few.")


class ReceiptView(View):
    """It holds nothing of the calls, and not the values of the filter."""

    id: str
    done: bool
    selected_by: list[str] = Field(description="The names of the filters.")
    calls: int
    calls_left: int
    jobs: int
    recordings: int
    shared: int = Field(description="Calls whose audio stays, because another call has it too.")
    created_at: datetime
    finished_at: datetime | None
    author: Author | None


@router.post("/erasures/preview", openapi_extra=request_body(json=json_schema(CallSelection)))
async def preview_erasure(request: Request, service: Services, tenant: TenantName) -> PreviewView:
    """Count the calls that an erasure would take. This changes nothing."""
    only = (await from_body(CallSelection, request)).filter()
    count, examples = await service.offload(tenant, service.eraser.preview, tenant, only)
    return PreviewView(calls=count, examples=[*map(CallView.of, examples)])


@router.post(
    "/erasures",
    response_model=ReceiptView,
    response_description="It is done",
    responses={202: {"model": ReceiptView, "description": "It goes on in the background"}}
    | documented(409),
    openapi_extra=request_body(json=json_schema(ErasureRequest)),
)
async def erase_calls(
    request: Request,
    service: Services,
    tenant: TenantName,
    caller: CurrentCaller,
    key: IdempotencyKey = None,
) -> Response:
    """Erase the calls that meet the filter. Their files are refused until sent with `readmit`."""

    def erase(progress: Progress) -> tuple[int, ReceiptView]:
        begun = service.eraser.begin(tenant, sent.filter(), sent.expected, progress, caller.actor)
        receipt = service.eraser.advance(tenant, begun, ANSWER_WITHIN_SECONDS)
        return 200 if receipt.done else 202, ReceiptView.model_validate(receipt)

    async with idempotent(service, tenant, key) as respond:
        sent = await from_body(ErasureRequest, request)
        return created(await respond(sent, [], erase), "/v1/erasures")


@router.get("/erasures")
def list_erasures(
    service: Services, tenant: TenantName, cursor: Cursor = None, limit: Limit = 20
) -> Page[ReceiptView]:
    """List the receipts, newest first."""
    return Page[ReceiptView].of(service.eraser.receipts(tenant, cursor, limit + 1), limit)


@router.get("/erasures/{id}", responses=documented(404))
def get_erasure(id: str, service: Services, tenant: TenantName) -> ReceiptView:
    return ReceiptView.model_validate(service.eraser.receipt(tenant, id))
