"""Single sign-on: its settings, and the two addresses that a browser passes through."""

import re
import secrets
from datetime import timedelta
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlencode, urlsplit

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from earmark.api import cookies
from earmark.api.access import TenantName, admin_router
from earmark.api.problems import documented
from earmark.api.requests import Sent, Versioned
from earmark.api.service import Services
from earmark.api.views import View
from earmark.domain.errors import EarmarkError, NotFound
from earmark.domain.sso import (
    ATTEMPT_LASTS,
    CALLBACK_PATH,
    DEFAULT_SCOPES,
    MAX_GROUPS,
    SSO_SESSION_LASTS,
    Provider,
)
from earmark.domain.users import UserRole

_settings = admin_router("sso")
_public = APIRouter(prefix="/v1", tags=["sso"], responses=documented(422))

_BROWSER_COOKIE = "earmark_sign_in"
_BROWSER_SECRET = re.compile(r"[0-9a-f]{48}")


class GroupRequest(Sent):
    group: str
    role: UserRole
    limit: dict[str, Any] | None = None


class SsoRequest(Versioned):
    issuer: str = Field(description="Exactly as the provider's discovery document gives it.")
    client_id: str
    client_secret: str | None = Field(
        None, description="Left out, it is kept, unless the issuer changes. Empty, it is removed."
    )
    scopes: list[str] = Field([*DEFAULT_SCOPES], max_length=100)
    groups_claim: str = Field("groups", description="Dots lead into a nested claim.")
    groups: list[GroupRequest] = Field(max_length=MAX_GROUPS)
    redirect_uri: str | None = Field(
        None,
        description="It is made to end in the tenant's name. Left out, it is kept. "
        "At first it comes from this request's address.",
    )
    has_secret: bool | None = Field(None, description="Ignored, so that a reading can be saved.")


class GroupView(View):
    group: str
    role: UserRole
    limit: dict[str, list[str]] | None


class SsoView(View):
    issuer: str
    client_id: str
    has_secret: bool
    scopes: list[str]
    groups_claim: str
    groups: list[GroupView] = Field(
        description="One applies to a person: the highest role, and then the first listed."
    )
    redirect_uri: str = Field(description="Register it with the provider.")
    version: int


@_settings.get("/sso", responses=documented(404))
def get_sso(service: Services, tenant: TenantName) -> SsoView:
    """Get the tenant's OpenID Connect provider. Its secret is never shown."""
    return SsoView.model_validate(service.sso.get(tenant).to_json())


@_settings.put("/sso", responses=documented(409))
def set_sso(wanted: SsoRequest, request: Request, service: Services, tenant: TenantName) -> SsoView:
    """Set the provider. A change that takes any access away ends its users' sessions."""
    try:
        redirect_uri = wanted.redirect_uri or service.sso.get(tenant).provider.redirect_uri
    except NotFound:
        redirect_uri = str(request.base_url).removesuffix("/") + CALLBACK_PATH
    provider = Provider.from_json(wanted.model_dump() | {"redirect_uri": redirect_uri})
    saved = service.sso.save(tenant, provider, wanted.client_secret, wanted.version)
    return SsoView.model_validate(saved.to_json())


@_settings.delete("/sso", status_code=204, responses=documented(404))
def delete_sso(service: Services, tenant: TenantName) -> None:
    """Remove the provider, and end the sessions of all who signed in with it."""
    service.sso.delete(tenant)


@_public.get("/sso/start", status_code=303, response_class=RedirectResponse)
async def start_sso(
    request: Request, service: Services, tenant: Annotated[str, Query(max_length=200)]
) -> Response:
    """Send a browser to the tenant's provider, or on an error to `/#error=CODE&message=TEXT`."""
    browser = request.cookies.get(_BROWSER_COOKIE, "")  # Kept, for a sign-in in another tab.
    if not _BROWSER_SECRET.fullmatch(browser):
        browser = secrets.token_hex(24)
    try:
        # Another site could otherwise sign a visitor in to a tenant of its own choice.
        cookies.require_own_origin(request)
        started = await service.sso_sign_in.begin(tenant.strip(), browser)
    except EarmarkError as error:
        return _refusal(request, error)
    response = _redirect(started.url)
    # Lax, because the browser comes back from another site.
    _set_cookie(response, started.provider, _BROWSER_COOKIE, browser, ATTEMPT_LASTS, "lax")
    return response


@_public.get("/sso/callback/{tenant}", status_code=303, response_class=RedirectResponse)
async def finish_sso(
    tenant: str,
    request: Request,
    service: Services,
    state: str = "",
    code: str | None = None,
    iss: str | None = None,
) -> Response:
    """Take a browser back from the provider, to `/#/calls` or `/#error=CODE&message=TEXT`."""
    browser = request.cookies.get(_BROWSER_COOKIE, "")
    try:
        signed_in = await service.sso_sign_in.finish(tenant, browser, state, code, iss)
    except EarmarkError as error:
        return _refusal(request, error)
    response, session = _redirect("/#/calls"), signed_in.session
    _set_cookie(response, signed_in.provider, cookies.COOKIE, session, SSO_SESSION_LASTS, "strict")
    return response


def _set_cookie(
    response: Response,
    provider: Provider,
    name: str,
    value: str,
    lasts: timedelta,
    samesite: Literal["lax", "strict"],
) -> None:
    """Set a cookie for all of /v1. Only the redirect URI tells of a proxy's path and TLS."""
    server = urlsplit(provider.server)
    response.set_cookie(
        name,
        value,
        max_age=int(lasts.total_seconds()),
        path=f"{server.path}/v1",
        secure=server.scheme == "https",
        httponly=True,
        samesite=samesite,
    )


def _refusal(request: Request, error: EarmarkError) -> Response:
    request.state.error_code = error.code
    told = urlencode({"error": error.code, "message": error.message}, quote_via=quote)
    return _redirect(f"/#{told}")


def _redirect(url: str) -> Response:
    headers = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
    return RedirectResponse(url, 303, headers)


router = APIRouter()
router.include_router(_settings)
router.include_router(_public)
