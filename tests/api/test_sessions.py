"""Signing a browser in: the cookie, its guards and the one-time link."""

import re

import pytest
from sqlalchemy import select

from earmark.db.schema import sessions
from earmark.domain.tenants import Role
from tests.support.service import client_for, refusal, serve

SESSION = "/v1/session"


def stranger(api):
    client = api.client()
    del client.headers["Authorization"]
    return client


def signed_in(api, tenant="acme", role=Role.WRITE):
    """A client with only the cookie, and its session."""
    client = api.client(tenant, role)
    session = client.post(SESSION).json()
    del client.headers["Authorization"]
    client.headers["X-CSRF-Token"] = session["csrf_token"]
    return client, session


def new_link(api):
    api.store.tenants.ensure("acme")
    return api.store.sessions.link(api.store.keys.create("acme")[0].id)


def test_a_cookie_stands_for_the_key_until_signing_out(api_on_each_database):
    api = api_on_each_database
    client, session = signed_in(api)
    secret = client.cookies["earmark_session"]

    assert (session["tenant"], session["role"]) == ("acme", "write")
    assert client.get(SESSION).json() == session
    assert api.submit(client).status_code == 202
    with api.store.database.read() as tx:
        [stored] = tx.execute(select(sessions)).all()
    assert secret not in str(stored) + str(session)

    assert client.delete(SESSION).status_code == 204
    assert not client.cookies
    kept = {"Cookie": f"earmark_session={secret}"}
    assert refusal(client.get("/v1/jobs", headers=kept)) == (401, "unauthorized")


def test_the_cookie_is_kept_from_scripts_other_sites_and_plain_http(api):
    def attributes(**headers):
        answer = api.client().post(SESSION, headers=headers)
        return set(answer.headers["set-cookie"].lower().split("; ")[1:])

    always = {"httponly", "samesite=strict", "max-age=604800"}
    assert attributes(Origin=api.url) == always
    assert attributes(Origin="https://earmark.invalid") == always | {"secure"}
    assert attributes(**{"X-Forwarded-Proto": "https"}) == always | {"secure"}


def test_every_route_takes_the_cookie_and_every_change_needs_its_token(api):
    tenant, operator, other = signed_in(api)[0], signed_in(api, None)[0], signed_in(api)[1]
    for path, methods in tenant.get("/openapi.json").json()["paths"].items():
        for method, spec in methods.items():
            is_public = spec.get("security") != [{"key": []}]
            if is_public or not path.startswith("/v1/") or (method, path) == ("delete", SESSION):
                continue
            client = operator if "operator" in spec["tags"] else tenant
            call = method, re.sub(r"{\w+}", "0", path)
            answer = client.request(*call, headers={"X-CSRF-Token": ""})
            assert ("csrf_token_required" in answer.text) == (method != "get"), call
            for token in (other["csrf_token"], "é".encode()):
                answer = client.request(*call, headers={"X-CSRF-Token": token})
                code = "other_session" if method == "get" else "csrf_token_required"
                assert (answer.status_code, code in answer.text) == (403, True), call
            if call != ("put", f"{SESSION}/password"):  # That is for users only.
                answer = client.request(*call)
                assert answer.status_code not in (401, 403), call
                assert answer.headers["cache-control"] == "no-store", call


def test_a_session_has_its_keys_role_and_rate(api):
    reader, operator = signed_in(api, role=Role.READ)[0], signed_in(api, None)[0]
    assert refusal(api.submit(reader)) == (403, "read_only_key")
    assert refusal(reader.get("/v1/operator/overview")) == (403, "operator_key_required")
    assert refusal(operator.get("/v1/jobs")) == (403, "tenant_key_required")
    assert reader.delete(SESSION).status_code == operator.delete(SESSION).status_code == 204

    writer = signed_in(api)[0]
    api.store.tenants.update("acme", requests_per_minute=1)
    assert [writer.get("/v1/jobs").status_code for _ in range(2)] == [200, 429]


def test_signing_out_always_works(api):
    client, _ = signed_in(api)
    secret = client.cookies["earmark_session"]
    api.store.tenants.update("acme", requests_per_minute=0, suspended=True)
    assert refusal(client.get(SESSION)) == (429, "rate_limited")
    elsewhere = {"Sec-Fetch-Site": "same-site"}
    assert refusal(client.delete(SESSION, headers=elsewhere)) == (403, "cross_site")

    assert client.delete(SESSION, headers={"X-CSRF-Token": "stale"}).status_code == 204
    assert not client.cookies
    assert api.store.sessions.identify(secret) is None
    for ended in ({}, {"Cookie": f"earmark_session={secret}"}):
        assert client.delete(SESSION, headers=ended).status_code == 204


def test_the_polls_of_open_pages_leave_the_request_rate_to_other_work(api):
    page, program = signed_in(api)[0], api.client()
    poll = f"/v1/jobs/{api.submit(program).json()['id']}/revisions?after=0"
    api.work()
    api.store.tenants.update("acme", requests_per_minute=1)
    assert [page.get(poll).status_code for _ in range(2)] == [200, 429]
    assert [program.get(poll).status_code for _ in range(2)] == [200, 429]


def test_a_key_goes_before_a_cookie_and_needs_no_token(api):
    client, _ = signed_in(api)
    del client.headers["X-CSRF-Token"]
    client.headers.update({"Authorization": f"Bearer {api.key('zenith')}"})
    client.headers["Sec-Fetch-Site"] = "cross-site"
    assert api.submit(client).status_code == 202
    assert client.get(SESSION).json()["tenant"] == "zenith"
    wrong = {"Authorization": "Bearer em_wrong", "Sec-Fetch-Site": "same-origin"}
    assert refusal(client.get("/v1/jobs", headers=wrong)) == (401, "unauthorized")


@pytest.mark.parametrize("how", ["revoked", "erased"])
def test_sessions_and_links_end_with_their_key(api_on_each_database, how):
    api = api_on_each_database
    (client, session), (bystander, _) = signed_in(api), signed_in(api, "zenith")
    link = api.store.sessions.link(session["key"])

    if how == "revoked":
        api.store.keys.revoke(session["key"])
    else:
        api.store.retention.begin_erasing("acme")

    assert refusal(client.get("/v1/jobs")) == (401, "unauthorized")
    assert refusal(client.post(SESSION, json={"link": link})) == (401, "link_expired")
    assert bystander.get("/v1/jobs").status_code == 200


def test_another_site_can_neither_sign_in_nor_use_the_cookie(api):
    client, link = stranger(api), new_link(api)
    for site in ("cross-site", "same-site"):
        headers = {"Sec-Fetch-Site": site}
        for answer in (
            client.post(SESSION, json={"link": link}, headers=headers),
            signed_in(api)[0].get("/v1/jobs", headers=headers),
        ):
            assert refusal(answer) == (403, "cross_site")
    # What a form can send, from a browser that does not say where the form is.
    as_text = {"content": f'{{"link": "{link}"}}', "headers": {"Content-Type": "text/plain"}}
    assert client.post(SESSION, **as_text).status_code == 415
    assert not client.cookies

    assert client.post(SESSION, json={"link": link}).json()["tenant"] == "acme"


def test_bad_sign_ins_are_refused(api):
    client = stranger(api)
    assert refusal(client.post(SESSION)) == refusal(client.get(SESSION)) == (401, "unauthorized")
    assert refusal(client.post(SESSION, json={"link": "\0"})) == (401, "link_expired")
    assert refusal(client.post(SESSION, json={})) == (422, "invalid_request")
    assert refusal(client.post(SESSION, json={"link": "x" * 2000})) == (413, "too_large")


def test_signing_in_again_ends_the_browsers_earlier_session(api):
    client, _ = signed_in(api)
    earlier = client.cookies["earmark_session"]
    assert client.post(SESSION, json={"link": new_link(api)}).is_success
    assert api.store.sessions.identify(earlier) is None


def test_the_first_start_and_the_command_print_links_that_work_once(earmark):
    process, url = serve(earmark, "--workers", 0)
    first = next(line for line in process.stdout if "#link=" in line)
    second = earmark("key", "link", "local", "--read-only", "--server", url).stdout

    for printed, role in ((first, "write"), (second, "read")):
        address, link = printed.strip().split("/#link=")
        with client_for(address, "unused") as client:
            del client.headers["Authorization"]
            session = client.post(SESSION, json={"link": link}).json()
            assert (session["tenant"], session["role"]) == ("local", role)
            assert refusal(client.post(SESSION, json={"link": link})) == (401, "link_expired")
            assert client.get("/v1/jobs").status_code == 200
        assert link not in (earmark.folder / "serve.log").read_text()
