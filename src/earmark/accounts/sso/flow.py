"""Signing a person in: the authorization code flow, with PKCE, a state and a nonce."""

import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from anyio.to_thread import run_sync

from earmark.accounts.access_log import AccessLog
from earmark.db import Store
from earmark.domain.access_log import Action, Activity
from earmark.domain.errors import Forbidden, Unauthorized
from earmark.domain.sso import Attempt, Provider

if TYPE_CHECKING:
    from earmark.accounts.sso.client import Discovery, ProviderClient

_DISCOVERY_SECONDS = 300
_OPERATION = {"operation": "finish_sso"}


@dataclass(frozen=True)
class Started:
    provider: Provider
    url: str


@dataclass(frozen=True)
class SignedIn:
    provider: Provider
    session: str = field(repr=False)


class SignIn:
    """`browser` is a secret from a cookie. Only the browser that began an attempt can finish it."""

    def __init__(self, store: Store, allowed: Sequence[str]) -> None:
        self._store, self._allowed = store, allowed
        self._providers, self._log = store.sso_providers, AccessLog(store)
        self._discovered: dict[str, tuple[float, Discovery]] = {}

    async def begin(self, tenant: str, browser: str) -> Started:
        """Return the provider's address to send the browser to."""
        tenant = await run_sync(self._providers.tenant_typed_as, tenant)
        provider = (await run_sync(self._providers.get, tenant)).provider
        client, found = await self._connect(tenant, provider)
        state, nonce, verifier = (secrets.token_urlsafe(32) for _ in range(3))
        attempt = Attempt(tenant, provider.issuer, nonce, verifier)
        add = self._store.sso_attempts.add
        await run_sync(self._store.reserve.run, add, f"{state}.{browser}", attempt)
        return Started(provider, await client.authorization_url(found, attempt, state))

    async def finish(
        self, tenant: str, browser: str, state: str, code: str | None, issuer: str | None
    ) -> SignedIn:
        """Check what the provider sent back, and start a session."""
        take = self._store.sso_attempts.take
        attempt = await run_sync(self._store.reserve.run, take, f"{state}.{browser}")
        if attempt is None:
            raise _expired()
        # A provider could pass the browser on to another tenant's provider, to be sent its code.
        # That code arrives at the other tenant's callback, and goes no further (RFC 9700, 4.4.2.2).
        if attempt.tenant != tenant:
            raise _mixed_up()
        provider, secret = await run_sync(self._providers.with_secret, tenant)
        if provider.issuer != attempt.issuer:
            raise _expired()
        if not code:
            raise Unauthorized("The identity provider did not let you in.", code="provider_refused")
        client, found = await self._connect(tenant, provider)
        names_itself = issuer is not None or found.authorization_response_iss_parameter_supported
        if names_itself and issuer != provider.issuer:
            raise _mixed_up()
        claims = await client.claims(found, attempt, code, secret)
        return SignedIn(provider, await run_sync(self._admit, tenant, provider, claims))

    async def _connect(self, tenant: str, provider: Provider) -> "tuple[ProviderClient, Discovery]":
        from earmark.accounts.sso.client import ProviderClient  # Authlib is slow to import.

        client = ProviderClient(provider, self._allowed)
        until, found = self._discovered.get(tenant, (0.0, None))
        if found is None or found.issuer != provider.issuer or until < time.monotonic():
            found = await client.discover()
            self._discovered[tenant] = time.monotonic() + _DISCOVERY_SECONDS, found
        return client, found

    def _admit(self, tenant: str, provider: Provider, claims: Mapping[str, Any]) -> str:
        """Start and record a session. Anyone can fail earlier, so that is not recorded."""
        subject = claims["sub"]
        try:
            user, session = self._start_session(tenant, provider, claims)
        except (Forbidden, Unauthorized) as refusal:
            sign_out = self._providers.sign_out
            known = self._store.reserve.run(sign_out, tenant, provider.issuer, subject)
            details = _OPERATION | {"code": refusal.code, "subject": subject}
            refused = Activity(Action.SIGN_IN_REFUSED, details=details)
            self._log.record(tenant, known or "unknown", refused)
            raise
        self._log.record(tenant, user, Activity(Action.SIGNED_IN, details=_OPERATION))
        return session

    def _start_session(
        self, tenant: str, provider: Provider, claims: Mapping[str, Any]
    ) -> tuple[str, str]:
        grant = provider.grant_for(claims)
        if grant is None:
            raise Forbidden(
                "None of your groups has access to earmark. Ask an administrator.", code="no_group"
            )
        email = None if claims.get("email_verified") is False else _text(claims, "email")
        name = _text(claims, "name") or _text(claims, "preferred_username")
        person, run = (provider.issuer, claims["sub"], email, name), self._store.reserve.run
        sign_in = self._store.users.sign_in_external
        caller, session = run(lambda: sign_in(tenant, *person, grant.role, grant.limit))
        if not run(self._providers.confirm_session, tenant, provider, session):
            raise _expired()
        return caller.actor, session


def _text(claims: Mapping[str, Any], name: str) -> str | None:
    value = claims.get(name)
    return value.strip() or None if isinstance(value, str) else None


def _mixed_up() -> Unauthorized:
    return Unauthorized("Another identity provider answered.", code="issuer_mismatch")


def _expired() -> Unauthorized:
    return Unauthorized(
        "This sign-in has expired, or began in another browser or at another address. Try again.",
        code="sign_in_expired",
    )
