"""Reading one call's insights."""

from typing import Annotated

from fastapi import Query

from earmark.api.access import TenantName, tenant_router
from earmark.api.insights import InsightsView
from earmark.api.problems import documented
from earmark.api.requests import Id
from earmark.api.service import Services

router = tenant_router("insights")


@router.get("/jobs/{id}/insights", responses=documented(404, 409))
async def get_insights(
    id: str,
    service: Services,
    tenant: TenantName,
    call: Annotated[
        Id | None, Query(description="The call whose metadata applies. Default: the job's newest.")
    ] = None,
) -> InsightsView:
    """Get a call's figures, the result of each rule with its evidence, and its summary.

    They are computed from the transcript as it is now, so they wait for no background task and no
    chat server. The summary is the written one only if that has been made already.
    """
    return await service.offload(
        tenant, lambda: InsightsView.of(service.insights.of(tenant, id, call))
    )
