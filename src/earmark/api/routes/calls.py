"""Listing, correcting and deleting calls."""

from typing import Annotated, Literal, cast

from fastapi import Query, Request
from pydantic import Field, field_validator

from earmark.api.access import TenantName, for_editors, tenant_router
from earmark.api.calls import CallQuery, CallView
from earmark.api.document import json_schema, request_body
from earmark.api.export import add_export_route
from earmark.api.problems import documented
from earmark.api.requests import Id, Metadata, Moment, Sent, from_body
from earmark.api.service import Services
from earmark.api.views import View
from earmark.domain.calls import CallChanges

router = tenant_router("calls")
add_export_route(router)  # First, or `/calls/{id}` would take "export" for an id.


class ListQuery(CallQuery):
    sort: Literal["newest", "oldest"] = Field("newest", description="By `recorded_at`.")
    cursor: str | None = Field(None, max_length=200, description="A page's `next_cursor`.")
    limit: int = Field(50, ge=1, le=1000)


class CallList(View):
    calls: list[CallView]
    next_cursor: str | None = Field(description="Null on the last page.")


class CallPatch(Sent):
    """What is left out stays as it is."""

    name: str | None = None
    external_id: Id | None = Field(None, description="Null removes it.")
    recorded_at: Moment | None = Field(None, description="UTC unless it says otherwise.")
    metadata: Metadata | None = Field(
        None, description="Merged by key. A null value removes its key, and null itself every key."
    )

    @field_validator("name", "recorded_at")
    @classmethod
    def _required(cls, value: object) -> object:
        if value is None:
            raise ValueError("every call has one, so it cannot be null")
        return value


@router.get("/calls")
async def list_calls(
    query: Annotated[ListQuery, Query()], service: Services, tenant: TenantName
) -> CallList:
    """List your calls by their date. A call must meet every filter that is given."""

    def read() -> CallList:
        page = service.calls.page(
            tenant,
            query.filter(),
            oldest_first=query.sort == "oldest",
            cursor=query.cursor,
            limit=query.limit,
        )
        return CallList(calls=[*map(CallView.of, page.calls)], next_cursor=page.next_cursor)

    return await service.offload(tenant, read)


@router.get("/calls/{id}", responses=documented(404))
def get_call(id: str, service: Services, tenant: TenantName) -> CallView:
    return CallView.of(service.calls.get(tenant, id))


@router.patch(
    "/calls/{id}",
    responses=documented(404),
    openapi_extra=request_body(json=json_schema(CallPatch)),
)
@for_editors
async def change_call(id: str, request: Request, service: Services, tenant: TenantName) -> CallView:
    """Correct a call's name, date, external id or metadata. This makes no job and no charge."""
    sent = await from_body(CallPatch, request)
    changes = cast(CallChanges, sent.model_dump(exclude_unset=True))
    return CallView.of(await service.offload(tenant, service.calls.change, tenant, id, changes))


@router.delete("/calls/{id}", status_code=204, responses=documented(404))
async def delete_call(id: str, request: Request, service: Services, tenant: TenantName) -> None:
    """Erase one call. Its transcript and audio go too, unless another call has them.

    Feeds skip its file from now on. A plain upload of it is a new call.
    """
    request.state.call = await service.offload(tenant, service.eraser.call, tenant, id)
