"""ID tokens, groups, addresses and stored attempts. Nothing here opens a connection."""

import base64
import json

import pytest
from joserfc.jwk import ECKey, OctKey

from earmark.accounts.sso.addresses import require_permitted
from earmark.accounts.sso.tokens import verified_claims
from earmark.db.accounts import sso
from earmark.db.accounts.keyring import Keyring
from earmark.db.accounts.sso import Providers
from earmark.db.accounts.webhooks import Webhooks
from earmark.domain.errors import InvalidRequest, Unauthorized, Unavailable
from earmark.domain.sso import ATTEMPT_LASTS, Attempt, Provider
from tests.support.oidc import KEYS, id_token

ISSUER = "https://id.invalid"
SHARED = OctKey.generate_key(256, {"kid": "first"})


def verify(token, keys=KEYS):
    return verified_claims(token, keys, issuer=ISSUER, client_id="earmark", nonce="n")


def provider(*groups, claim="groups"):
    grants = [dict(zip(("group", "role", "limit"), each, strict=True)) for each in groups]
    settings = {"issuer": ISSUER, "client_id": "earmark", "scopes": [], "groups": grants}
    callback = "https://earmark.invalid/v1/sso/callback"
    return Provider.from_json(settings | {"groups_claim": claim, "redirect_uri": callback})


@pytest.mark.parametrize(
    "fault",
    [
        *({"iss": issuer} for issuer in (f"{ISSUER}/", [ISSUER], None)),
        *({"aud": audience} for audience in ("other", ["earmark", "other"], None)),
        *({"nonce": nonce} for nonce in ("other", None)),
        *({"exp": time} for time in (1, "never", None)),
        *({"sub": subject} for subject in ("", 7, "a\0b", "x" * 256, None)),
        {"azp": "other"},
        {"nbf": 2**40},
        {"key": ECKey.generate_key("P-256")},
    ],
    ids=lambda fault: next(iter(fault)),
)
def test_an_id_token_with_one_fault_is_refused(fault):
    assert verify(id_token(ISSUER, nonce="n"))["sub"] == "ann"
    with pytest.raises(Unauthorized, match="ID token"):
        verify(id_token(ISSUER, **{"nonce": "n"} | fault))


def test_an_id_token_needs_an_asymmetric_signature_by_a_usable_key():
    good = id_token(ISSUER, nonce="n")
    header = base64.urlsafe_b64encode(json.dumps({"alg": "none"}).encode()).decode().rstrip("=")
    for token, keys in (
        (id_token(ISSUER, SHARED, "HS256", nonce="n"), {"keys": [SHARED.as_dict()]}),
        (f"{header}.{good.split('.')[1]}.", KEYS),
        ("not a token", KEYS),
        *((good, keys) for keys in ({}, {"keys": []}, {"keys": [1]}, {"keys": [{"kty": "EC"}]})),
    ):
        with pytest.raises(Unauthorized, match="no valid signature"):
            verify(token, keys)


def test_several_groups_give_what_one_of_them_gives():
    grant_for = provider(
        ("all", "viewer", None),
        ("billing", "editor", {"queue": "billing"}),
        ("sales", "editor", {"queue": "sales"}),
    ).grant_for

    chosen = grant_for({"groups": ["sales", "all", {}, "billing"]})
    assert (chosen.role, chosen.limit.to_json()) == ("editor", {"queue": ["billing"]})
    assert grant_for({"groups": "all"}).limit is None
    for claimed in ("all sales", "All", [], None, {"all": True}, [["all"]]):
        assert grant_for({"groups": claimed}) is None


@pytest.mark.parametrize(
    ("claim", "claims"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["staff"]}}),
        ("https://acme.invalid/groups", {"https://acme.invalid/groups": ["staff"]}),
        ("access.my.app.roles", {"access": {"my.app": {"roles": "staff"}}}),
    ],
)
def test_the_groups_claim_may_be_nested_or_hold_dots(claim, claims):
    settings = provider(("staff", "viewer", None), claim=claim)
    assert settings.grant_for(claims).group == "staff"
    assert settings.grant_for({"groups": ["staff"], "realm_access": "staff"}) is None


def test_an_address_is_public_https_unless_the_operator_allows_it():
    require_permitted(ISSUER, [])
    require_permitted("http://id.invalid", ["id.invalid"])
    require_permitted("http://127.0.0.1:8080/realms/acme", ["127.0.0.1"])
    for url in (
        *("https://127.0.0.1", "https://localhost", "https://[::1]", "https://10.0.0.1"),
        *("http://id.invalid", "id.invalid", "javascript:alert(1)", "https://a:b@id.invalid"),
        *("https://id.invalid:99999", "https://id.invalid:x", "https://"),
    ):
        with pytest.raises(InvalidRequest, match="address"):
            require_permitted(url, [])


def test_attempts_work_once_expire_and_are_limited_for_each_tenant(store, clock, monkeypatch):
    monkeypatch.setattr(sso, "MAX_ATTEMPTS_A_TENANT", 3)
    ours, theirs = (Attempt(tenant, ISSUER, "n", "v") for tenant in ("acme", "other"))
    for attempt in (ours, theirs):
        store.tenants.ensure(attempt.tenant)
    attempts = store.sso_attempts
    attempts.add("theirs", theirs)
    for secret in "abcde":
        clock.advance(1)
        attempts.add(secret, ours)

    assert [*map(attempts.take, "abccd")] == [None, None, ours, None, ours]
    assert attempts.take("theirs") == theirs
    clock.advance(ATTEMPT_LASTS.total_seconds())
    assert attempts.take("e") is None


def test_the_secret_is_encrypted_and_follows_a_change_of_key(store):
    old, new, settings = "o" * 32, "n" * 32, provider(("staff", "viewer", None))
    store.tenants.ensure("acme")
    Providers(store.database, Keyring([old])).save("acme", settings, "hush")
    later = Providers(store.database, Keyring([new]))
    with pytest.raises(Unavailable, match="lacks the key"):
        later.with_secret("acme")

    assert Webhooks(store.database, Keyring([new, old])).encrypt_secrets(rotate=True) == 1
    assert later.with_secret("acme") == (settings, "hush")


def test_a_session_from_a_provider_is_short(store, clock):
    settings = provider(("staff", "viewer", None))
    store.tenants.ensure("acme")
    store.sso_providers.save("acme", settings, None)
    _, session = store.users.sign_in_external("acme", ISSUER, "ann", None, None, "viewer", None)
    assert store.sso_providers.confirm_session("acme", settings, session)

    clock.advance(11 * 3600)
    assert store.sessions.identify(session)
    clock.advance(3600)
    assert store.sessions.identify(session) is None
