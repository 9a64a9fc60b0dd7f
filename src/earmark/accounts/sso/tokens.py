"""Verifying an ID token."""

from typing import Any

from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import ExpiredTokenError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from earmark.domain.errors import Unauthorized
from earmark.domain.serializing import storable

# With a symmetric algorithm, whoever knows the client's secret could sign a token.
_ALGORITHMS = (
    *("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"),
    *("ES256", "ES384", "ES512", "EdDSA", "Ed25519"),
)
_CLOCK_SKEW_SECONDS = 60
_MAX_SUBJECT_CHARACTERS = 255


def verified_claims(
    id_token: str, keys: Any, *, issuer: str, client_id: str, nonce: str
) -> dict[str, Any]:
    """Return the claims, if the signature, issuer, audience, times and nonce are all right."""
    # Providers add headers of their own, which the standard says to ignore.
    registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
    try:
        token = jwt.decode(id_token, KeySet.import_key_set(keys), registry=registry)
    except (JoseError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise _invalid("has no valid signature") from error
    try:
        CodeIDToken(
            token.claims,
            token.header,
            options={"iss": {"essential": True, "value": issuer}},
            params={"client_id": client_id, "nonce": nonce},
        ).validate(leeway=_CLOCK_SKEW_SECONDS)
    except ExpiredTokenError as error:
        raise _invalid("has expired, or this server's clock is wrong") from error
    except (JoseError, ValueError, TypeError) as error:
        raise _invalid("was not issued for this sign-in") from error
    # The library takes a list of issuers for valid if one of them matches.
    if token.claims["iss"] != issuer or not _is_subject(token.claims["sub"]):
        raise _invalid("has no usable issuer and subject")
    return token.claims


def _is_subject(value: object) -> bool:
    is_sized = isinstance(value, str) and 0 < len(value) <= _MAX_SUBJECT_CHARACTERS
    return is_sized and storable(value) == value


def _invalid(reason: str) -> Unauthorized:
    return Unauthorized(f"The identity provider's ID token {reason}.", code="invalid_id_token")
