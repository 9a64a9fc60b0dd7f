"""Building the FastAPI application from the routes."""

import asyncio
import logging
import pkgutil
import time
from importlib import import_module
from importlib.metadata import version
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi_offline import FastAPIOffline
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earmark.api import routes
from earmark.api.document import complete_document
from earmark.api.problems import handle_errors, problem_response
from earmark.api.service import Service
from earmark.domain.errors import Unavailable
from earmark.domain.limits import limited_to

log = logging.getLogger(__name__)

_PAGE_FILES = "static-offline-docs"


def create_api(service: Service) -> FastAPI:
    api = FastAPIOffline(
        title="earmark",
        version=version("earmark"),
        summary="Batch transcription for recorded calls.",
        description="Send `Authorization: Bearer KEY`. Another tenant's id is a 404.",
        openapi_tags=[{"name": name} for name in ("jobs", "calls", "batches")],  # Shown first.
        servers=[{"url": "."}],  # Relative, as every address is, for a proxy that adds a path.
        docs_url=None,
        redoc_url=None,
        static_url=f"/{_PAGE_FILES}",
        generate_unique_id_function=lambda route: route.name,
    )
    api.state.service = service
    api.add_api_route("/docs", _reference_page, include_in_schema=False)
    for module in pkgutil.iter_modules(routes.__path__, f"{routes.__name__}."):
        api.include_router(import_module(module.name).router)
    handle_errors(api)
    api.add_middleware(_Middleware)
    complete_document(api)
    return api


async def _reference_page() -> Response:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="earmark API",
        swagger_js_url=f"{_PAGE_FILES}/swagger-ui-bundle.js",
        swagger_css_url=f"{_PAGE_FILES}/swagger-ui.css",
        swagger_favicon_url=f"{_PAGE_FILES}/favicon.png",
        swagger_ui_parameters={"validatorUrl": None},
    )


class _Middleware:
    """Adds the common headers, logs each response, and answers a request that is cancelled."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, has_begun = time.monotonic(), False

        async def logged(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun = True
                # A browser must never interpret a tenant's transcript as HTML.
                headers = MutableHeaders(scope=message)
                headers["X-Content-Type-Options"] = "nosniff"
                if "caller" in scope.get("state", {}):
                    headers["Cache-Control"] = "no-store"
                if "location" in headers and (message["status"] >= 300 or _is_proxied(scope)):
                    headers["location"] = _relative(headers["location"], scope)
                _log(scope, message["status"], time.monotonic() - started)
            await send(message)

        try:
            with limited_to(None):  # A request may inherit the context of its connection's last.
                await self._app(scope, receive, logged)
        except asyncio.CancelledError:  # It outlasted the drain, and would get a bare 500.
            if has_begun or scope["type"] != "http":
                raise
            error = Unavailable("The server is shutting down.", code="draining")
            await problem_response(Request(scope), error)(scope, receive, logged)


def _is_proxied(scope: Scope) -> bool:
    """Without a proxy, a new resource's address stays absolute: programs append it to a URL."""
    marks = ("x-forwarded-", "forwarded", "via", "x-real-ip")
    return any(name.startswith(marks) for name in Headers(scope=scope))


def _relative(location: str, scope: Scope) -> str:
    """Make an address of this server relative to the request's, so that a proxy's path is kept."""
    parts = urlsplit(location)
    if parts.netloc not in ("", Headers(scope=scope).get("host")):
        return location
    to_root = "../" * (scope["raw_path"].count(b"/") - 1) or "./"
    return to_root + parts._replace(scheme="", netloc="").geturl().lstrip("/")


def _log(scope: Scope, status: int, seconds: float) -> None:
    """Log the route's pattern and never the URL, which may hold a tenant's text."""
    state = scope.get("state", {})
    fields = {
        "method": scope["method"],
        "route": getattr(scope.get("route"), "path", None),
        "status": status,
        "seconds": round(seconds, 4),
        "tenant": getattr(state.get("caller"), "tenant", None),
        "job": state.get("job"),
        "code": state.get("error_code"),
    }
    # Successful polls and probes would flood the log.
    level = logging.DEBUG if scope["method"] == "GET" and status < 400 else logging.INFO
    log.log(level, "request", extra={name: v for name, v in fields.items() if v is not None})
