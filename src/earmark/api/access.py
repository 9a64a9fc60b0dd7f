"""Authentication and authorization, which happen before a byte of the body is read.

This needs a route class, because FastAPI reads the body before it runs any dependency.
"""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool

from earmark.api import cookies
from earmark.api.access_log import recorded
from earmark.api.bodies import limited
from earmark.api.limits import apply_limit
from earmark.api.problems import documented
from earmark.api.service import Service, service_of
from earmark.domain.errors import Forbidden, Unauthorized
from earmark.domain.tenants import Caller, Role

_bearer = HTTPBearer(auto_error=False, scheme_name="key", description="An API key.")
_SAFE_METHODS = ("GET", "HEAD")
_polled: set[object] = set()
_for_editors: set[object] = set()
_for_administrators: set[object] = set()
_for_read_keys: set[object] = set()
_unlimited: set[object] = set()

Endpoint = TypeVar("Endpoint")


def polled(endpoint: Endpoint) -> Endpoint:
    """Mark a cheap route that open pages keep asking. That has a request rate of its own."""
    _polled.add(endpoint)
    return endpoint


def for_editors(endpoint: Endpoint) -> Endpoint:
    """Let editors use a route that changes something. Without this, it needs the role `write`."""
    _for_editors.add(endpoint)
    return endpoint


def unlimited(endpoint: Endpoint) -> Endpoint:
    """Refuse callers who are limited to some calls."""
    _unlimited.add(endpoint)
    return endpoint


def administers(endpoint: Endpoint) -> Endpoint:
    """Keep a route for administrators: callers who have the role `write` and no limit."""
    _for_administrators.add(endpoint)
    return unlimited(endpoint)


def for_read_keys(endpoint: Endpoint) -> Endpoint:
    """Let read-only keys use an administrators' GET route, which programs already rely on."""
    _for_read_keys.add(endpoint)
    return endpoint


async def authenticate(request: Request) -> tuple[Caller, str | None]:
    """Return the caller, and the session's secret if a cookie was used. A key has precedence."""
    if caller := await identify_key(request):
        return caller, None
    secret = request.cookies.get(cookies.COOKIE)
    if not secret:
        raise Unauthorized("Send an API key, as `Authorization: Bearer KEY`.")
    cookies.require_own_origin(request)
    service = await service_of(request)
    caller = await run_in_threadpool(service.access.identify_session, secret)
    cookies.check_csrf_token(request, secret, required=request.method not in _SAFE_METHODS)
    is_poll = request.scope.get("endpoint") in _polled
    return _rate_limited(request, service, caller, is_poll), secret


async def identify_key(request: Request) -> Caller | None:
    """Return the key's caller, or None if the request carries no key."""
    credentials = await _bearer(request)
    if credentials is None:
        return None
    service = await service_of(request)
    caller = await run_in_threadpool(service.access.identify_key, credentials.credentials)
    return _rate_limited(request, service, caller)


async def _identify_again(request: Request, secret: str | None) -> Caller:
    access = (await service_of(request)).access
    if key := await _bearer(request):
        return await run_in_threadpool(access.identify_key, key.credentials)
    return await run_in_threadpool(access.identify_session, secret or "")


def _rate_limited(
    request: Request, service: Service, caller: Caller, is_poll: bool = False
) -> Caller:
    request.state.caller = caller
    if caller.tenant is not None and caller.requests_per_minute is not None:
        service.rates.take(caller.tenant, caller.requests_per_minute, is_poll)
    return caller


def any_tenant_key(caller: Caller, method: str, endpoint: object) -> None:
    """Allow a read-only key too, for a POST that changes nothing."""
    if caller.tenant is None:
        raise Forbidden("An operator's key opens no tenant's data.", code="tenant_key_required")
    if caller.limit is not None and endpoint in _unlimited:
        message = "Your access is limited to some calls, and this concerns them all."
        raise Forbidden(message, code="limited_access")


def tenant_key(caller: Caller, method: str, endpoint: object) -> None:
    any_tenant_key(caller, method, endpoint)
    if caller.role is Role.WRITE:
        return
    changes = method not in _SAFE_METHODS
    is_read_key = caller.role is Role.READ and caller.user is None
    if is_read_key and changes:
        raise Forbidden("This key is read-only.", code="read_only_key")
    if is_read_key and endpoint in _for_read_keys:
        return
    if endpoint in _for_administrators or (changes and endpoint not in _for_editors):
        message = "This needs an administrator, or a key with the role write."
        raise Forbidden(message, code="administrator_required")
    if changes and caller.role is not Role.EDIT:
        raise Forbidden("A viewer cannot change anything.", code="editor_required")


def operator_key(caller: Caller, method: str, endpoint: object) -> None:
    if caller.role is not Role.OPERATOR:
        raise Forbidden("This route needs an operator's key.", code="operator_key_required")


def tenant_router(tag: str, **options: Any) -> APIRouter:
    return router_for(tenant_key, tag, **options)


def admin_router(tag: str, **options: Any) -> APIRouter:
    """Make a router whose routes are all marked with `administers`."""
    return router_for(tenant_key, tag, mark=administers, **options)


def router_for(
    require: Callable[[Caller, str, object], None] | None,
    tag: str,
    *,
    mark: Callable[[object], object] | None = None,
    **options: Any,
) -> APIRouter:
    """Make a router whose callers must pass `require`. With None, its routes authenticate."""

    class GuardedRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = recorded(self, super().get_route_handler())
            if require is None:
                return handle
            if mark:
                mark(self.endpoint)

            async def guarded(request: Request) -> Response:
                caller, secret = await authenticate(request)
                apply_limit(caller, self.name)
                require(caller, request.method, self.endpoint)
                request = limited(request, (await service_of(request)).stall_seconds)
                if self.endpoint in _for_administrators and request.method not in _SAFE_METHODS:
                    # A slow body must not let someone make a key after they have been disabled.
                    await request.body()
                    require(await _identify_again(request, secret), request.method, self.endpoint)
                return await handle(request)

            return guarded

    options = {"prefix": "/v1", "responses": documented(401, 403, 422, 429, 503)} | options
    return APIRouter(
        route_class=GuardedRoute, tags=[tag], dependencies=[Security(_bearer)], **options
    )


async def _tenant(request: Request) -> str:
    tenant: str = request.state.caller.tenant
    return tenant


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


TenantName = Annotated[str, Depends(_tenant)]
CurrentCaller = Annotated[Caller, Depends(_caller)]
