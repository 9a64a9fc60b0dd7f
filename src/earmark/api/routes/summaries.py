"""Reading the summary of a call."""

from earmark.api.access import TenantName, tenant_router
from earmark.api.problems import documented
from earmark.api.service import Services
from earmark.api.summaries import SummaryView

router = tenant_router("insights")


@router.get("/jobs/{id}/summary", responses=documented(404, 409))
async def get_summary(id: str, service: Services, tenant: TenantName) -> SummaryView:
    """Get the reason for a call, its outcome and what was promised, each with its line.

    If the operator has set a chat server, the first request waits for it to write the summary.
    Without one, or if it fails, the summary is extracted from the transcript. Nothing is billed.
    """

    def summarize() -> SummaryView:
        transcript = service.transcripts.named(tenant, id)
        return SummaryView.model_validate(service.summaries.best(tenant, transcript))

    # Use a separate thread pool, so that a slow chat server holds up no upload or search.
    return await service.offload(f"{tenant}/summary", summarize)
