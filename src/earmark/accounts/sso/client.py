"""The requests to an identity provider. Authlib makes them, over guarded connections."""

from collections.abc import Sequence
from typing import Any, TypeVar

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import AsyncOAuth2Client
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from earmark.accounts.sso.addresses import address_refused, guard_for, require_permitted
from earmark.accounts.sso.tokens import verified_claims
from earmark.domain.errors import EarmarkError, Unauthorized, Unavailable
from earmark.domain.sso import Attempt, Provider, claim_at
from earmark.domain.webhooks import TryOutcome
from earmark.outbound import GuardedTransport, NoAnswer

SECONDS = 10
MAX_BYTES = 1 << 20

_FAILURES = {
    TryOutcome.TIMEOUT: "took too long to answer",
    TryOutcome.UNRESOLVED: "has a host name that cannot be found",
    TryOutcome.TLS_FAILED: "has a certificate that this server does not trust",
    TryOutcome.BAD_RESPONSE: "sent an answer that is damaged or too large",
}

Document = TypeVar("Document", bound=BaseModel)


class Discovery(BaseModel):
    """The parts of a provider's discovery document that earmark uses."""

    issuer: str
    authorization_endpoint: str = Field(max_length=2000)
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    token_endpoint_auth_methods_supported: list[str] | None = None
    authorization_response_iss_parameter_supported: bool = False


class _Tokens(BaseModel):
    id_token: str
    access_token: str = Field(pattern=r"^[!-~]+$")  # It goes into a header.


class ProviderClient:
    def __init__(self, provider: Provider, allowed: Sequence[str]) -> None:
        self._provider, self._allowed = provider, allowed

    async def discover(self) -> Discovery:
        url = f"{self._provider.issuer.removesuffix('/')}/.well-known/openid-configuration"
        what = "discovery document"
        found = _parsed(Discovery, await self._get(url, what), what)
        if found.issuer != self._provider.issuer:
            raise Unavailable(
                "The identity provider calls itself by another issuer than the one that is set. "
                "They must be equal, also in a final slash.",
                code="issuer_mismatch",
            )
        endpoints = found.authorization_endpoint, found.token_endpoint, found.jwks_uri
        for endpoint in endpoints:
            require_permitted(endpoint, self._allowed)
        return found

    async def authorization_url(self, found: Discovery, attempt: Attempt, state: str) -> str:
        async with self._oauth(found) as oauth:
            url, _ = oauth.create_authorization_url(
                found.authorization_endpoint,
                state=state,
                code_verifier=attempt.verifier,
                nonce=attempt.nonce,
            )
        return url

    async def claims(
        self, found: Discovery, attempt: Attempt, code: str, secret: str | None
    ) -> dict[str, Any]:
        """Exchange the code, and return the person's claims. Userinfo gives those still missing."""
        provider, tokens = self._provider, await self._exchange(found, attempt, code, secret)
        claims = verified_claims(
            tokens.id_token,
            await self._get(found.jwks_uri, "signing keys"),
            issuer=provider.issuer,
            client_id=provider.client_id,
            nonce=attempt.nonce,
        )
        has_groups = claim_at(claims, provider.groups_claim) is not None
        if not found.userinfo_endpoint or (has_groups and claims.keys() & {"name", "email"}):
            return claims
        bearer = {"authorization": f"Bearer {tokens.access_token}"}
        more = await self._get(found.userinfo_endpoint, "user information", bearer)
        if more.get("sub") != claims["sub"]:
            raise _unusable("user information")
        return more | claims if has_groups else claims | more

    async def _exchange(
        self, found: Discovery, attempt: Attempt, code: str, secret: str | None
    ) -> _Tokens:
        try:
            async with self._oauth(found, secret) as oauth:
                answer = await oauth.fetch_token(
                    found.token_endpoint,
                    grant_type="authorization_code",
                    code=code,
                    code_verifier=attempt.verifier,
                )
        except NoAnswer as failure:
            raise _unreachable(failure) from failure
        except AuthlibBaseError as error:
            raise Unauthorized(
                "The identity provider did not confirm the sign-in. If this happens again, "
                "an administrator should check the client id and secret.",
                code="provider_refused",
            ) from error
        except (httpx2.HTTPError, ValueError, TypeError, RecursionError) as error:
            raise _unusable("tokens") from error
        return _parsed(_Tokens, dict(answer), "tokens")

    def _oauth(self, found: Discovery, secret: str | None = None) -> AsyncOAuth2Client:
        offered = found.token_endpoint_auth_methods_supported or ["client_secret_basic"]
        method = "client_secret_basic" if "client_secret_basic" in offered else "client_secret_post"
        return AsyncOAuth2Client(
            self._provider.client_id,
            secret,
            token_endpoint_auth_method=method if secret else "none",
            scope=" ".join(self._provider.scopes),
            redirect_uri=self._provider.redirect_uri,
            code_challenge_method="S256",
            transport=self._transport(found.token_endpoint),
            trust_env=False,
        )

    async def _get(
        self, url: str, what: str, headers: dict[str, str] | None = None
    ) -> dict[str, Any]:
        transport, headers = self._transport(url), {"accept": "application/json", **(headers or {})}
        try:
            answer = await transport.handle_async_request(
                httpx2.Request("GET", url, headers=headers)
            )
            document = from_json(answer.content) if answer.is_success else None
        except NoAnswer as failure:
            raise _unreachable(failure) from failure
        except ValueError as error:
            raise _unusable(what) from error
        if not isinstance(document, dict):
            raise _unusable(what)
        return document

    def _transport(self, url: str) -> GuardedTransport:
        require_permitted(url, self._allowed)
        return GuardedTransport(guard_for(url, self._allowed), SECONDS, max_bytes=MAX_BYTES)


def _parsed(kind: type[Document], document: dict[str, Any], what: str) -> Document:
    try:
        return kind.model_validate(document)
    except ValidationError:
        raise _unusable(what) from None  # The cause would quote the tokens.


def _unusable(what: str) -> EarmarkError:
    return Unavailable(f"The identity provider gave no usable {what}.", code="provider_failed")


def _unreachable(failure: NoAnswer) -> EarmarkError:
    if failure.outcome is TryOutcome.ADDRESS_REFUSED:
        return address_refused()
    reason = _FAILURES.get(failure.outcome, "cannot be reached")
    return Unavailable(f"The identity provider {reason}.", code="provider_failed")
