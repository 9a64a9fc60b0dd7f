"""Single sign-on against a scripted provider. tests/web/test_sso.py uses a real one."""

import json
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest
from typer.testing import CliRunner

from earmark import cli
from earmark.accounts.sso import client
from earmark.domain.errors import InvalidRequest
from tests.support.oidc import CLIENT, DISCOVERY, id_token, scripted_provider

STAFF = {"group": "staff", "role": "viewer", "limit": {"queue": ["billing"]}}


class Company:
    def __init__(self, api, provider):
        self.api, self.provider, self.admin = api, provider, api.client()
        self.settings = {"issuer": provider.url, "client_id": "earmark", "groups": [STAFF]}
        assert self.save(**CLIENT).status_code == 200

    def save(self, **changes):
        return self.admin.put("/v1/sso", json=self.settings | changes)

    def browser(self):
        return self.api.exits.enter_context(httpx2.Client(base_url=self.api.url, trust_env=False))

    def begin(self, browser, **claims):
        """Return the callback's query, with the provider ready to give these claims."""
        going = browser.get("/v1/sso/start?tenant=acme").headers["location"]
        asked = dict(parse_qsl(urlsplit(going).query))
        claims = {"nonce": asked["nonce"], "name": "Ann", "groups": ["staff"]} | claims
        token = id_token(self.provider.url, **claims)
        self.provider.answers["/token"] = {"id_token": token, "access_token": "a"}
        return {"state": asked["state"], "code": "c"}

    def signed_in(self, **claims):
        browser = self.browser()
        assert finish(browser, self.begin(browser, **claims)) == "/calls"
        return browser


@pytest.fixture
def company(start_api):
    with scripted_provider() as provider:
        yield Company(start_api(webhook_allow=["127.0.0.1"]), provider)


def outcome(answer):
    fragment = urlsplit(answer.headers["location"]).fragment
    assert "leak" not in fragment
    return dict(parse_qsl(fragment)).get("error", fragment)


def finish(browser, query, tenant="acme"):
    return outcome(browser.get(f"/v1/sso/callback/{tenant}", params=query))


def is_in(browser):
    return browser.get("/v1/session").status_code == 200


def test_a_sign_in_works_once_in_its_own_browser_and_on_any_process(company, start_api):
    ann, other = company.browser(), company.browser()
    company.begin(other)
    company.begin(ann)  # In another tab.
    query = company.begin(ann)
    assert finish(other, query) == finish(company.browser(), query) == "sign_in_expired"

    second = start_api(webhook_allow=["127.0.0.1"])
    assert outcome(ann.get(f"{second.url}/v1/sso/callback/acme", params=query)) == "/calls"
    assert finish(ann, query) == "sign_in_expired"
    session = ann.get("/v1/session").json()
    assert (session["role"], session["limit"]) == ("read", STAFF["limit"])
    assert outcome(ann.get("/v1/sso/start?tenant=no%00body")) == "sso_not_set_up"
    assert "callback%2Facme" in ann.get("/v1/sso/start?tenant=ACME").headers["location"]
    elsewhere = {"sec-fetch-site": "cross-site"}
    assert outcome(ann.get("/v1/sso/start?tenant=acme", headers=elsewhere)) == "cross_site"


def test_a_code_from_one_tenants_provider_never_goes_to_anothers(company):
    browser, theirs = company.browser(), f"{company.api.url}/v1/sso/callback/zenith"
    assert company.save(redirect_uri=theirs).json()["redirect_uri"].endswith("/callback/acme")
    # acme's provider has passed the browser on to zenith's, which sends no `iss`.
    query = company.begin(browser)
    company.provider.requests.clear()
    assert finish(browser, query, "zenith") == "issuer_mismatch"
    assert (finish(browser, query), company.provider.requests) == ("sign_in_expired", [])


def test_a_person_is_their_subject_and_not_their_address(company):
    invited = company.admin.post("/v1/users", json={"email": "ann@acme.invalid"}).json()["user"]
    first, renamed, namesake = (
        company.signed_in(**claims).get("/v1/session").json()["user"]["id"]
        for claims in (
            {"email": "ann@acme.invalid"},
            {"email": "not an address", "name": "\0" + "n" * 5000},
            {"email": "ann@acme.invalid", "sub": "another"},
        )
    )
    assert first == renamed
    assert len({invited["id"], first, namesake}) == 3

    company.admin.patch(f"/v1/users/{first}", json={"disabled": True})
    browser = company.browser()
    assert finish(browser, company.begin(browser)) == "user_disabled"
    entries = company.admin.get("/v1/access-log", params={"actor": first}).json()["items"]
    assert [entry["action"] for entry in entries] == ["sign_in_refused", "signed_in", "signed_in"]


def test_sessions_end_when_access_is_taken_away(company):
    ann, bob = company.signed_in(), company.signed_in(sub="bob")
    again = company.browser()
    assert finish(again, company.begin(again, groups=["former"])) == "no_group"
    company.save(groups=[STAFF, STAFF | {"group": "new"}], client_secret="another")
    assert (is_in(ann), is_in(again), is_in(bob)) == (False, False, True)

    for take_away in (
        lambda: company.save(groups=[STAFF | {"limit": {"queue": "sales"}}]),
        lambda: company.save(issuer=f"{company.provider.url}/other", **CLIENT),
        lambda: company.admin.delete("/v1/sso"),
    ):
        company.save(**CLIENT)
        earlier, meanwhile = company.signed_in(), company.browser()
        query = company.begin(meanwhile, sub="bob")
        answers = company.provider.answers
        answers["/token"] = lambda tokens=answers["/token"], act=take_away: (act(), tokens)[1]

        assert finish(meanwhile, query) == "sign_in_expired"
        assert (is_in(earlier), is_in(meanwhile)) == (False, False)


def test_a_faulty_provider_signs_nobody_in_and_is_not_quoted(company):
    answers, browser = company.provider.answers, company.browser()
    good = answers[DISCOVERY]
    for discovery, code in (
        (good | {"issuer": "https://leak.invalid"}, "issuer_mismatch"),
        (good | {"authorization_endpoint": "javascript:leak"}, "address_refused"),
        (good | {"padding": "x" * client.MAX_BYTES}, "provider_failed"),
        ((302, good), "provider_failed"),
        (["leak"], "provider_failed"),
    ):
        answers[DISCOVERY] = discovery
        assert outcome(browser.get("/v1/sso/start?tenant=acme")) == code
    answers[DISCOVERY] = good

    for path, answer, code in (
        ("/token", (400, {"error": "leak"}), "provider_refused"),
        ("/token", (500, "leak"), "provider_failed"),
        ("/token", (307, {}), "provider_failed"),
        ("/token", ["leak"], "provider_failed"),
        ("/token", {"id_token": "leak", "access_token": "a"}, "invalid_id_token"),
        ("/userinfo", {"sub": "bob", "groups": ["staff"]}, "provider_failed"),
        ("/userinfo", {"sub": "ann"}, "no_group"),
    ):
        query = company.begin(browser, groups=None)
        answers[path] = answer
        assert finish(browser, query) == code, answer
    company.provider.requests.clear()
    assert finish(browser, company.begin(browser) | {"iss": "leak"}) == "issuer_mismatch"
    denied = {"state": company.begin(browser)["state"], "error": "leak"}
    assert finish(browser, denied) == "provider_refused"
    assert (is_in(browser), company.provider.requests) == (False, [])


def test_a_provider_that_the_operator_no_longer_allows_is_not_contacted(company, start_api):
    strict = start_api()
    assert strict.client().put("/v1/sso", json=company.settings).json()["code"] == "address_refused"
    answer = company.browser().get(f"{strict.url}/v1/sso/start?tenant=acme")
    assert (outcome(answer), company.provider.requests) == ("address_refused", [])


def test_the_secret_is_never_shown_nor_kept_for_another_issuer(company):
    shown = company.admin.get("/v1/sso")
    assert "s3cret" not in shown.text
    assert shown.json()["redirect_uri"] == f"{company.api.url}/v1/sso/callback/acme"
    assert company.save(**shown.json()).json() == shown.json() | {"has_secret": True, "version": 2}
    assert company.save(version=1).json()["code"] == "stale_version"
    assert company.save(issuer="https://id.invalid").json()["code"] == "secret_required"
    for wrong in (
        {"groups": []},
        {"groups": [STAFF, STAFF]},
        {"groups": [STAFF | {"limit": {}}]},
        {"redirect_uri": "https://earmark.invalid/a;b/v1/sso/callback"},
    ):
        assert company.save(**wrong).status_code == 422, wrong
    assert company.save(client_secret="").json()["has_secret"] is False


def test_the_commands_set_show_and_remove_a_provider(api, tmp_path):
    def run(line, **options):
        home = {"EARMARK_HOME": str(api.app.settings.home)}
        arguments = ["sso", *line.split()]
        return CliRunner().invoke(cli.app, arguments, env=home, catch_exceptions=False, **options)

    admin, file = api.client(), tmp_path / "secret.txt"
    first = "--issuer https://id.invalid --client-id e --server https://earmark.invalid/tools/"
    groups = "--viewer cn=a:b --editor cn=a --limit cn=a:b:queue=x --limit cn=a:b:queue=y"
    run(f"set acme {first} {groups} --ask-secret", input="typed\n")
    assert api.store.sso_providers.with_secret("acme")[1] == "typed"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        file.write_bytes(f"{encoding} \r\n".encode(encoding))
        run(f"set acme --secret-file {file}")
        assert api.store.sso_providers.with_secret("acme")[1] == encoding
    with pytest.raises(InvalidRequest, match="gives a role"):
        run("set acme --viewer leads --limit laeds:queue=x")

    shown = json.loads(run("show acme --json").stdout)
    assert shown == admin.get("/v1/sso").json()
    assert shown["redirect_uri"] == "https://earmark.invalid/tools/v1/sso/callback/acme"
    assert shown["groups"] == [
        {"group": "cn=a", "role": "editor", "limit": None},
        {"group": "cn=a:b", "role": "viewer", "limit": {"queue": ["x", "y"]}},
    ]
    assert "with a secret" in run("show acme").stdout
    run("remove acme")
    assert admin.get("/v1/sso").status_code == 404
    entries = admin.get("/v1/access-log?action=changed_settings").json()["items"]
    assert [each["details"]["operation"] for each in entries] == ["delete_sso", *["set_sso"] * 4]
