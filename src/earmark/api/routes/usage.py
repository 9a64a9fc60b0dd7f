"""What a tenant has used, and the ledger behind it."""

from collections.abc import AsyncIterator, Iterator
from datetime import date, datetime
from typing import Annotated, Literal

from fastapi import Depends, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import Field, computed_field

from earmark.api.access import TenantName, tenant_router
from earmark.api.requests import Moment
from earmark.api.service import Service, Services
from earmark.api.views import Cursor, LedgerEntryView, Limit, Money, Page, ProviderCallView, View
from earmark.billing.lines import to_csv
from earmark.billing.periods import choose_period
from earmark.billing.report import LATEST_CALLS
from earmark.domain.usage import (
    AcceptedUsage,
    BillableUsage,
    CompletedUsage,
    Period,
    StoppedStreams,
)

router = tenant_router("usage")


class UsageView(View):
    accepted: AcceptedUsage
    completed: CompletedUsage
    billable: BillableUsage
    amount: Money | None = Field(description="The sum of the ledger's amounts, if it has any.")


class DayUsageView(UsageView):
    day: date


class ProfileUsageView(UsageView):
    profile: str
    profile_name: str | None


class QuotaView(View):
    limit_seconds: float | None
    used_seconds: float
    reserved_seconds: float = Field(description="The estimates of queued and running jobs.")
    left_seconds: float | None
    resets_at: datetime


class StorageView(View):
    limit_bytes: int | None
    used_bytes: int = Field(description="Stored recordings, each content once.")
    reserved_bytes: int = Field(description="Direct uploads that are not completed.")
    left_bytes: int | None


class UnbilledCallsView(View):
    calls: int
    uncertain: int
    sent_seconds: float
    latest: list[ProviderCallView] = Field(description=f"At most {LATEST_CALLS}, newest first.")


class ReportView(UsageView):
    tenant: str
    period: Period
    profiles: list[ProfileUsageView]
    days: list[DayUsageView] = Field(description="UTC days that have any usage, in order.")
    stopped_streams: StoppedStreams = Field(description="A part of `billable`.")
    quota: QuotaView = Field(description="This month's, whatever the period and the profile.")
    storage: StorageView = Field(description="As of now.")
    unbilled_calls: UnbilledCallsView = Field(description="Provider calls with no transcript.")


class LedgerLineView(LedgerEntryView):
    submissions: int = Field(description="How often the file was submitted. It is billed once.")
    name: str | None = Field(description="The first submission's, as is `external_id`.")
    external_id: str | None

    @computed_field(description="Where the job's submissions and attempts are.")
    def story(self) -> str:
        return f"/v1/jobs/{self.job}/story"


async def _period(
    period: Annotated[
        str | None,
        Query(max_length=20, description="A UTC year, month or day: 2026-03. Default: all time."),
    ] = None,
    start: Annotated[Moment | None, Query(description="Instead of `period`.")] = None,
    end: Annotated[Moment | None, Query(description="This moment is left out.")] = None,
) -> Period:
    return choose_period(period, start, end)


Within = Annotated[Period, Depends(_period)]
OnlyProfile = Annotated[str | None, Query(description="A name, or a revision's id.")]


@router.get("/usage")
async def get_usage(
    service: Services, tenant: TenantName, period: Within, profile: OnlyProfile = None
) -> ReportView:
    """Get the accepted, completed and billable usage: in total, by profile and by day."""
    found = await service.offload(tenant, service.billing.report, tenant, period, profile)
    return ReportView.model_validate(found)


@router.get(
    "/usage/ledger",
    response_model=Page[LedgerLineView],
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
)
async def get_ledger(
    service: Services,
    tenant: TenantName,
    period: Within,
    profile: OnlyProfile = None,
    format: Annotated[
        Literal["json", "csv"], Query(description="CSV has every line, and no pages.")
    ] = "json",
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Page[LedgerLineView] | Response:
    """List the charges, oldest first."""
    if format == "csv":
        headers = {"Content-Disposition": 'attachment; filename="ledger.csv"'}
        pages = await service.offload(tenant, service.billing.ledger, tenant, period, profile)
        rows = _offloaded(service, tenant, to_csv(pages))
        return StreamingResponse(rows, headers=headers, media_type="text/csv")
    lines = await service.offload(
        tenant, service.billing.ledger_page, tenant, period, profile, cursor, limit + 1
    )
    return Page[LedgerLineView].of(lines, limit, "usage_event")


async def _offloaded(service: Service, tenant: str, texts: Iterator[str]) -> AsyncIterator[str]:
    while text := await service.offload(tenant, lambda: next(texts, "")):
        yield text
