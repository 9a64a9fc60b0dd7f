"""Saving, listing, previewing and deleting rules."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from earmark.api import bodies
from earmark.api.access import (
    CurrentCaller,
    TenantName,
    any_tenant_key,
    for_editors,
    polled,
    router_for,
    tenant_router,
    unlimited,
)
from earmark.api.calls import CallQuery
from earmark.api.document import request_body
from earmark.api.problems import documented
from earmark.api.rules import RuleBody, RuleList, RulePreview, RuleView
from earmark.api.service import Services
from earmark.domain.rule_drafts import MAX_DRAFT_BYTES, MAX_PREVIEW_CALLS, Draft, rule_object
from earmark.domain.tenants import NAME_PATTERN

_rules, _previews = tenant_router("rules"), router_for(any_tenant_key, "rules")

# The use case checks the name, and says in words what is wrong with it.
Name = Annotated[str, Path(json_schema_extra={"pattern": f"^{NAME_PATTERN}$"})]


class PreviewQuery(CallQuery):
    limit: int = Field(50, ge=1, le=MAX_PREVIEW_CALLS, description="The most calls to try it on.")


def _rule_body() -> dict[str, Any]:
    """Refer to the condition that the responses define, since a recursive one cannot be inlined."""
    schema = RuleBody.model_json_schema(ref_template="#/components/schemas/{model}")
    del schema["$defs"]
    return request_body(json=schema)


async def _draft(request: Request) -> Draft:
    bodies.allow(request, MAX_DRAFT_BYTES)
    content = await request.body()
    return await run_in_threadpool(lambda: Draft.from_json(rule_object(content)))


@_rules.get("/rules")
@polled
async def list_rules(service: Services, tenant: TenantName) -> RuleList:
    """List your rules with their progress, and the starters, figures and limits for new ones."""
    return await service.offload(tenant, lambda: RuleList.of(service.rules.all(tenant)))


@_rules.get("/rules/{name}", responses=documented(404))
async def get_rule(name: str, service: Services, tenant: TenantName) -> RuleView:
    return RuleView.from_rule(*await service.offload(tenant, service.rules.get, tenant, name))


@_rules.put("/rules/{name}", responses=documented(409), openapi_extra=_rule_body())
@for_editors
@unlimited
async def set_rule(
    name: Name, request: Request, service: Services, tenant: TenantName, caller: CurrentCaller
) -> RuleView:
    """Create or replace a rule. It then runs over all your calls in the background, at no charge.

    With a `version` that is not the rule's, nothing is saved and the code is `stale_version`.
    """
    draft = await _draft(request)
    rule = name, draft.condition, draft.description, draft.version
    saved = await service.offload(tenant, service.rules.put, tenant, *rule, caller.actor)
    return RuleView.from_rule(*saved)


@_rules.delete("/rules/{name}", status_code=204, responses=documented(404))
@for_editors
@unlimited
async def delete_rule(name: str, service: Services, tenant: TenantName) -> None:
    """Delete a rule and its results."""
    await service.offload(tenant, service.rules.delete, tenant, name)


@_previews.post("/rule-previews", openapi_extra=_rule_body())
async def preview_rule(
    query: Annotated[PreviewQuery, Query()], request: Request, service: Services, tenant: TenantName
) -> RulePreview:
    """Try a rule on the most recent transcribed calls that meet the filters.

    Nothing is saved, so a read-only key may do this.
    """
    condition, only = (await _draft(request)).condition, query.filter()
    return await service.offload(
        tenant, lambda: RulePreview.of(service.rules.preview(tenant, condition, only, query.limit))
    )


router = APIRouter()
router.include_router(_rules)
router.include_router(_previews)
