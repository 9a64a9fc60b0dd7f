"""A tenant's identity provider, and the access that its groups give."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any, Self

from earmark.domain.errors import InvalidRequest
from earmark.domain.limits import AccessLimit
from earmark.domain.serializing import storable
from earmark.domain.tenants import NAME_PATTERN
from earmark.domain.users import UserRole

# Groups are read only at sign-in, so this is how long a change at the provider can go unseen.
SSO_SESSION_LASTS = timedelta(hours=12)
ATTEMPT_LASTS = timedelta(minutes=10)
CALLBACK_PATH = "/v1/sso/callback"  # The tenant's name follows.
DEFAULT_SCOPES = ("openid", "profile", "email")
MAX_GROUPS = 200
MAX_CHARACTERS = 1000

_ROLES = (UserRole.VIEWER, UserRole.EDITOR, UserRole.ADMINISTRATOR)
# Its path also goes into a cookie's attributes.
_REDIRECT_URI = re.compile(
    rf"https?://[\w.:\[\]-]+(/[\w.~%-]+)*{CALLBACK_PATH}(/{NAME_PATTERN})?", re.ASCII
)
_SCOPE = re.compile(r"[!#-\[\]-~]+")


@dataclass(frozen=True)
class Grant:
    """The role and the limit that the members of a group get."""

    group: str
    role: UserRole
    limit: AccessLimit | None = None


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    redirect_uri: str
    groups: tuple[Grant, ...]
    groups_claim: str = "groups"
    scopes: tuple[str, ...] = DEFAULT_SCOPES

    @classmethod
    def from_json(cls, given: Mapping[str, Any]) -> Self:
        """Read and check the settings. The issuer's address is checked where it is used."""
        issuer = _text("issuer", given["issuer"])
        if re.search(r"[?#\s]|/\.well-known/", issuer):
            raise InvalidRequest(
                "The issuer is a URL with no query, and without /.well-known/openid-configuration."
            )
        redirect_uri = _text("redirect URI", given["redirect_uri"])
        if not _REDIRECT_URI.fullmatch(redirect_uri):
            raise InvalidRequest(
                f"The redirect URI is earmark's address in a browser, then {CALLBACK_PATH}/TENANT."
            )
        scopes = " ".join(["openid", *given["scopes"]]).replace(",", " ").split()
        if not all(map(_SCOPE.fullmatch, scopes)) or len(" ".join(scopes)) > MAX_CHARACTERS:
            raise InvalidRequest("Scopes are a few words such as profile, email and groups.")
        return cls(
            issuer,
            _text("client id", given["client_id"]),
            redirect_uri,
            _grants(given["groups"]),
            _text("groups claim", given["groups_claim"]),
            tuple(dict.fromkeys(scopes)),
        )

    def to_json(self) -> dict[str, Any]:
        groups = [
            vars(grant) | {"limit": grant.limit and grant.limit.to_json()} for grant in self.groups
        ]
        return vars(self) | {"groups": groups, "scopes": list(self.scopes)}

    @property
    def server(self) -> str:
        """Return earmark's address in a browser."""
        return self.redirect_uri.rpartition(CALLBACK_PATH)[0]

    def for_tenant(self, tenant: str) -> Self:
        """Make the redirect URI end in the tenant's own callback."""
        return replace(self, redirect_uri=f"{self.server}{CALLBACK_PATH}/{tenant}")

    def grant_for(self, claims: Mapping[str, Any]) -> Grant | None:
        """Return one grant, never a mix: that with the highest role, and then the first listed."""
        claimed = claim_at(claims, self.groups_claim)
        names = claimed if isinstance(claimed, list) else [claimed]
        held = [grant for grant in self.groups if grant.group in names]
        return max(held, key=lambda grant: _ROLES.index(grant.role), default=None)

    def still_grants(self, earlier: "Provider") -> bool:
        """Return whether all access that the earlier settings gave is still given."""
        is_same_source = all(
            getattr(self, name) == getattr(earlier, name)
            for name in ("issuer", "client_id", "groups_claim")
        )
        return is_same_source and set(earlier.groups) <= set(self.groups)


@dataclass(frozen=True)
class SavedProvider:
    provider: Provider
    has_secret: bool
    version: int

    def to_json(self) -> dict[str, Any]:
        return self.provider.to_json() | {"has_secret": self.has_secret, "version": self.version}


@dataclass(frozen=True)
class Attempt:
    """A sign-in that has gone to the provider and has not yet come back."""

    tenant: str
    issuer: str
    nonce: str = field(repr=False)
    verifier: str = field(repr=False)


def claim_at(claims: Any, name: str) -> Any:
    """Return the claim of that name, or else follow the dots in it into nested objects."""
    if not isinstance(claims, Mapping):
        return None
    if name in claims:
        return claims[name]
    outer = max((key for key in claims if name.startswith(f"{key}.")), key=len, default=None)
    return None if outer is None else claim_at(claims[outer], name.removeprefix(f"{outer}."))


def _grants(given: list[Mapping[str, Any]]) -> tuple[Grant, ...]:
    if not 0 < len(given) <= MAX_GROUPS:
        raise InvalidRequest(f"Give a role to at least one group, and to at most {MAX_GROUPS}.")
    grants: dict[str, Grant] = {}
    for each in given:
        if (group := _text("group's name", each["group"])) in grants:
            raise InvalidRequest(f"The group {group} is listed twice.")
        grants[group] = Grant(group, UserRole(each["role"]), AccessLimit.from_json(each["limit"]))
    return tuple(grants.values())


def _text(what: str, given: str) -> str:
    text = given.strip()
    if not 0 < len(text) <= MAX_CHARACTERS or storable(text) != text:
        raise InvalidRequest(f"The {what} must be text of 1 to {MAX_CHARACTERS:,} characters.")
    return text
