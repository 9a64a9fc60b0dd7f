"""The session cookie, and its protection against cross-site requests."""

import hmac
from datetime import timedelta

from fastapi import Request, Response

from earmark.domain.errors import Forbidden
from earmark.domain.tenants import SESSION_LASTS

COOKIE = "earmark_session"
DEVICE_COOKIE = "earmark_device"

_DEVICE_COOKIE_LASTS = timedelta(days=365)


def csrf_token(secret: str) -> str:
    return hmac.new(secret.encode(), b"csrf", "sha256").hexdigest()


def check_csrf_token(request: Request, secret: str, *, required: bool) -> None:
    """Refuse a page's request once another tab has replaced the cookie that the page knew."""
    given = request.headers.get("x-csrf-token", "")
    if hmac.compare_digest(given.encode(), csrf_token(secret).encode()):
        return
    if required:
        message = "This page belongs to another sign-in, or sent no `X-CSRF-Token`. Reload it."
        raise Forbidden(message, code="csrf_token_required")
    if given:
        raise Forbidden("This page belongs to another sign-in. Reload it.", code="other_session")


def require_own_origin(request: Request) -> None:
    """Refuse other origins. SameSite alone allows a sibling domain, or another port."""
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise Forbidden("A session cannot be used from another site.", code="cross_site")


def set_cookie(request: Request, response: Response, secret: str | None) -> None:
    """Set the session cookie, or remove it if `secret` is None."""
    # With no path the browser takes /v1, under whatever prefix a proxy adds.
    _set(request, response, COOKIE, secret or "", SESSION_LASTS if secret else timedelta(), None)


def set_device_cookie(request: Request, response: Response, token: str) -> None:
    """Mark a browser in which the password was known. The cookie signs nobody in."""
    # Routes at different depths set it, and with no path each would make a cookie of its own.
    _set(request, response, DEVICE_COOKIE, token, _DEVICE_COOKIE_LASTS, "/")


def _set(
    request: Request, response: Response, name: str, value: str, lasts: timedelta, path: str | None
) -> None:
    # Behind a proxy that ends TLS, only the browser's Origin may tell that there was any.
    is_secure = "https" in (request.url.scheme, request.headers.get("origin", "").split(":")[0])
    response.set_cookie(
        name,
        value,
        max_age=int(lasts.total_seconds()),
        path=path,
        secure=is_secure,
        httponly=True,
        samesite="strict",
    )
