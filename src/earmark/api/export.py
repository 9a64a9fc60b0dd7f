"""The route that exports calls. It is added to the router of calls, which decides its order."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from earmark.api.access import TenantName
from earmark.api.calls import CallQuery
from earmark.api.problems import documented
from earmark.api.service import Services
from earmark.domain.tables import TOKEN_HEADER, TableFormat, TableName
from earmark.exports.tables import MEDIA_TYPES


class ExportQuery(CallQuery):
    table: TableName = "calls"
    format: TableFormat = "csv"
    since: str | None = Field(
        None,
        max_length=1000,
        description=f"An earlier export's `{TOKEN_HEADER}`. Only changes since then are exported.",
    )
    metadata_column: list[str] = Field(
        [], description="A metadata key to give a column of its own. Repeat it for more keys."
    )


async def export_calls(
    query: Annotated[ExportQuery, Query()], service: Services, tenant: TenantName
) -> StreamingResponse:
    """Export your calls, or their segments, words or rule results, as one file.

    If the export fails halfway, the connection is closed before the body ends.
    """
    export = await service.offload(
        tenant,
        service.exporter.export,
        tenant,
        query.filter(),
        query.table,
        query.format,
        since=query.since,
        metadata_columns=query.metadata_column,
    )

    async def body() -> AsyncIterator[bytes]:
        while (piece := await service.offload(tenant, next, export.pieces, None)) is not None:
            yield piece

    headers = {
        TOKEN_HEADER: export.token,
        "Content-Disposition": f'attachment; filename="{query.table}.{query.format}"',
    }
    return StreamingResponse(body(), headers=headers, media_type=MEDIA_TYPES[query.format])


def add_export_route(router: APIRouter) -> None:
    token = {"description": "Send it as `since` next time.", "schema": {"type": "string"}}
    table = {
        "content": {media_type: {} for media_type in MEDIA_TYPES.values()},
        "headers": {TOKEN_HEADER: token},
    }
    router.add_api_route(
        "/calls/export",
        export_calls,
        response_class=StreamingResponse,
        responses={200: table, **documented(409)},
    )
