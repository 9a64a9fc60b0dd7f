"""Reading the access log, and setting how long it is kept."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Literal

from fastapi import Query, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from earmark.api.access import CurrentCaller, TenantName, admin_router
from earmark.api.problems import documented
from earmark.api.requests import Moment, Versioned
from earmark.api.service import Services
from earmark.api.views import Cursor, Limit, Page, View
from earmark.domain.access_log import MIN_DAYS, Action, EntryFilter
from earmark.domain.tenants import MAX_DAYS
from earmark.domain.users import Author

router = admin_router("access log")


class EntryView(View):
    id: str
    at: datetime
    actor: Author
    action: Action
    call: str | None
    job: str | None
    target: str | None = Field(description="What else it concerns, such as a user or a rule.")
    details: dict[str, str | int | bool | None] = Field(description="Ids, codes and counts.")


class LogSettingsView(View):
    days: int | None = Field(description="How long entries are kept. Null is for ever.")
    version: int


class LogSettingsRequest(Versioned):
    days: int | None = Field(ge=MIN_DAYS, le=MAX_DAYS, description="Null is for ever.")


@router.get(
    "/access-log",
    response_model=Page[EntryView],
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
)
async def get_access_log(
    service: Services,
    tenant: TenantName,
    actor: Annotated[
        str, Query(max_length=320, description="The id of a user or key, or an email address.")
    ] = "",
    call: Annotated[
        str, Query(max_length=255, description="The id of a call or job, even an erased one.")
    ] = "",
    action: Action | None = None,
    start: Annotated[Moment | None, Query(alias="from")] = None,
    before: Moment | None = None,
    format: Annotated[
        Literal["json", "csv"], Query(description="CSV has every entry, and no pages.")
    ] = "json",
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[EntryView] | Response:
    """List who signed in, read, played, searched, exported or changed something, newest first."""
    only = EntryFilter(actor.strip(), call.strip(), action, start, before)
    if format == "json":
        found = await service.offload(
            tenant, service.access_log.page, tenant, only, cursor, limit + 1
        )
        return Page[EntryView].of(found, limit)
    pieces = service.access_log.csv(tenant, only)

    async def body() -> AsyncIterator[bytes]:
        while (piece := await service.offload(tenant, next, pieces, None)) is not None:
            yield piece

    headers = {"Content-Disposition": 'attachment; filename="access-log.csv"'}
    return StreamingResponse(body(), headers=headers, media_type="text/csv")


@router.get("/access-log/settings")
def get_access_log_settings(service: Services, tenant: TenantName) -> LogSettingsView:
    return LogSettingsView.model_validate(service.access_log.settings(tenant))


@router.put("/access-log/settings", responses=documented(409))
def set_access_log_settings(
    sent: LogSettingsRequest, service: Services, tenant: TenantName, caller: CurrentCaller
) -> LogSettingsView:
    """Set how long entries are kept. Older ones are then deleted in the background, for good."""
    saved = service.access_log.keep_for(tenant, caller.actor, sent.days, sent.version)
    return LogSettingsView.model_validate(saved)
