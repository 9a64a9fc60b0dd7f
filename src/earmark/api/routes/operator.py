"""The operator's routes: tenants, their keys and the queue, but no speech or file names."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self, cast

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import Field

from earmark.api.access import CurrentCaller, operator_key, router_for
from earmark.api.metrics import Metrics
from earmark.api.problems import documented
from earmark.api.requests import Id, Moment, Sent, Versioned
from earmark.api.routes.usage import OnlyProfile, ReportView, Within
from earmark.api.service import Services
from earmark.api.users import SentLimit, UserLink
from earmark.api.views import Cursor, Limit, Page, View
from earmark.domain.limits import AccessLimit
from earmark.domain.overview import BrokerStatus, DeadLetter, DeadLetterFilter, Snapshot
from earmark.domain.tenants import (
    MAX_DAYS,
    MAX_LABEL_CHARACTERS,
    MAX_LIMIT,
    MAX_STORED_BYTES,
    MAX_WEIGHT,
    MIN_WEIGHT,
    NAME_PATTERN,
    Key,
    Role,
    Tenant,
    TenantChanges,
)
from earmark.domain.usage import Period, Quota, StorageQuota
from earmark.domain.users import MAX_EMAIL_CHARACTERS
from earmark.jobs.replay import Replayed

router = router_for(operator_key, "operator", prefix="")

_TENANTS = "/v1/operator/tenants"
# A replay reads the job's recording again, and the request waits for that.
MAX_REPLAYS = 100

Cap = Annotated[int, Field(ge=0, le=MAX_LIMIT, strict=True)] | None


class TenantFields(Sent):
    """A field that is left out stays as it is. Null lifts a limit."""

    weight: float = Field(1, ge=MIN_WEIGHT, le=MAX_WEIGHT)
    max_running: Cap = None
    max_queued: Cap = None
    monthly_minutes: Cap = None
    requests_per_minute: Cap = None
    audio_days: int | None = Field(
        None, ge=0, le=MAX_DAYS, strict=True, description="Delete audio this long after its jobs."
    )
    text_days: int | None = Field(
        None, ge=1, le=MAX_DAYS, strict=True, description="Erase a job this long after it ended."
    )
    max_stored_bytes: int | None = Field(None, ge=0, le=MAX_STORED_BYTES, strict=True)
    model_prices: dict[str, str] | None = Field(
        None,
        description="Each model's price per minute. With any, a model that has none is refused.",
        examples=[{"small": "0.006", "turbo": "0.02"}],
    )
    suspended: bool = False

    def changes(self) -> TenantChanges:
        others = {"name", "version", "first_key"}
        return cast(TenantChanges, self.model_dump(exclude_unset=True, exclude=others))


class TenantRequest(TenantFields, Versioned):
    pass


class NewTenant(TenantFields):
    name: str = Field(pattern=f"^{NAME_PATTERN}$")
    first_key: bool = Field(True, description="False creates no key, if a link is to follow.")


class NewKey(Sent):
    role: Literal["read", "edit", "write"] = "write"
    label: str = Field("", max_length=MAX_LABEL_CHARACTERS)
    limit: SentLimit = None


class NewLink(Sent):
    email: str | None = Field(
        None,
        max_length=MAX_EMAIL_CHARACTERS,
        description="Invite this person as an administrator. Default: a link for a new write key.",
    )


class ReplayRequest(Sent):
    """With no filter, every tenant's failed jobs match."""

    tenant: Id | None = None
    job: Id | None = None
    error_code: Id | None = None
    cursor: Id | None = Field(None, description="The `next_cursor` of the answer before.")


@dataclass(frozen=True)
class TenantView(Tenant):
    quota: Quota
    storage: StorageQuota

    @classmethod
    def of(cls, tenant: Tenant, quota: Quota, storage: StorageQuota) -> Self:
        return cls(**vars(tenant), quota=quota, storage=storage)


class CreatedTenant(View):
    tenant: str
    api_key: str | None = Field(description="Shown only this once. Null if `first_key` is false.")


class CreatedKey(View):
    key: Key
    api_key: str = Field(description="Shown only this once.")


@router.get(_TENANTS)
def list_tenants(service: Services) -> Page[TenantView]:
    return Page[TenantView].of([TenantView.of(*each) for each in service.tenants.with_quotas()])


@router.post(_TENANTS, status_code=201, responses=documented(409))
def create_tenant(new: NewTenant, service: Services) -> CreatedTenant:
    """Create a tenant and its first key."""
    if not new.first_key:
        service.tenants.create_without_key(new.name, new.changes())
        return CreatedTenant(tenant=new.name, api_key=None)
    return CreatedTenant(tenant=new.name, api_key=service.tenants.create(new.name, new.changes()))


@router.get(_TENANTS + "/{name}", responses=documented(404))
def get_tenant(name: str, service: Services) -> TenantView:
    return TenantView.of(*service.tenants.with_quotas(name)[0])


@router.patch(_TENANTS + "/{name}", responses=documented(404, 409))
def update_tenant(name: str, fields: TenantRequest, service: Services) -> TenantView:
    """Change a tenant's limits, prices or retention, or suspend or resume it."""
    return TenantView.of(*service.tenants.update(name, fields.changes(), fields.version))


@router.post(_TENANTS + "/{name}/links", status_code=201, responses=documented(404, 409))
def create_first_link(name: str, new: NewLink, service: Services) -> UserLink:
    """Create a one-time link with which someone can sign in and administer the tenant."""
    link, expires_at = service.tenants.first_link(name, new.email)
    return UserLink(link=link, expires_at=expires_at)


@router.get(_TENANTS + "/{name}/usage", responses=documented(404))
def get_tenant_usage(
    name: str, service: Services, period: Within, profile: OnlyProfile = None
) -> ReportView:
    """Get a tenant's usage, as its own `GET /v1/usage` gives it."""
    return ReportView.model_validate(service.billing.report(name, period, profile))


@router.get(_TENANTS + "/{name}/keys", responses=documented(404))
def list_keys(name: str, service: Services) -> Page[Key]:
    return Page[Key].of(service.access.list_keys(name))


@router.post(_TENANTS + "/{name}/keys", status_code=201, responses=documented(404))
def create_key(name: str, new: NewKey, service: Services) -> CreatedKey:
    """Create a tenant's key. Operators' keys are created only on the command line."""
    limit = AccessLimit.from_json(new.limit)
    key, secret = service.access.create_key(name, Role(new.role), new.label, limit=limit)
    return CreatedKey(key=key, api_key=secret)


@router.delete(_TENANTS + "/{name}/keys/{id}", responses=documented(404))
def revoke_key(name: str, id: str, service: Services) -> Key:
    return service.access.revoke_key(id, name)


@router.get("/v1/operator/overview")
def get_overview(service: Services) -> Snapshot:
    """Get the queue's depth and age, live processes, failures by reason and the outbox's lag."""
    return service.monitor.snapshot()


@router.get("/v1/operator/broker")
def get_broker(service: Services) -> BrokerStatus:
    """Get RabbitMQ's state as the service last saw it. This works while the broker is down."""
    return service.monitor.broker()


@router.get("/v1/operator/dead-letters")
def list_dead_letters(
    service: Services,
    tenant: str | None = None,
    batch: str | None = None,
    error_code: str | None = None,
    failed_from: Moment | None = None,
    failed_before: Moment | None = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[DeadLetter]:
    """List every tenant's failed jobs, newest first."""
    only = DeadLetterFilter(tenant, batch, error_code, Period(failed_from, failed_before))
    found = service.monitor.dead_letters(only, past=cursor, limit=limit + 1)
    return Page[DeadLetter].of(found, limit, "job")


@router.post("/v1/operator/dead-letters/replay", responses=documented(404))
def replay_dead_letters(sent: ReplayRequest, service: Services, caller: CurrentCaller) -> Replayed:
    """Queue failed jobs again, oldest first and at most 100 in a request.

    A job that would not be accepted today is counted as refused, and stays failed.
    """
    if sent.tenant:
        service.tenants.get(sent.tenant)
    only = DeadLetterFilter(sent.tenant, error_code=sent.error_code, job=sent.job)
    return service.jobs.replay_failed(only, sent.cursor, MAX_REPLAYS, caller.actor)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: Services) -> Response:
    """Get the metrics for Prometheus. Every API process gives the same figures."""
    text = generate_latest(Metrics(service.monitor.snapshot()))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
