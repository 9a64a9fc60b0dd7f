"""Signing a browser in and out."""

from typing import Self

from fastapi import Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from earmark.api import cookies
from earmark.api.access import authenticate, identify_key, router_for
from earmark.api.bodies import limited
from earmark.api.document import json_schema, request_body
from earmark.api.problems import documented
from earmark.api.requests import Id, Sent, from_body
from earmark.api.service import Service, Services
from earmark.api.views import View
from earmark.domain.errors import Unauthorized
from earmark.domain.tenants import Caller, Role

router = router_for(None, "session")

_MAX_LINK_BYTES = 1024


class LinkRequest(Sent):
    link: Id = Field(description="What follows `#link=` in a one-time link.")


class SessionView(View):
    tenant: str | None = Field(description="Null for the operator.")
    role: Role
    key: str = Field(description="The id of the key that the session stands for.")
    csrf_token: str | None = Field(
        description="Send it as `X-CSRF-Token` with all but GET. Null without a cookie."
    )

    @classmethod
    def of(cls, caller: Caller, secret: str | None) -> Self:
        token = secret and cookies.csrf_token(secret)
        return cls.model_validate(vars(caller) | {"csrf_token": token})


@router.post(
    "/session",
    responses=documented(415),
    openapi_extra={
        "requestBody": request_body(json=json_schema(LinkRequest))["requestBody"]
        | {"required": False},
        "security": [{}],
    },
)
async def sign_in(request: Request, response: Response, service: Services) -> SessionView:
    """Exchange a key, or a one-time link in the body, for a cookie that stands for the key."""
    cookies.require_own_origin(request)
    access = service.access
    if caller := await identify_key(request):
        secret = await run_in_threadpool(access.sign_in, caller.actor)
    else:
        caller, secret = await run_in_threadpool(access.redeem_link, await _link(request, service))
        request.state.caller = caller
    if earlier := request.cookies.get(cookies.COOKIE):
        await run_in_threadpool(access.sign_out, earlier)
    cookies.set_cookie(request, response, secret)
    return SessionView.of(caller, secret)


@router.get("/session")
async def get_session(request: Request) -> SessionView:
    """Get the caller's tenant, role and key."""
    return SessionView.of(*await authenticate(request))


@router.delete("/session", status_code=204)
async def sign_out(request: Request, response: Response, service: Services) -> None:
    """End the cookie's session. The key goes on working."""
    _, secret = await authenticate(request)
    if secret:
        await run_in_threadpool(service.access.sign_out, secret)
        cookies.set_cookie(request, response, None)


async def _link(request: Request, service: Service) -> str:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if not media_type:
        raise Unauthorized("Send an API key, as `Authorization: Bearer KEY`, or a link.")
    # Another site can post a form or plain text without a CORS preflight, but not JSON.
    if media_type != "application/json":
        raise HTTPException(415, "Send the link as JSON.")
    paced = limited(request, service.stall_seconds)
    return (await from_body(LinkRequest, paced, _MAX_LINK_BYTES)).link
