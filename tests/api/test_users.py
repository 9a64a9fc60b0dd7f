"""Users: invitations, passwords, roles, and the authors of what they do."""

import json
import re
from zipfile import ZipFile

import pytest
from typer.testing import CliRunner

from earmark.accounts import passwords
from earmark.api.bodies import Body
from earmark.cli import app
from earmark.db.accounts.passwords import MAX_ATTEMPTS
from earmark.domain.tenants import Role
from earmark.domain.users import command_actor
from tests.api.test_sessions import SESSION, stranger
from tests.support.service import refusal, until

PASSWORD = "crème brûlée at noon"
ANA = "ana@example.com"

# Any other route is open to viewers if it is a GET, and needs an administrator if not.
VIEWERS_POSTS = {"POST /v1/ask", "POST /v1/rule-previews"}
RULE_WRITING = {"PUT /v1/rules/{name}", "DELETE /v1/rules/{name}"}
EDITORS = RULE_WRITING | {
    *(f"POST /v1/jobs/{{id}}/{what}" for what in ("cancel", "replay", "revisions", "redactions")),
    *(f"POST /v1/{what}" for what in ("jobs", "batches", "recordings", "uploads", "call-lists")),
    "POST /v1/uploads/{id}/complete",
    "POST /v1/batches/{id}/refusals",
    "POST /v1/audio/transcriptions",
    "POST /v1/tasks/retry",
    "PATCH /v1/calls/{id}",
}
ADMINISTRATION = re.compile(
    r"\w+ /v1/(users|keys|webhooks|sso|access-log)|PUT /v1/(profiles|default-profile|redaction)"
)


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "COST", (16, 1, 1))


def browser(api, **credentials):
    client = stranger(api)
    client.headers["X-CSRF-Token"] = client.post(SESSION, json=credentials).json()["csrf_token"]
    return client


def invited(api, email=ANA, tenant="acme", **fields):
    """A browser that has opened a new user's link, and the user's route."""
    made = api.client(tenant).post("/v1/users", json={"email": email, **fields}).json()
    return browser(api, link=made["link"]), f"/v1/users/{made['user']['id']}"


def set_password(client, password=PASSWORD, **more):
    return client.put(f"{SESSION}/password", json={"password": password, **more})


def test_each_role_opens_exactly_its_routes(api):
    roles = ("viewer", "editor", "administrator")
    people = {role: invited(api, f"{role}@example.com", role=role)[0] for role in roles}
    people["edit key"] = api.client(role=Role.EDIT)
    limited = invited(api, role="administrator", limit={"queue": "billing"})[0]
    for path, methods in people["viewer"].get("/openapi.json").json()["paths"].items():
        for method, spec in methods.items():
            if spec.get("security") != [{"key": []}] or {"operator", "session"} & {*spec["tags"]}:
                continue
            route, allowed = f"{method.upper()} {path}", {"administrator"}
            if not ADMINISTRATION.match(route):
                if route in EDITORS:
                    allowed |= {"editor", "edit key"}
                elif method == "get" or route in VIEWERS_POSTS:
                    allowed |= {"viewer", "editor", "edit key"}
            url = re.sub(r"{\w+}", "0", path)
            opened = {who for who in people if people[who].request(method, url).status_code != 403}
            assert opened == allowed, route
            if ADMINISTRATION.match(route) or route in RULE_WRITING:
                assert refusal(limited.request(method, url)) == (403, "limited_access"), route


def test_a_change_holds_at_once_and_disabling_ends_everything(api_on_each_database):
    api = api_on_each_database
    admin, (ana, route) = api.client(), invited(api, " Ana@Example.com ", name="Ana\n Silva")
    user = ana.get(SESSION).json()["user"]
    assert [user[key] for key in ("email", "name", "status")] == [ANA, "Ana Silva", "active"]
    assert refusal(admin.post("/v1/users", json={"email": ANA.upper()})) == (409, "user_exists")
    assert refusal(api.submit(ana)) == (403, "editor_required")

    for wrong in ({"limit": {}}, {"limit": {"queue": []}}, {"role": None}, {"role": "write"}):
        assert admin.patch(route, json=wrong).status_code == 422
    admin.patch(route, json={"role": "editor", "limit": {"queue": "billing"}, "version": 1})
    assert refusal(admin.patch(route, json={"limit": None, "version": 1})) == (409, "stale_version")
    admin.patch(route, json={"name": "Ana"})
    session = ana.get(SESSION).json()
    assert (session["role"], session["limit"]) == ("edit", {"queue": ["billing"]})

    assert set_password(ana).status_code == 204
    first, second = (admin.post(f"{route}/links").json()["link"] for _ in range(2))
    nobody, password = stranger(api), {"email": ANA, "password": PASSWORD}
    assert refusal(nobody.post(SESSION, json={"link": first})) == (401, "link_expired")
    assert admin.patch(route, json={"disabled": True}).json()["status"] == "disabled"
    assert refusal(nobody.post(SESSION, json=password)) == (401, "wrong_password")
    until(lambda: admin.get("/v1/access-log?action=sign_in_refused").json()["items"])
    assert refusal(admin.post(f"{route}/links")) == (409, "user_disabled")
    admin.patch(route, json={"disabled": False})
    assert ana.get(SESSION).status_code == 401
    assert refusal(nobody.post(SESSION, json={"link": second})) == (401, "link_expired")
    assert nobody.post(SESSION, json=password).json()["user"]["name"] == "Ana"


def test_passwords_reveal_no_address_and_changing_one_ends_other_sessions(api):
    ana, route = invited(api)
    for weak in ("short", "a" * 20, ANA):
        assert refusal(set_password(ana, weak)) == (422, "weak_password")
    set_password(ana)
    decomposed = "cre\u0300me bru\u0302le\u0301e at noon"
    phone = browser(api, email=ANA.title(), password=decomposed, tenant="")
    assert refusal(set_password(ana)) == (403, "current_password_required")
    assert refusal(set_password(ana, current="a guess")) == (403, "wrong_password")
    assert set_password(phone, current=PASSWORD).status_code == 204
    assert [each.get(SESSION).status_code for each in (ana, phone)] == [401, 200]
    assert refusal(set_password(api.client())) == (403, "user_required")

    nobody = stranger(api)
    known, unknown = (
        nobody.post(SESSION, json={"email": email, "password": "a guess"})
        for email in (ANA, "nobody@example.com")
    )
    assert (known.status_code, known.text) == (401, unknown.text)

    set_password(invited(api, tenant="zenith")[0])
    password = {"email": ANA, "password": PASSWORD}
    assert nobody.post(SESSION, json=password).text == unknown.text
    assert nobody.post(SESSION, json=password | {"tenant": "zenith"}).json()["tenant"] == "zenith"
    [entry] = api.client().get("/v1/access-log?action=sign_in_refused").json()["items"]
    assert route.endswith(entry["actor"]["id"])


def test_strangers_guesses_lock_out_no_browser_that_has_known_the_password(api):
    laptop, right = invited(api)[0], {"email": ANA, "password": PASSWORD}
    set_password(laptop)
    phone, nobody = browser(api, **right), stranger(api)
    namesake = invited(api, tenant="zenith")[0]
    set_password(namesake, "another tenant's password")
    right["tenant"] = "acme"

    def guess(client):
        for _ in range(MAX_ATTEMPTS):
            answer = client.post(SESSION, json=right | {"password": "a guess"})
            assert refusal(answer) == (401, "wrong_password")

    guess(nobody)
    for client in (nobody, namesake):
        assert refusal(client.post(SESSION, json=right)) == (429, "too_many_attempts")
    assert laptop.delete(SESSION).status_code == 204
    assert laptop.post(SESSION, json=right).status_code == 200
    assert set_password(phone, current=PASSWORD).status_code == 204
    assert laptop.post(SESSION, json=right).status_code == 429  # Its token was the old password's.
    guess(phone)
    assert phone.post(SESSION, json=right).status_code == 429


def test_rights_that_end_while_a_body_arrives_make_no_key(api, monkeypatch):
    ana, route = invited(api, role="administrator")
    user, receive, program = route.split("/")[-1], Body.receive, api.client()
    key = program.get(SESSION).json()["key"]
    before, users = {each.id for each in api.store.keys.all("acme")}, api.store.users
    for client, take_away, status in (
        (ana, lambda: users.update("acme", user, {"role": "editor"}), 403),
        (ana, lambda: users.update("acme", user, {"disabled": True}), 401),
        (program, lambda: api.store.keys.revoke(key), 401),
    ):
        users.update("acme", user, {"role": "administrator"})
        monkeypatch.setattr(Body, "receive", lambda body, act=take_away: (act(), receive(body))[1])
        assert client.post("/v1/keys", json={}).status_code == status
    assert {each.id for each in api.store.keys.all("acme")} == before


def test_an_administrator_cannot_lock_themselves_out(api):
    ana, route = invited(api, role="administrator")
    for change in ({"disabled": True}, {"role": "editor"}, {"limit": {"queue": "billing"}}):
        assert refusal(ana.patch(route, json=change)) == (409, "own_access")
    assert ana.patch(route, json={"name": "Ana"}).json()["version"] == 2

    made = ana.post("/v1/keys", json={"role": "edit", "limit": {"queue": "billing"}}).json()
    assert route.endswith(made["key"]["created_by"])
    session = ana.get(SESSION, headers={"Authorization": f"Bearer {made['api_key']}"}).json()
    assert (session["role"], session["limit"]) == ("edit", {"queue": ["billing"]})


def test_corrections_redactions_rules_and_erasures_name_their_author(api):
    ana, route = invited(api, role="administrator")
    job = f"/v1/jobs/{api.submit(ana).json()['id']}"
    api.work()
    ana.post(f"{job}/revisions", json={"revision": 0, "segments": [{"index": 0, "text": "Hi"}]})
    ana.post(f"{job}/redactions", json={"revision": 1, "times": [{"start": 1, "end": 2}]})
    rule = ana.put("/v1/rules/hi", json={"phrases": ["hi"]}).json()
    assert rule["author"]["name"] == ANA
    assert ana.put("/v1/rules/hi", json=rule).status_code == 200
    ana.post("/v1/erasures", json={"external_id": "nobody"})

    author = {"id": ana.patch(route, json={"name": "Ana"}).json()["id"], "name": "Ana"}

    def authors(path, items="items"):
        return [each["author"] for each in ana.get(path).json()[items]]

    assert authors(f"{job}/revisions") == [None, author, author]
    assert authors(f"{job}/history") == [author, author]
    assert authors("/v1/erasures") == authors("/v1/rules", "rules") == [author]


def test_the_commands_manage_users_who_leave_with_their_tenant(api, monkeypatch, tmp_path):
    monkeypatch.setenv("EARMARK_HOME", str(api.app.settings.home))
    monkeypatch.setenv("EARMARK_SERVER", api.url)
    admin = api.client()

    def run(command):
        return CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout.strip()

    printed = run(f"user invite acme {ANA} --role Editor --limit queue=a --limit queue=b")
    address, link = printed.split("/#link=")
    ana = browser(api, link=link)
    assert (address, ana.get(SESSION).json()["limit"]) == (api.url, {"queue": ["a", "b"]})
    assert "queue=a or b" in run("user list acme")
    assert run(f"user update acme {ANA} --no-limit") == f"Updated {ANA} (editor, all calls)."
    assert json.loads(run(f"user disable acme {ANA} --json"))["status"] == "disabled"
    assert ana.get(SESSION).status_code == 401
    run(f"user enable acme {ANA}")
    ana = browser(api, link=json.loads(run(f"user link acme {ANA} --json"))["link"])
    set_password(ana)

    key = json.loads(run("key create acme --role edit --limit site=paris --json"))
    assert (key["role"], key["limit"]) == ("edit", {"site": ["paris"]})
    changes = admin.get("/v1/access-log", params={"actor": command_actor()}).json()["items"]
    assert [entry["action"] for entry in changes] == ["changed_settings"] * 6

    run(f"tenant export acme {tmp_path / 'acme.zip'}")
    exported = ZipFile(tmp_path / "acme.zip").read("users.json").decode()
    assert [user["email"] for user in json.loads(exported)] == [ANA]
    assert "scrypt" not in exported
    run("tenant erase acme --yes")
    assert (run("user list acme"), ana.get(SESSION).status_code) == ("No users.", 401)
