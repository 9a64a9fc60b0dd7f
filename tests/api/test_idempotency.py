import pytest

from earmark.db.calls.idempotency import HOLD_TIME, KEEP_TIME, Hold, StoredResponse
from earmark.domain.errors import Conflict
from tests.support.queue import race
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
