import itertools
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from sqlalchemy import func, select

from earmark.db.calls.idempotency import HOLD_TIME, KEEP_TIME, Hold, StoredResponse
from earmark.db.schema import batches, idempotency_steps
from earmark.domain.errors import Conflict, Unavailable
from earmark.domain.jobs import Details
from earmark.jobs import submitting
from tests.support.queue import OPTIONS, race, recording
from tests.support.service import SlowUpload, refusal, until

KEY = {"Idempotency-Key": "once"}


def submissions(api):
    return sum(
        len(api.store.jobs.story("acme", j.id).submissions) for j in api.store.jobs.page("acme")
    )


def test_same_request_gets_the_first_answer_and_any_other_is_refused(api):
    client = api.client()
    for route in ("/v1/jobs", "/v1/batches", "/v1/recordings"):
        key, files = {"Idempotency-Key": route}, {"file": api.audio()}
        first, again = (client.post(route, files=files, headers=key) for _ in range(2))
        assert first.is_success
        assert (again.status_code, again.json()) == (first.status_code, first.json())
        other = client.post(route, files={"file": ("call.wav", api.audio("b")[1])}, headers=key)
        assert refusal(other) == (422, "idempotency_key_reused")

    key = {"Idempotency-Key": "/v1/jobs"}
    for answer in (
        client.post("/v1/jobs", files=files, data={"language": "de"}, headers=key),
        client.post("/v1/batches", files=files, headers=key),
        client.post("/v1/recordings?name=x", files=files, headers={"Idempotency-Key": route}),
    ):
        assert refusal(answer) == (422, "idempotency_key_reused")
    assert (submissions(api), len(api.stored_files())) == (2, 1)
    assert api.client("other").post("/v1/jobs", files=files, headers=key).status_code == 202


def test_key_is_in_use_while_the_first_request_is_in_flight(api):
    client, files = api.client(), {"file": api.audio(seconds=100)}
    first = SlowUpload(api, "/v1/jobs", api.key(), files["file"][1], **KEY)
    first.send(1_500_000)
    until(api.stored_files)
    second = client.post("/v1/jobs", files=files, headers=KEY)
    assert refusal(second) == (409, "idempotency_key_in_use")
    first.send()
    assert first.answer().json() == client.post("/v1/jobs", files=files, headers=KEY).json()


def test_key_of_a_refused_or_aborted_request_is_free_again(api):
    client = api.client()
    assert client.post("/v1/jobs", files={"file": b"text"}, headers=KEY).status_code == 415
    aborted = SlowUpload(api, "/v1/jobs", api.key(), api.audio(seconds=100)[1], **KEY)
    aborted.send(1_500_000)
    until(api.stored_files)
    aborted.connection.close()
    until(lambda: client.post("/v1/jobs", files={"file": api.audio()}, headers=KEY).is_success)
    assert submissions(api) == 1


def test_requests_that_race_with_one_key_make_one_submission(api_on_each_database):
    api = api_on_each_database
    files, clients = {"file": api.audio()}, [api.client() for _ in range(6)]
    answers = race(lambda client: client.post("/v1/jobs", files=files, headers=KEY), clients)
    assert {answer.status_code for answer in answers} <= {202, 409}
    assert len({a.json()["submission"]["id"] for a in answers if a.is_success}) == 1
    assert submissions(api) == 1


def test_key_of_a_dead_server_passes_on_and_an_answer_is_kept_for_a_day(store, clock):
    store.tenants.ensure("acme")
    keys = store.idempotency
    dead, second, third = (Hold("acme", "once", holder) for holder in "abc")
    assert keys.begin(dead) is None
    clock.advance(HOLD_TIME.total_seconds() - 1)
    keys.renew(dead)
    clock.advance(HOLD_TIME.total_seconds() - 1)
    with pytest.raises(Conflict):
        keys.begin(second)
    clock.advance(1)
    assert keys.begin(second) is None

    keys.finish(dead, StoredResponse("late", 202, {}))
    keys.finish(second, answer := StoredResponse("on time", 202, {"id": "job"}))
    keys.release(second)
    clock.advance(KEEP_TIME.total_seconds() - 1)
    assert keys.begin(third) == answer
    clock.advance(1)
    assert keys.begin(third) is None


def test_the_expired_steps_of_an_idle_tenant_are_dropped(store, clock):
    store.tenants.ensure("acme")
    keys, hold = store.idempotency, Hold("acme", "once", "dead")
    keys.begin(hold)
    with store.database.write() as tx:
        keys.progress(hold, "request").recorder("batch")(tx, ["bat_1"])
    for seconds, left in ((KEEP_TIME.total_seconds() - 1, {"batch": "bat_1"}), (1, {})):
        clock.advance(seconds)
        keys.drop_expired()
        assert keys.progress(hold, "request").results == left


def count(api, table):
    with api.store.database.read() as tx:
        return tx.execute(select(func.count()).select_from(table)).scalar()


@contextmanager
def dying_after(api, commits):
    """Let so many write transactions commit and no more. Afterwards, the key's hold has expired."""
    database, tried = api.store.database, itertools.count()
    write = database.write

    def write_while_alive():
        if next(tried) >= commits:
            raise Unavailable("The server is dead.")
        return write()

    database.write = write_while_alive
    yield
    del database.write
    later = (database._clock() if database._clock else datetime.now(UTC)) + HOLD_TIME
    database._clock = lambda: later


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["job", "recording", "files", "references"])
def test_a_retry_after_a_death_at_any_commit_counts_nothing_twice(
    api_on_each_database, kind, monkeypatch
):
    api = api_on_each_database
    monkeypatch.setattr(submitting, "_REFERENCES_A_TRANSACTION", 2)
    client, accepted = api.client(), {"job": 1, "recording": 0}.get(kind, 2)
    for commits in itertools.count():
        a, b = (api.audio(f"{commits}{name}.wav", seconds=1) for name in "ab")
        route, request = f"/v1/{kind}s", {"files": {"file": a}}
        if kind == "files":
            route, request = "/v1/batches", {"files": [("file", f) for f in (a, b"text", b)]}
        elif kind == "references":
            items = [api.upload(client, a[0]), "rec_unknown", api.upload(client, b[0])]
            route, request = "/v1/batches", {"json": {"items": items}}
        request["headers"] = {"Idempotency-Key": str(commits)}
        with dying_after(api, commits):
            first = client.post(route, **request)
        answer = client.post(route, **request)

        assert answer.status_code == (201 if kind == "recording" else 202)
        assert submissions(api) == accepted * (commits + 1)
        if route == "/v1/batches":
            counts = client.get(answer.headers["location"]).json()["counts"]
            assert (counts["queued"], counts["rejected"], counts["total"]) == (2, 1, 3)
            items = [(item["status"], item["duplicate"]) for item in answer.json()["items"]]
            assert items == [("queued", False), ("rejected", False), ("queued", False)]
            assert count(api, batches) == commits + 1
        if first.is_success:
            break
    assert commits >= 4
    assert count(api, idempotency_steps) == 0
    assert api.store.audit.breaches() == []


def test_a_request_that_died_halfway_keeps_its_key_and_survives_an_erasure(api):
    client = api.client()
    api.store.tenants.update("acme", max_queued=2)
    files = [("file", api.audio(name)) for name in "abc"]
    with dying_after(api, commits=7):  # All but the answer.
        assert client.post("/v1/batches", files=files, headers=KEY).status_code == 503
    [batch] = client.get("/v1/batches").json()["items"]
    assert (batch["counts"]["queued"], batch["counts"]["rejected"]) == (2, 1)
    other = client.post("/v1/batches", files=files[:1], headers=KEY)
    assert refusal(other) == (422, "idempotency_key_reused")

    api.app.eraser.job("acme", api.store.jobs.page("acme")[0].id)
    assert api.store.audit.breaches() == []
    api.store.tenants.update("acme", max_queued=None)
    again = client.post("/v1/batches", files=files, headers=KEY).json()
    assert (again["id"], again["counts"]["queued"], again["counts"]["total"]) == (batch["id"], 3, 3)


def test_a_paused_server_accepts_nothing_once_its_key_has_passed_on(store, clock):
    store.tenants.ensure("acme")
    paused, second = (Hold("acme", "once", holder) for holder in "ab")
    store.idempotency.begin(paused)
    record = store.idempotency.progress(paused, "print").recorder(0)
    clock.advance(HOLD_TIME.total_seconds())
    store.idempotency.begin(second)
    with pytest.raises(Conflict):
        store.intake.accept(recording(), OPTIONS, Details("call.wav"), record)
    assert store.jobs.page("acme") == []
