"""Reports over many calls."""

from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import Field

from earmark.api.access import TenantName, tenant_router
from earmark.api.calls import CallQuery
from earmark.api.requests import Id
from earmark.api.service import Services
from earmark.api.views import View
from earmark.domain.reports import MAX_ROWS, FigureTitle, RuleCounts
from earmark.exports.reports import report_csv

router = tenant_router("reports")


class ReportQuery(CallQuery):
    by: Id | None = Field(
        None,
        description="`day`, `week` or a metadata key. Write `metadata.day` for a key that is "
        "called day. Without it there is only the total.",
    )
    timezone: Id = Field("UTC", description="Where days and weeks begin, such as `Europe/Paris`.")
    format: Literal["json", "csv"] = "json"


class ReportRowView(View):
    group: str | None = Field(description="Null for the calls without the key, and in the total.")
    calls: int
    unevaluated: int = Field(description="Transcribed, with figures or a rule still to come.")
    untranscribed: int = Field(description="Queued, running, failed or cancelled.")
    figures: dict[str, float | None] = Field(description="Means of the values that are known.")
    rules: dict[str, RuleCounts]
    filter: str = Field(description="The query string that lists these calls at `/v1/calls`.")


class CallReportView(View):
    by: str | None
    timezone: str
    rows: list[ReportRowView]
    total: ReportRowView = Field(description="All the calls, even if some groups have no row.")
    truncated: bool = Field(
        description=f"Only the {MAX_ROWS:,} largest groups, or latest periods, have a row."
    )
    figures: list[FigureTitle]
    rules: list[str]
    notice: str | None = Field(description="Set if no call has the key.")


class ReportKeys(View):
    keys: list[str]


@router.get(
    "/reports",
    response_model=CallReportView,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
)
async def get_report(
    query: Annotated[ReportQuery, Query()], service: Services, tenant: TenantName
) -> Response:
    """Get the figures and each rule's rate, for the calls that meet every filter, in groups."""

    def answer() -> Response:
        report = service.reports.report(tenant, query.filter(), query.by, query.timezone)
        if query.format == "csv":
            headers = {"Content-Disposition": 'attachment; filename="report.csv"'}
            return Response(b"".join(report_csv(report)), headers=headers, media_type="text/csv")
        # Written here, since a thousand rows would hold up the event loop.
        text = CallReportView.model_validate(report).model_dump_json()
        return Response(text, media_type="application/json")

    return await service.offload(tenant, answer)


@router.get("/reports/keys")
async def list_report_keys(service: Services, tenant: TenantName) -> ReportKeys:
    """List the metadata keys of recent calls that a report can be made by."""
    return ReportKeys(keys=await service.offload(tenant, service.reports.keys, tenant))
