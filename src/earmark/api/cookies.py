"""The session cookie, and its protection against cross-site requests."""

import hmac

from fastapi import Request, Response

from earmark.domain.errors import Forbidden
from earmark.domain.tenants import SESSION_LASTS

COOKIE = "earmark_session"


def csrf_token(secret: str) -> str:
    return hmac.new(secret.encode(), b"csrf", "sha256").hexdigest()


def check_csrf_token(request: Request, secret: str, *, required: bool) -> None:
    """Refuse a page's request once another tab has replaced the cookie that the page knew."""
    given = request.headers.get("x-csrf-token", "")
    if given and not hmac.compare_digest(given.encode(), csrf_token(secret).encode()):
        raise Forbidden("This page belongs to another sign-in. Reload it.", code="other_session")
    if required and not given:
        raise Forbidden("Send the session's `X-CSRF-Token`.", code="csrf_token_required")


def require_own_origin(request: Request) -> None:
    """Refuse other origins. SameSite alone allows a sibling domain, or another port."""
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise Forbidden("A session cannot be used from another site.", code="cross_site")


def set_cookie(request: Request, response: Response, secret: str | None) -> None:
    """Set the session cookie, or remove it if `secret` is None."""
    # Behind a proxy that ends TLS, only the browser's Origin may tell that there was any.
    is_secure = "https" in (request.url.scheme, request.headers.get("origin", "").split(":")[0])
    response.set_cookie(
        COOKIE,
        secret or "",
        max_age=int(SESSION_LASTS.total_seconds()) if secret else 0,
        path=None,  # The browser then takes /v1, under whatever prefix a proxy adds.
        secure=is_secure,
        httponly=True,
        samesite="strict",
    )
