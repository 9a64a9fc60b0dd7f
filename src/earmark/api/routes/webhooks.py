"""Webhook endpoints and their delivery logs."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AnyUrl, Field, UrlConstraints

from earmark.api.access import TenantName, admin_router, for_read_keys
from earmark.api.problems import documented
from earmark.api.requests import Sent
from earmark.api.service import Services
from earmark.api.views import Cursor, Limit, Page, View
from earmark.domain.errors import InvalidRequest
from earmark.domain.jobs import EventType
from earmark.domain.webhooks import EVENT_TYPES, DeliveryStatus, TryOutcome

router = admin_router("webhooks")

Url = Annotated[AnyUrl, UrlConstraints(max_length=2000, allowed_schemes=["https", "http"])]
Subscribed = Literal["job.succeeded", "job.failed", "job.cancelled", "rule.matched"]


class WebhookRequest(Sent):
    url: Url
    event_types: list[Subscribed] | None = Field(
        None, min_length=1, max_length=100, description="Default: all but `rule.matched`."
    )


class WebhookView(View):
    id: str
    url: str
    event_types: list[EventType]
    created_at: datetime


class CreatedWebhook(WebhookView):
    secret: str = Field(description="It verifies the signatures, and is shown only this once.")


class TryView(View):
    started_at: datetime
    seconds: float
    outcome: TryOutcome
    http_status: int | None


class DeliveryView(View):
    id: str
    event: str = Field(description="Sent as the header `webhook-id`.")
    event_type: EventType
    job: str
    status: DeliveryStatus
    next_try_at: datetime | None
    tries: list[TryView] = Field(description="The latest 20, oldest first.")
    created_at: datetime


@router.post("/webhooks", status_code=201, responses=documented(409))
def create_webhook(wanted: WebhookRequest, service: Services, tenant: TenantName) -> CreatedWebhook:
    """Register a URL for all future events, which are signed as in Standard Webhooks."""
    url = wanted.url
    if url.username or url.password:
        raise InvalidRequest("A webhook's URL holds no user name or password: check its signature.")
    event_types = wanted.event_types or EVENT_TYPES
    webhook, secret = service.webhooks.create(tenant, str(url), url.host or "", event_types)
    return CreatedWebhook(**vars(webhook), secret=secret)


@router.get("/webhooks")
@for_read_keys
def list_webhooks(service: Services, tenant: TenantName) -> Page[WebhookView]:
    return Page[WebhookView].of(service.webhooks.all(tenant))


@router.get("/webhooks/{id}", responses=documented(404))
@for_read_keys
def get_webhook(id: str, service: Services, tenant: TenantName) -> WebhookView:
    return WebhookView.model_validate(service.webhooks.get(tenant, id))


@router.delete("/webhooks/{id}", status_code=204, responses=documented(404))
async def delete_webhook(id: str, service: Services, tenant: TenantName) -> None:
    """Delete an endpoint, with its log and all that was still to be sent to it."""
    await service.offload(tenant, service.webhooks.delete, tenant, id)


@router.get("/webhooks/{id}/deliveries", responses=documented(404))
@for_read_keys
def list_deliveries(
    id: str,
    service: Services,
    tenant: TenantName,
    status: DeliveryStatus | None = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[DeliveryView]:
    """List the endpoint's deliveries, newest first."""
    found = service.webhooks.deliveries(tenant, id, status, before=cursor, limit=limit + 1)
    return Page[DeliveryView].of(found, limit)


@router.post(
    "/webhooks/{id}/deliveries/{delivery}/redeliver", status_code=202, responses=documented(404)
)
def redeliver(id: str, delivery: str, service: Services, tenant: TenantName) -> DeliveryView:
    """Send a delivery again now, with the same `webhook-id` and a new series of tries."""
    return DeliveryView.model_validate(service.webhooks.redeliver(tenant, id, delivery))
