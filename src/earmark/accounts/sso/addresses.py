"""The addresses that an identity provider may have."""

from collections.abc import Sequence

from earmark.domain.addresses import AddressGuard
from earmark.domain.errors import InvalidRequest


def guard_for(url: str, allowed: Sequence[str]) -> AddressGuard:
    """Return a webhook's guard, which permits plain HTTP only where the operator allows it.

    Whoever could change an answer on its way could sign in as anyone.
    """
    return AddressGuard(allowed, public=url.lower().startswith("https://"))


def require_permitted(url: str, allowed: Sequence[str]) -> None:
    """Refuse what needs no DNS look-up. Each request also checks the address it connects to."""
    import httpx2  # Most commands never need it.

    try:
        parts = httpx2.URL(url)
        host = parts.host
    except (httpx2.InvalidURL, UnicodeError):
        parts, host = httpx2.URL(), ""
    is_usable = host and parts.scheme in ("https", "http") and 0 < (parts.port or 1) < 65536
    if not is_usable or parts.userinfo:
        raise InvalidRequest(
            "An identity provider's address is a URL such as https://id.example.com, "
            "with no user name or password.",
            code="address_refused",
        )
    if not guard_for(url, allowed).could_permit(host):
        raise address_refused()


def address_refused() -> InvalidRequest:
    return InvalidRequest(
        "The identity provider's address is not a public HTTPS address. "
        "The operator can allow it with EARMARK_WEBHOOK_ALLOW.",
        code="address_refused",
    )
