"""What routes and commands leave in the access log."""

import csv
import io
import json

import pytest
from typer.testing import CliRunner

from earmark import cli
from earmark.api.access_log import RECORDED, SELF_RECORDING, UNRECORDED
from earmark.domain.errors import DiskFull, InvalidRequest
from earmark.domain.tenants import Role
from tests.support.service import refusal

PASSWORD = "several unrelated words"


def entries(client, **filters):
    return client.get("/v1/access-log", params=filters).json()["items"][::-1]


def story(client, **filters):
    return [(each["action"], each["details"]["operation"]) for each in entries(client, **filters)]


@pytest.fixture
def job(api):
    sent = api.submit(api.client(), "zanzibar.wav", metadata='{"queue": "zanzibar"}').json()
    api.work()
    api.app.update_index(by_meaning=False)
    return sent


def test_every_route_says_what_it_records(api):
    paths = api.client().get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    listed = [*RECORDED, *SELF_RECORDING, *UNRECORDED]
    assert len(listed) == len(set(listed))
    assert set(listed) - routes == set()
    # What is not listed is recorded as a change of settings, which suits only these.
    settings = "session/password users keys sso profiles rules redaction webhooks operator/tenants"
    for route in routes - set(listed):
        method, path = route.split()
        assert method != "GET", route
        assert any(f"{path}/".startswith(f"/v1/{each}/") for each in settings.split()), route


def test_a_calls_life_is_recorded_once_for_each_thing_and_without_content(api, job):
    client, path, call = api.client(), f"/v1/jobs/{job['id']}", job["submission"]["call"]
    for poll in ("?transcript=false", "/revisions", "/story", "/waveform", "/audio"):
        client.get(path + poll)  # The audio is refused, since it is not ready.
    api.client(role=Role.READ).delete(path)
    api.client("other").get(path)
    assert story(client) == [("submitted", "submit_job")]

    assert api.app.playback_runner().run_next()
    for part in ("", "/transcript", "/insights", "/summary", "/history", "/revisions/0"):
        assert client.get(path + part).is_success
    for first in (0, 100, 200):
        assert client.get(f"{path}/audio", headers={"Range": f"bytes={first}-"}).status_code == 206
    client.get(f"{path}/audio?download=true")
    client.post(f"{path}/revisions", json={"revision": 0, "segments": [{"index": 0, "text": "x"}]})
    client.patch(f"/v1/calls/{call}", json={"name": "zanzibar too"})
    client.post(f"{path}/redactions", json={"revision": 1, "times": [{"start": 0, "end": 1}]})
    page = client.get("/v1/search", params={"q": "zanzibar", "mode": "words"})
    assert page.is_success
    client.post("/v1/ask", json={"question": "Who is in zanzibar?"})
    client.get("/v1/calls/export?table=segments&name=zanzibar")
    client.put("/v1/rules/greeting", json={"phrases": ["zanzibar"]})
    receipt = client.post("/v1/erasures", json={"metadata": {"queue": "zanzibar"}}).json()

    of_call = entries(client, call=call)
    assert [each["action"] for each in of_call] == [
        *("submitted", "read", "played", "exported"),
        *("corrected", "corrected", "redacted", "erased"),
    ]
    assert of_call[-1]["target"] == receipt["id"]
    assert of_call[-1]["actor"] == of_call[1]["actor"] != of_call[0]["actor"]
    assert [
        (each["action"], each["target"]) for each in entries(client) if each not in of_call
    ] == [
        *[("searched", None)] * 2,
        ("exported", None),
        ("changed_settings", "greeting"),
        ("erased", receipt["id"]),
    ]

    first = client.get("/v1/access-log?limit=10").json()
    rest = entries(client, cursor=first["next_cursor"])
    assert rest + first["items"][::-1] == entries(client)
    text = client.get("/v1/access-log?format=csv").content.decode("utf-8-sig")
    assert "zanzibar" not in text
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["id"] for row in rows] == [each["id"] for each in entries(client)][::-1]
    assert json.loads(rows[0]["details"])["operation"] == "get_access_log"
    assert entries(api.client("other")) == []
    assert api.client(role=Role.READ).get("/v1/access-log").status_code == 403


def test_each_route_that_hands_out_speech_records_it_or_fails(working, job, monkeypatch):
    api, path = working, f"/v1/jobs/{job['id']}"
    client = api.client()
    recording = api.upload(client, "zanzibar.wav")
    sent = {"json": {"items": [recording]}, "headers": {"Idempotency-Key": "1"}}
    [batch] = {client.post("/v1/batches", **sent).json()["id"] for _ in range(2)}
    assert [each["target"] for each in entries(client, action="submitted")] == [None, batch]
    form = {"files": {"file": api.audio("zanzibar.wav")}, "data": {"model": "whisper-1"}}
    parts = ("", "/transcript", "/insights", "/summary", "/history", "/revisions/0")
    asks = [
        *(("GET", path + part, {}) for part in parts),
        ("GET", "/v1/search?q=s0&mode=words", {}),
        ("GET", f"/v1/batches/{batch}/transcripts", {}),
        ("GET", "/v1/calls/export", {}),
        ("POST", "/v1/rule-previews", {"json": {"phrases": ["s0"]}}),
        ("POST", "/v1/audio/transcriptions", form),
    ]

    def full(*_):
        raise DiskFull("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(api.store.access_log, "add", full)
        for method, url, request in asks:
            assert client.request(method, url, **request).status_code == 507, url
        assert refusal(client.get(path)) == (507, "disk_full")
        browser = api.client()
        assert browser.post("/v1/session").is_success
        assert browser.delete("/v1/session").status_code == 204
    assert client.post("/v1/audio/transcriptions", **form).is_success
    assert story(client)[2:] == [(done, "create_transcription") for done in ("submitted", "read")]


def test_a_cancellation_and_an_erasure_by_a_later_id_are_found_by_their_call(api):
    client = api.client()
    first = api.submit(client, once=True).json()
    assert client.post(f"/v1/jobs/{first['id']}/cancel").is_success
    call, later = first["submission"]["call"], api.submit(client, once=True).json()["submission"]
    assert later["id"] != later["call"] == call
    assert client.delete(f"/v1/calls/{later['id']}").is_success
    actions = [each["action"] for each in entries(client, call=call)]
    assert actions == ["submitted", "cancelled", "submitted", "erased"]


def test_later_pages_of_a_search_are_no_new_search(api, job):
    client = api.client()
    api.submit(client, "second.wav")
    api.work()
    api.app.update_index(by_meaning=False)
    query = {"q": "s0", "mode": "words", "limit": 1}
    query["cursor"] = client.get("/v1/search", params=query).json()["next_cursor"]
    for reader in (client, api.client()):  # A cursor hides nobody else's reading.
        assert reader.get("/v1/search", params=query).json()["results"]
    first, second = entries(client, action="searched")
    assert first["actor"] != second["actor"]


def test_people_and_the_operator_are_named(api):
    admin, browser = api.client(), api.client()
    del browser.headers["Authorization"]
    invited = admin.post("/v1/users", json={"email": "ana@example.com", "name": "Ana"}).json()
    token = browser.post("/v1/session", json={"link": invited["link"]}).json()["csrf_token"]
    browser.put(
        "/v1/session/password", json={"password": PASSWORD}, headers={"X-CSRF-Token": token}
    )
    browser.delete("/v1/session")
    for email in ("ana@example.com", "nobody@example.com"):
        browser.post("/v1/session", json={"email": email, "password": "wrong"})
    api.client(None).patch("/v1/operator/tenants/acme", json={"weight": 2})

    made, *hers, changed = entries(admin)
    assert (made["target"], made["details"]["role"]) == (invited["user"]["id"], "viewer")
    assert hers == entries(admin, actor=" Ana@Example.com")
    assert [(each["actor"]["name"], each["action"]) for each in [*hers, changed]] == [
        *(("Ana", action) for action in ("signed_in", "changed_settings", "signed_out")),
        ("Ana", "sign_in_refused"),
        ("the operator", "changed_settings"),
    ]


def test_commands_are_recorded_and_read_the_log_here_and_on_a_server(
    api, job, monkeypatch, tmp_path
):
    monkeypatch.setenv("EARMARK_HOME", str(api.app.settings.home))
    monkeypatch.setenv("EARMARK_MODEL", "tiny")
    home, server = ("--tenant", "acme"), ("--server", api.url, "--key", api.key())

    def run(*arguments):
        result = CliRunner().invoke(cli.app, [*map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    call = job["submission"]["call"]
    run("calls", "show", call, "--transcript", *home)
    run("calls", "erase", "--id", call, "--yes", *home)
    listed = [
        run("access-log", "--call", call, "--actor", "command", "--from", "2020", "--json", *place)
        for place in (home, server)
    ]
    assert listed[0] == listed[1]
    assert [json.loads(line)["action"] for line in listed[0].splitlines()] == ["erased", "read"]

    for place, days, kept in ((home, " 365", 365), (server, "Forever", None)):
        assert json.loads(run("access-log", "--keep-days", days, "--json", *place))["days"] == kept
        run("access-log", "--action", "read", "--out", tmp_path / "log.csv", *place)
        assert (tmp_path / "log.csv").read_text("utf-8-sig").count(job["id"]) == 1
    with pytest.raises(InvalidRequest, match="90 to"):
        run("access-log", "--keep-days", 0, *home)
    changes = [("changed_settings", "set_access_log_settings"), ("exported", "get_access_log")]
    assert story(api.client())[-4:] == changes * 2
