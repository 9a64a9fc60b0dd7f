"""Walks the OpenAPI document as a limited caller, so a new route is either covered or fails here.

All that is hidden holds the word "secret", or has an id that the test has noted.
"""

import base64
import csv
import hashlib
import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pytest

from earmark.domain.errors import InvalidRequest
from earmark.domain.jobs import Failure
from earmark.domain.limits import AccessLimit, limited_to
from earmark.domain.tables import TOKEN_HEADER
from earmark.domain.tasks import TaskKind
from earmark.search.ask import Asker
from earmark.search.finder import EVERYTHING
from tests.support.service import client_for, refusal, until

LIMIT = {"queue": ["billing", "refunds"], "site": 7}
SEEN = {"queue": "billing", "site": 7}
HIDDEN = {"queue": "billing", "site": "secret", "secret-key": "x"}  # It meets one key of two.

# These open no tenant's calls.
ELSEWHERE = re.compile(r"\S+ /(healthz|readyz|metrics|v1/(operator/.*|session.*|sso/.+))")
REFUSED = re.compile(
    r"\S+ /v1/(keys|users|webhooks|sso|access-log)\b.*"
    r"|(PUT|DELETE) /v1/(profiles/{name}|rules/{name}|default-profile|redaction)"
)
QUESTIONS = ("Who wants a refund?", "Who is Secret?", "What was it about?")
# The requests to each route that reads, and what the first of its answers must show.
READS = {
    "GET /v1/calls": ("seen-shared", [{}, {"metadata": "site=secret"}, {"rule": "refund"}]),
    "GET /v1/calls/{id}": ("seen-shared", [{}]),
    "GET /v1/calls/export": (
        "seen-shared",
        [{"table": table} for table in ("calls", "segments", "words", "rules")],
    ),
    "GET /v1/jobs": ("seen-shared", [{}, {"external_id": "secret-shared"}]),
    "GET /v1/jobs/{id}": ("seen-shared", [{}, {"wait": 1}]),
    "GET /v1/jobs/{id}/story": ("seen-shared", [{}]),
    "GET /v1/jobs/{id}/transcript": ("seen-shared", [{"format": "rttm"}, {}]),
    "GET /v1/jobs/{id}/revisions": ('"revision":1', [{}]),
    "GET /v1/jobs/{id}/revisions/{revision}": ("s0", [{}]),
    "GET /v1/jobs/{id}/history": ("refund", [{}]),
    "GET /v1/jobs/{id}/waveform": ("ready", [{}]),
    "GET /v1/jobs/{id}/audio": ("-", [{"download": True}]),
    "GET /v1/jobs/{id}/insights": ("refund", [{}]),
    "GET /v1/jobs/{id}/summary": ("refund", [{}]),
    "GET /v1/tasks": ("seen-failure", [{}]),
    "GET /v1/search": (
        "seen-shared",
        [{"q": q, "mode": mode} for q in ("refund", "secret") for mode in ("words", "meaning")],
    ),
    "POST /v1/ask": ("seen-", [{"question": question} for question in QUESTIONS]),
    "GET /v1/reports": (
        "refunds",
        [{"by": "queue"}, {"by": "site"}, {"by": "none"}, {"by": "day"}],
    ),
    "GET /v1/reports/keys": ("queue", [{}]),
    "GET /v1/rules": ("refund", [{}]),
    "GET /v1/rules/{name}": ("refund", [{}]),
    "POST /v1/rule-previews": ("seen-shared", [{"phrases": ["refund"]}]),
    "GET /v1/batches": ("bat", [{}]),
    "GET /v1/batches/{id}": ("bat", [{}]),
    "GET /v1/batches/{id}/items": ("seen-shared", [{}]),
    "GET /v1/batches/{id}/transcripts": ("seen-shared", [{}]),
    "GET /v1/batches/{id}/refusals": ("seen-refusal", [{}]),
    "GET /v1/recordings/{id}": ("seen-shared", [{}]),
    "GET /v1/erasures": ("items", [{}]),
    "GET /v1/erasures/{id}": ("calls_left", [{}]),
    "GET /v1/usage": ('"jobs":3', [{}]),
    "GET /v1/usage/ledger": ("seen-shared", [{}, {"format": "csv"}]),
    "GET /v1/profiles": ("glossary", [{}]),
    "GET /v1/profiles/{name}": ("glossary", [{}]),
    "GET /v1/default-profile": ("default", [{}]),
    "GET /v1/redaction": ("terms", [{}]),
    "GET /v1/models": ("default", [{}]),
    "GET /v1/models/{id}": ("default", [{}]),
}


def writes(hidden, file):
    """What each other route is sent, to get at what is hidden. Their own tests go further."""
    form = {"files": {"file": file}, "data": {"metadata": json.dumps(SEEN)}}
    digest, secret = hashlib.sha256(file[1]).hexdigest(), {"name": "secret"}
    refused = {"items": [{"name": "a.wav", "code": "not_audio", "message": "No."}]}
    edit = {"revision": 1, "segments": [{"index": 0, "text": "mine"}]}
    return {
        "GET /v1/recordings": {"params": {"sha256": digest}},
        "PATCH /v1/calls/{id}": {"json": {"metadata": SEEN}},
        "DELETE /v1/calls/{id}": {},
        "DELETE /v1/jobs/{id}": {},
        "DELETE /v1/recordings/{id}": {},
        "POST /v1/jobs/{id}/cancel": {},
        "POST /v1/jobs/{id}/replay": {},
        "POST /v1/jobs/{id}/revisions": {"json": edit},
        "POST /v1/jobs/{id}/redactions": {
            "json": {"revision": 1, "times": [{"start": 0, "end": 1}]}
        },
        "POST /v1/batches/{id}/refusals": {"json": refused},
        "POST /v1/uploads/{id}/complete": {},
        "POST /v1/tasks/retry": {"json": {"job": hidden["jobs"]}},
        "POST /v1/erasures/preview": {"json": secret},
        "POST /v1/erasures": {"json": secret},
        "POST /v1/redactions/preview": {"json": {"all_calls": True}},
        "POST /v1/redactions": {"json": secret | {"redact": "all"}},
        "POST /v1/uploads": {"json": {"bytes": len(file[1]), "sha256": digest}},
        "POST /v1/jobs": {"json": {"recording": hidden["recordings"], "metadata": SEEN}},
        "POST /v1/batches": {"json": {"items": [], "batch": hidden["batches"]}},
        "POST /v1/call-lists": {"files": {"file": ("calls.csv", b"file\na.wav")}},
        "POST /v1/recordings": {"files": {"file": ("mine.wav", b"not audio")}},
        "POST /v1/audio/transcriptions": form | {"data": {"model": "no-such-model"}},
    }


class Company:
    """A tenant's calls, made by its administrator, and a limited key that sees some."""

    def __init__(self, api):
        self.api, self.admin, self.hidden_ids = api, api.client(), set()
        self.limited = self.limited_to(LIMIT)
        # Every text is near every other, so only the limit keeps a passage from being a hit.
        alike = lambda texts: np.full((len(texts), 384), 384**-0.5, np.float32)  # noqa: E731
        api.app._embedder = SimpleNamespace(name="alike", embed=alike)
        api.service.finder = replace(api.service.finder, reader=lambda: None)
        api.service.asker = Asker(api.service.finder)

    def limited_to(self, limit):
        _, secret = self.api.store.keys.create("acme", limit=AccessLimit.from_json(limit))
        return self.api.exits.enter_context(client_for(self.api.url, secret))

    def add(self, name, metadata, audio=None, text=None, **fields):
        file = f"{name}.wav", self.api.audio(audio or name)[1]
        fields |= {"metadata": json.dumps(metadata), "external_id": name}
        job = self.admin.post("/v1/jobs", files={"file": file}, data=fields).json()
        sent = job["submission"]
        self.api.work()
        if text:
            edit = {"revision": 0, "segments": [{"index": 1, "text": text}]}
            self.admin.post(f"/v1/jobs/{job['id']}/revisions", json=edit).raise_for_status()
        if "secret" in name:
            self.hidden_ids |= {sent["id"], *([] if audio else [job["id"], job["recording"]])}
        return {"calls": sent["call"], "jobs": job["id"], "recordings": job["recording"]}

    def batch(self, *refused):
        id = self.admin.post("/v1/batches", json={"items": []}).json()["id"]
        self.refuse(id, *refused)
        return id

    def refuse(self, batch, *refused):
        items = [{"name": n, "metadata": m, "code": "no", "message": n} for n, m in refused]
        self.admin.post(f"/v1/batches/{batch}/refusals", json={"items": items}).raise_for_status()

    def settle(self):
        self.api.app.update_insights("acme")
        self.api.app.update_index("acme")

    def fail_task(self, job, message):
        tasks = self.api.store.tasks
        tasks.request("acme", job, TaskKind.PLAYBACK)
        lease = tasks.claim(TaskKind.PLAYBACK, self.api.app.settings.lease_time)
        tasks.fail(lease, Failure("no", "Error", message, None), terminal=True)

    def checked(self, answer):
        """Return all that an answer shows, which must be nothing hidden."""
        text = answer.text
        if answer.headers.get("content-type") == "application/zip":
            archive = ZipFile(io.BytesIO(answer.content))
            text = str({name: archive.read(name) for name in archive.namelist()})
        token = base64.urlsafe_b64decode(answer.headers.get(TOKEN_HEADER, "") + "==").decode()
        text += token + answer.headers.get("content-disposition", "")
        assert "secret" not in text, answer.url
        assert not [id for id in self.hidden_ids if id in text], answer.url
        return text


def call(client, route, ids, **request):
    method, path = route.split()
    path = re.sub(r"([\w-]+)/\{\w+\}", lambda m: f"{m[1]}/{ids.get(m[1], '0')}", path)
    return client.request(method, path, **request)


def read(client, route, ids):
    where = "params" if route.startswith("GET") else "json"
    return [call(client, route, ids, **{where: given}) for given in READS[route][1]]


def test_no_route_shows_a_limited_caller_what_is_hidden(api_on_each_database, monkeypatch):
    company = Company(api := api_on_each_database)
    admin, limited = company.admin, company.limited
    paths = admin.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    admin.put("/v1/profiles/listed", json={"glossary": ["secret"]}).raise_for_status()
    admin.put("/v1/redaction", json={"terms": ["secret"], "keep": ["secret"]}).raise_for_status()
    admin.put("/v1/rules/refund", json={"phrases": ["refund"]}).raise_for_status()
    hook = {
        "url": "https://hooks.invalid/",
        "event_types": ["rule.matched"],
    }  # Nothing delivers it.
    admin.post("/v1/webhooks", json=hook).raise_for_status()

    batch = company.batch(("seen-refusal", SEEN), ("secret-refusal", HIDDEN))
    hidden = {"batches": company.batch(("secret-refusal", {}))}
    hidden |= company.add("secret-own", HIDDEN, text="A secret refund.", batch=hidden["batches"])
    hidden["erasures"] = admin.post("/v1/erasures", json={"external_id": "nobody"}).json()["id"]
    company.hidden_ids |= {hidden["batches"], hidden["erasures"]}
    erased = company.add("secret-erased", HIDDEN)
    admin.delete(f"/v1/calls/{erased['calls']}").raise_for_status()
    # The same audio under other options: a hidden job, whose corrections are its own.
    other = company.add("secret-other", HIDDEN, "shared", "A secret refund.", language="fr")
    company.hidden_ids.add(other["jobs"])
    company.add("secret-shared", HIDDEN, "shared", "I want a refund.", batch=batch)
    seen = company.add("seen-shared", SEEN, "shared", batch=batch) | {"batches": batch}
    own = company.add("seen-own", {"queue": "refunds", "site": "7"}, text="Your refund is sent.")
    company.add("secret-named", HIDDEN, "named", speakers="secret")
    company.add("seen-named", SEEN, "named", "The refund of a named speaker.")
    seen |= {"rules": "refund", "profiles": "listed", "models": "default"}
    seen["erasures"] = limited.post("/v1/erasures", json={"external_id": "none"}).json()["id"]
    company.settle()
    call(limited, "GET /v1/jobs/{id}/waveform", seen)
    assert api.app.playback_runner().run_next()
    company.fail_task(hidden["jobs"], "secret-failure")
    company.fail_task(own["jobs"], "seen-failure")

    def everything():
        shown = {}
        for route, (expected, _) in READS.items():
            answers = read(limited, route, seen)
            assert {answer.status_code for answer in answers} == {200}, route
            texts = [company.checked(answer) for answer in answers]
            assert expected in texts[0], route
            shown[route] = [re.sub(r'"(quota|storage)":{.*?}', "", text) for text in texts]
        return shown

    attempts = writes(hidden, api.audio("secret-own"))
    refused = {route for route in routes if REFUSED.fullmatch(route)}
    elsewhere = {route for route in routes if ELSEWHERE.fullmatch(route)}
    assert routes - refused - elsewhere == {*READS, *attempts}
    for route in refused - elsewhere:
        assert refusal(call(limited, route, seen)) == (403, "limited_access"), route

    before = everything()
    story = call(limited, "GET /v1/jobs/{id}/story", seen).json()
    assert [sent["duplicate"] for sent in story["submissions"]] == [False]
    assert [event["type"] for event in story["events"]] == ["job.succeeded", "rule.matched"]
    names = ("secret", "shared")
    with limited_to(AccessLimit.from_json(LIMIT)):  # Ask looks names up only with its models.
        found = [api.store.call_details.mentioning("acme", n, EVERYTHING, 9) for n in names]
    assert found == [[], [seen["calls"]]]
    filters = {"batch": hidden["batches"], "job": hidden["jobs"], "id": hidden["calls"]}
    for name, id in filters.items():
        assert limited.get("/v1/calls", params={name: id}).json()["calls"] == []
    assert limited.get("/v1/jobs", params={"id": hidden["jobs"]}).json()["items"] == []
    assert limited.get(f"/v1/jobs/{erased['jobs']}/story").status_code == 404
    assert limited.get(f"/v1/jobs/{seen['jobs']}/insights?call={other['calls']}").status_code == 404

    # A hidden id is answered like one that never was.
    for route in READS:
        if re.search(r"/(calls|jobs|batches|recordings|erasures)/{id}", route):
            assert read(admin, route, hidden)[0].status_code != 404, route
            answers = read(limited, route, hidden) + read(limited, route, {})
            assert {(a.status_code, a.text) for a in answers} == {(404, answers[-1].text)}, route

    # More hidden calls change no count, score or token, also if the index is searched unlisted.
    company.add("secret-late", HIDDEN, text="Another secret refund.", batch=batch)
    company.add("secret-copy", HIDDEN, "seen-own", batch=batch)
    company.refuse(batch, ("secret-refusal", HIDDEN))
    company.settle()
    assert everything() == before
    monkeypatch.setattr("earmark.db.search.filters._LISTED_CALLS", 0)
    for route in ("GET /v1/search", "POST /v1/ask"):
        assert [*map(company.checked, read(limited, route, seen))] == before[route]

    theirs = admin.get("/v1/calls", params={"name": "secret"}).json()
    for route, request in attempts.items():
        answer = call(limited, route, hidden, **request)
        company.checked(answer)
        assert answer.status_code != 403, route
        if "{id}" in route:
            assert answer.text == call(limited, route, {}, **request).text, route
            assert answer.status_code == 404, route
    assert admin.get("/v1/calls", params={"name": "secret"}).json() == theirs


def test_an_incremental_export_removes_only_calls_that_were_visible(api_on_each_database):
    company = Company(api_on_each_database)
    admin, limited = company.admin, company.limited
    moved, erased, kept = (company.add(f"seen-{n}", SEEN)["calls"] for n in range(3))
    edited, gone = (company.add(f"secret-{n}", HIDDEN)["calls"] for n in range(2))
    token = limited.get("/v1/calls/export").headers[TOKEN_HEADER]

    for id in (moved, edited):
        admin.patch(f"/v1/calls/{id}", json={"metadata": {"queue": "secret"}}).raise_for_status()
    admin.patch(f"/v1/calls/{kept}", json={"name": "renamed"}).raise_for_status()
    for id in (erased, gone):
        admin.delete(f"/v1/calls/{id}").raise_for_status()

    changes = limited.get("/v1/calls/export", params={"since": token})
    company.checked(changes)
    rows = csv.DictReader(io.StringIO(changes.content.decode("utf-8-sig")))
    removed = {row["call_id"]: row["removed"] for row in rows}
    assert removed == {moved: "filtered", erased: "erased", kept: ""}
    for client in (admin, company.limited_to({"queue": "billing"})):
        assert refusal(client.get("/v1/calls/export", params={"since": token}))[1] == "wrong_token"


def test_one_callers_limit_does_not_reach_the_long_poll_of_another(api):
    company = Company(api)
    waiting = api.service.watcher._waiting
    with ThreadPoolExecutor() as pool:
        polls = []
        for client, metadata in ((company.limited, SEEN), (company.admin, HIDDEN)):
            job = api.submit(company.admin, str(metadata), metadata=json.dumps(metadata)).json()
            polls.append(pool.submit(client.get, f"/v1/jobs/{job['id']}?wait=30"))
            until(lambda: len(waiting) == len(polls))
        seen, hidden = waiting.values()
        api.store.control.cancel("acme", seen.id)
        assert polls[0].result().json()["status"] == "cancelled"
        assert list(waiting.values()) == [hidden]  # Under the first's limit, it would seem erased.
        api.store.control.cancel("acme", hidden.id)


@pytest.mark.parametrize(
    "given",
    [
        *({}, [], "queue=a", {"queue": []}, {"queue": " "}, {" ": "a"}, {"queue": [None]}),
        *({"queue": [*range(201)]}, {"queue": "a" * 9000}, {str(n): 1 for n in range(21)}),
    ],
)
def test_a_limit_that_is_empty_or_too_large_is_refused(given):
    with pytest.raises(InvalidRequest):
        AccessLimit.from_json(given)
