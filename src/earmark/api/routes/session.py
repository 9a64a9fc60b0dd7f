"""Signing a browser in and out, and setting a password."""

from typing import Self

from fastapi import Request, Response
from pydantic import Field, model_validator
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from earmark.api import cookies
from earmark.api.access import authenticate, identify_key, router_for
from earmark.api.bodies import limited
from earmark.api.document import json_schema, request_body
from earmark.api.problems import documented, problem_response
from earmark.api.requests import Id, Sent, from_body
from earmark.api.service import Service, Services
from earmark.api.users import UserView
from earmark.api.views import View
from earmark.domain.access_log import Action, Activity
from earmark.domain.errors import Forbidden, Unauthorized
from earmark.domain.tenants import Caller, Role
from earmark.domain.users import MAX_PASSWORD_CHARACTERS, MIN_PASSWORD_CHARACTERS, WrongPassword

router = router_for(None, "session")

_MAX_SIGN_IN_BYTES = 2000


class SignIn(Sent):
    """Give either a link, or an email address and a password."""

    link: Id | None = Field(None, description="What follows `#link=` in a one-time link.")
    email: Id | None = None
    password: str | None = Field(None, max_length=MAX_PASSWORD_CHARACTERS)
    tenant: str | None = Field(None, description="Needed if several tenants have the address.")

    @model_validator(mode="after")
    def _uses_one_way(self) -> Self:
        if {self.email is None, self.password is None} != {self.link is not None}:
            raise ValueError("give either link, or email and password")
        return self


class NewPassword(Sent):
    password: str = Field(description=f"At least {MIN_PASSWORD_CHARACTERS} characters.")
    current: str | None = Field(
        None,
        max_length=MAX_PASSWORD_CHARACTERS,
        description="Not needed within an hour of signing in by a link, or for a first password.",
    )


class SessionView(View):
    tenant: str | None = Field(description="Null for the operator.")
    role: Role
    key: str | None = Field(description="The id of the key, unless the caller is a user.")
    user: UserView | None
    limit: dict[str, list[str]] | None = Field(description="Which calls the caller can see.")
    administers: bool = Field(description="Whether the role is `write` and there is no limit.")
    csrf_token: str | None = Field(
        description="Send it as `X-CSRF-Token`. All but GET need it. Null without a cookie."
    )

    @classmethod
    async def of(cls, service: Service, caller: Caller, secret: str | None) -> Self:
        user = None
        if caller.tenant and caller.user:
            user = await run_in_threadpool(service.users.get, caller.tenant, caller.user)
        shown = {
            "user": user,
            "limit": caller.limit.to_json() if caller.limit else None,
            "administers": caller.is_administrator,
            "csrf_token": secret and cookies.csrf_token(secret),
        }
        return cls.model_validate(vars(caller) | shown)


@router.post(
    "/session",
    response_model=SessionView,
    responses=documented(415),
    openapi_extra={
        "requestBody": request_body(json=json_schema(SignIn))["requestBody"] | {"required": False},
        "security": [{}],
    },
)
async def sign_in(
    request: Request, response: Response, service: Services
) -> SessionView | Response:
    """Exchange a key, a one-time link, or an email address and a password, for a cookie."""
    cookies.require_own_origin(request)
    if caller := await identify_key(request):
        secret = await run_in_threadpool(service.access.sign_in, caller.actor)
    else:
        sent = await _credentials(request, service)
        device = request.cookies.get(cookies.DEVICE_COOKIE, "")
        try:
            caller, secret = await run_in_threadpool(_start, service, sent, device)
        except WrongPassword as error:
            return _refusal(request, service, error)
        request.state.caller = caller
        if not sent.link:
            await _remember_device(request, response, service, secret)
    if earlier := request.cookies.get(cookies.COOKIE):
        await run_in_threadpool(service.access.sign_out, earlier)
    cookies.set_cookie(request, response, secret)
    return await SessionView.of(service, caller, secret)


@router.get("/session")
async def get_session(request: Request, service: Services) -> SessionView:
    """Get who the caller is, and what they can do."""
    return await SessionView.of(service, *await authenticate(request))


@router.delete("/session", status_code=204)
async def sign_out(request: Request, response: Response, service: Services) -> None:
    """End the cookie's session. This needs no token, and no request rate holds it back."""
    # The token is not needed, since another site cannot send DELETE without a CORS preflight.
    if secret := request.cookies.get(cookies.COOKIE):
        cookies.require_own_origin(request)
        if caller := await run_in_threadpool(service.access.sign_out, secret):
            request.state.caller = caller
        cookies.set_cookie(request, response, None)


@router.put(
    "/session/password",
    status_code=204,
    responses=documented(409),
    openapi_extra=request_body(json=json_schema(NewPassword)),
)
async def set_password(request: Request, response: Response, service: Services) -> None:
    """Set the password of the user who is signed in. This ends their other sessions."""
    caller, secret = await authenticate(request)
    if not (caller.user and secret):
        raise Forbidden("Only a user has a password. This is a key.", code="user_required")
    sent = await from_body(NewPassword, limited(request, service.stall_seconds))
    await run_in_threadpool(service.access.passwords.change, secret, sent.password, sent.current)
    await _remember_device(request, response, service, secret)


async def _remember_device(
    request: Request, response: Response, service: Service, secret: str
) -> None:
    token = await run_in_threadpool(service.access.passwords.device_token, secret)
    cookies.set_device_cookie(request, response, token)


def _start(service: Service, sent: SignIn, device: str) -> tuple[Caller, str]:
    if sent.link:
        return service.access.redeem_link(sent.link)
    email, password = sent.email or "", sent.password or ""
    return service.access.passwords.sign_in(sent.tenant, email, password, device)


def _refusal(request: Request, service: Service, error: WrongPassword) -> Response:
    refusal = problem_response(request, error)
    if user := error.user:
        # It is recorded after the answer, whose timing must not tell that the address is known.
        refused = Activity(
            Action.SIGN_IN_REFUSED, details={"operation": "sign_in", "code": error.code}
        )
        refusal.background = BackgroundTask(
            service.access_log.record, user.tenant, user.id, refused
        )
    return refusal


async def _credentials(request: Request, service: Service) -> SignIn:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if not media_type:
        raise Unauthorized("Send an API key as `Authorization: Bearer KEY`, a link or a password.")
    # Another site can post a form or plain text without a CORS preflight, but not JSON.
    if media_type != "application/json":
        raise HTTPException(415, "Send the link or the password as JSON.")
    return await from_body(SignIn, limited(request, service.stall_seconds), _MAX_SIGN_IN_BYTES)
