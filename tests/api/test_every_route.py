"""Walks the OpenAPI document, so a new route is either covered or fails here."""

import hashlib
import io
import re
from zipfile import ZipFile

import pytest

from earmark.domain.tenants import Role
from tests.support.service import SSO, belongings

PUBLIC = {"GET /healthz", "GET /readyz", "GET /v1/sso/start", "GET /v1/sso/callback/{tenant}"}
# These serve every role, and name nothing but the caller. See test_sessions.py.
SESSION = {"POST /v1/session", "GET /v1/session", "DELETE /v1/session"}
SESSION |= {"PUT /v1/session/password"}
READING_POSTS = {"POST /v1/ask", "POST /v1/rule-previews"}
ADMINISTRATORS_TAGS = {"access log", "sso", "users"}  # A read-only key cannot even read these.
# What a tenant would send to each route that takes a body, to get at what is another's.
BODIES = {
    "POST /v1/jobs/{id}/revisions": lambda theirs, file: [
        {"json": {"revision": 0, "segments": [{"index": 0, "text": "mine now"}]}}
    ],
    "POST /v1/jobs": lambda theirs, file: [
        {"json": {"recording": theirs["recordings"]}},
        {"files": file, "data": {"batch": theirs["batches"]}},
        {"files": file, "data": {"profile": theirs["profiles"]}},
    ],
    "POST /v1/jobs/{id}/redactions": lambda theirs, file: [
        {"json": {"revision": 0, "times": [{"start": 0, "end": 1}]}}
    ],
    "PUT /v1/default-profile": lambda theirs, file: [{"json": {"name": theirs["profiles"]}}],
    "PATCH /v1/calls/{id}": lambda theirs, file: [{"json": {"name": "mine now"}}],
    "POST /v1/batches/{id}/refusals": lambda theirs, file: [
        {"json": {"items": [{"name": "a.wav", "code": "not_audio", "message": "No."}]}}
    ],
    "PATCH /v1/users/{id}": lambda theirs, file: [{"json": {"disabled": True}}],
    "POST /v1/tasks/retry": lambda theirs, file: [{"json": {"job": theirs["jobs"]}}],
    "POST /v1/batches": lambda theirs, file: [
        {"json": {"items": [], "batch": theirs["batches"]}},
        {"json": {"items": [], "profile": theirs["profiles"]}},
    ],
    "POST /v1/audio/transcriptions": lambda theirs, file: [
        {"files": file, "data": {"model": theirs["profiles"]}}
    ],
}
# Routes that can name nothing of another's: they make something for the caller.
CREATIONS = {
    "PUT /v1/access-log/settings": lambda file: {"json": {"days": 365}},
    "POST /v1/ask": lambda file: {"json": {"question": "What was said?"}},
    "POST /v1/call-lists": lambda file: {"files": {"file": ("calls.csv", b"file\na.wav")}},
    "POST /v1/erasures": lambda file: {"json": {"name": "wav"}},
    "POST /v1/erasures/preview": lambda file: {"json": {"name": "wav"}},
    "POST /v1/redactions": lambda file: {"json": {"all_calls": True, "redact": "all"}},
    "POST /v1/redactions/preview": lambda file: {"json": {"all_calls": True}},
    "PUT /v1/redaction": lambda file: {"json": {"terms": ["s0"]}},
    "PUT /v1/rules/{name}": lambda file: {"json": {"phrases": ["s1"]}},
    "POST /v1/rule-previews": lambda file: {"json": {"phrases": ["s0"]}},
    "POST /v1/keys": lambda file: {"json": {}},
    "POST /v1/users": lambda file: {"json": {"email": "ana@example.com"}},
    "PUT /v1/sso": lambda file: {"json": SSO | {"client_id": "other"}},
    "DELETE /v1/sso": lambda file: {},
    "POST /v1/recordings": lambda file: {"files": file},
    "POST /v1/webhooks": lambda file: {"json": {"url": "https://other.invalid/"}},
    "POST /v1/uploads": lambda file: {"json": {"bytes": 1, "sha256": "0" * 64}},
    "PUT /v1/profiles/{name}": lambda file: {"json": {"language": "fr"}},
}


@pytest.fixture
def routes(api):
    paths = api.client().get("/openapi.json").json()["paths"]
    found = {f"{m.upper()} {path}": spec for path in paths for m, spec in paths[path].items()}
    assert found.keys() >= {*PUBLIC, *SESSION, *BODIES, *CREATIONS}
    return {route: spec for route, spec in found.items() if route not in PUBLIC | SESSION}


def call(client, route, ids=None, **request):
    """A parameter is the id of what the segment before it names."""
    method, path = route.split()
    path = re.sub(r"(\w+)/\{\w+\}", lambda m: f"{m[1]}/{ids[m[1]] if ids else '0'}", path)
    return client.request(method, path, **request)


def text_of(answer):
    if answer.headers["content-type"] == "application/zip":  # It holds the time of day.
        return ZipFile(io.BytesIO(answer.content)).read("manifest.jsonl").decode()
    return answer.text


def test_every_route_needs_a_key_of_the_right_kind(api, routes):
    nobody, reader, operator = api.client(), api.client(role=Role.READ), api.client(None)
    del nobody.headers["Authorization"]
    for route, spec in routes.items():
        assert spec["security"] == [{"key": []}], route
        assert call(nobody, route).status_code == 401, route
        if "operator" in spec["tags"]:
            assert call(api.client(), route).status_code == 403, route
        else:
            assert call(operator, route).status_code == 403, route
            only_reads = route.startswith("GET") or route in READING_POSTS
            only_reads &= not ADMINISTRATORS_TAGS.intersection(spec["tags"])
            assert (call(reader, route).status_code == 403) != only_reads, route


def test_no_route_shows_or_changes_what_is_another_tenants(api, routes, monkeypatch):
    monkeypatch.setattr(api.app.recordings.storage, "presign", lambda key, *_: key)
    routes = {route: spec for route, spec in routes.items() if "operator" not in spec["tags"]}
    owner, stranger = api.client("acme"), api.client("other")
    file = {"file": api.audio("strange.wav")}
    queries = {"GET /v1/recordings": {"sha256": hashlib.sha256(api.audio()[1]).hexdigest()}}
    queries["GET /v1/access-log"] = {"action": "changed_settings"}  # Reading adds other entries.

    def read(client, ids):
        gets = [route for route in routes if route.startswith("GET")]
        answers = {route: call(client, route, ids, params=queries.get(route)) for route in gets}
        return {route: (answer.status_code, text_of(answer)) for route, answer in answers.items()}

    # To the stranger, all is as it was before the owner had anything: lists, sums and errors.
    alone = read(stranger, None)
    theirs = belongings(api, owner)
    call(owner, "GET /v1/jobs/{id}/waveform", theirs)
    assert api.app.playback_runner().run_next()
    before = read(owner, theirs)
    assert {status for status, _ in before.values()} == {200}
    assert read(stranger, theirs) == alone

    for route in routes.keys() - CREATIONS.keys():
        if "requestBody" in routes[route]:
            for request in BODIES[route](theirs, file):
                assert call(stranger, route, theirs, **request).status_code == 404, route
        elif "{" in route:
            assert call(stranger, route, theirs).status_code == 404, route
        else:
            assert route.startswith("GET"), route
    for route, request in CREATIONS.items():
        assert call(stranger, route, theirs, **request(file)).is_success, route
    assert read(owner, theirs) == before

    # Each 404 above was for the key and not for the id. Deletions go last, and the job's
    # last of all, since its recording goes with it.
    for route in sorted(
        routes, key=lambda r: (r.startswith("DELETE"), r == "DELETE /v1/jobs/{id}")
    ):
        if "{" in route:
            assert call(owner, route, theirs).status_code != 404, route
