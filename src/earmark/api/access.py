"""Who may call what. The key or the session is checked before a byte of the body is read.

That takes a route class: FastAPI reads a body before it runs any dependency.
"""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool

from earmark.api import cookies
from earmark.api.bodies import Body
from earmark.api.problems import documented
from earmark.api.service import Service, service_of
from earmark.domain.errors import Forbidden, Unauthorized
from earmark.domain.tenants import Caller, Role

_bearer = HTTPBearer(auto_error=False, scheme_name="key", description="An API key.")
_SAFE_METHODS = ("GET", "HEAD")


async def admit(request: Request) -> tuple[Caller, str | None]:
    """The caller, and the session's secret if it came by a cookie. A key goes before a cookie."""
    if caller := await identify_key(request):
        return caller, None
    secret = request.cookies.get(cookies.COOKIE)
    if not secret:
        raise Unauthorized("Send an API key, as `Authorization: Bearer KEY`.")
    cookies.require_own_origin(request)
    service = await service_of(request)
    caller = await run_in_threadpool(service.access.identify_session, secret)
    if request.method not in _SAFE_METHODS:
        cookies.require_csrf_token(request, secret)
    return _counted(request, service, caller), secret


async def identify_key(request: Request) -> Caller | None:
    """None if the request carries no key."""
    credentials = await _bearer(request)
    if credentials is None:
        return None
    service = await service_of(request)
    caller = await run_in_threadpool(service.access.identify_key, credentials.credentials)
    return _counted(request, service, caller)


def _counted(request: Request, service: Service, caller: Caller) -> Caller:
    request.state.caller = caller
    if caller.tenant is not None and caller.requests_per_minute is not None:
        service.rates.take(caller.tenant, caller.requests_per_minute)
    return caller


class _GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            service = await service_of(request)
            caller, _ = await admit(request)
            self.authorize(caller, request.method)
            request.state.body = body = Body(request, service.stall_seconds)
            return await handle(Request(request.scope, body.receive))

        return guarded

    def authorize(self, caller: Caller, method: str) -> None:
        raise NotImplementedError


class _TenantRoute(_GuardedRoute):
    def authorize(self, caller: Caller, method: str) -> None:
        if caller.tenant is None:
            raise Forbidden("An operator's key opens no tenant's data.", code="tenant_key_required")
        if caller.role is Role.READ and method not in _SAFE_METHODS:
            raise Forbidden("This key is read-only.", code="read_only_key")


class _ReadingRoute(_TenantRoute):
    def authorize(self, caller: Caller, method: str) -> None:
        super().authorize(caller, "GET")


class _OperatorRoute(_GuardedRoute):
    def authorize(self, caller: Caller, method: str) -> None:
        if caller.role is not Role.OPERATOR:
            raise Forbidden("This route needs an operator's key.", code="operator_key_required")


def tenant_router(tag: str, **options: Any) -> APIRouter:
    return _router(_TenantRoute, tag, **{"prefix": "/v1"} | options)


def reading_router(tag: str) -> APIRouter:
    """For a POST that changes nothing, which a read-only key may send too."""
    return _router(_ReadingRoute, tag, prefix="/v1")


def operator_router(tag: str, **options: Any) -> APIRouter:
    return _router(_OperatorRoute, tag, **options)


def open_router(tag: str) -> APIRouter:
    """For routes that every role may call, which `admit` the caller themselves."""
    return _router(APIRoute, tag, prefix="/v1")


def _router(route_class: type[APIRoute], tag: str, **options: Any) -> APIRouter:
    options.setdefault("responses", documented(401, 403, 422, 429, 503))
    return APIRouter(
        route_class=route_class, tags=[tag], dependencies=[Security(_bearer)], **options
    )


async def _tenant(request: Request) -> str:
    tenant: str = request.state.caller.tenant
    return tenant


TenantName = Annotated[str, Depends(_tenant)]
