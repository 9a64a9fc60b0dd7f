from concurrent.futures import ThreadPoolExecutor

from tests.support.engines import counted
from tests.support.queue import claim
from tests.support.service import refusal, until


def test_job_is_polled_from_the_queue_to_its_transcript(api):
    client = api.client()
    path = api.submit(client, speakers="Agent").headers["location"]
    fields = ("status", "progress", "attempts", "language", "duration", "error")
    queued = client.get(path).json()
    assert [queued[name] for name in fields] == ["queued", 0, 0, None, None, None]
    assert refusal(client.get(f"{path}/transcript")) == (409, "no_transcript")

    api.work()
    done = client.get(path, params={"wait": 60}).json()
    assert [done[name] for name in fields] == ["succeeded", 1, 1, "en", 3, None]
    assert done["transcript"]["text"] == counted(3)
    assert done["transcript"] == client.get(f"{path}/transcript").json()
    assert client.get(path, params={"transcript": False}).json()["transcript"] is None
    for format, media_type in {"txt": "text/plain", "srt": "subrip", "vtt": "text/vtt"}.items():
        answer = client.get(f"{path}/transcript", params={"format": format})
        assert media_type in answer.headers["content-type"]
        assert "Agent" in answer.text
    assert client.get(f"{path}/story").json()["ledger_entry"]["billable_seconds"] == 3


def test_poll_waits_for_a_change_for_its_time_or_until_the_server_drains(api):
    client = api.client()
    path = api.submit(client).headers["location"]

    def poll_while(action):
        with ThreadPoolExecutor(1) as pool:
            poll = pool.submit(client.get, path, params={"wait": 60}, timeout=20)
            until(lambda: api.service.watcher._waiting)
            action()
            return poll.result().json()["status"]

    assert client.get(path, params={"wait": 0.05}).json()["status"] == "queued"
    assert poll_while(lambda: claim(api.store)) == "running"
    assert poll_while(api.service.draining.set) == "running"
    for wait in (61, -1, "nan"):
        assert refusal(client.get(path, params={"wait": wait})) == (422, "invalid_request")


def test_job_is_cancelled_submitted_again_and_replayed(api):
    client = api.client()
    path = api.submit(client).headers["location"]
    assert refusal(client.post(f"{path}/replay")) == (409, "not_replayable")
    assert client.post(f"{path}/cancel").json()["status"] == "cancelled"
    assert api.submit(client).json()["status"] == "queued"
    api.work(mishap="refuse")
    assert client.get(path).json()["error"]["code"] == "unreadable_audio"
    assert client.post(f"{path}/replay").status_code == 202
    api.work()
    assert refusal(client.post(f"{path}/cancel")) == (409, "not_cancellable")


def test_list_is_filtered_and_paged(api_on_each_database):
    api = api_on_each_database
    client = api.client()
    client.put("/v1/profiles/sales", json={"words": True})
    failed = api.submit(client, "a", external_id="first").json()
    api.work(mishap="refuse")
    sales, last = api.submit(client, "b", profile="sales").json(), api.submit(client, "c").json()
    api.submit(client, "a", external_id="second")

    def page(**query):
        return client.get("/v1/jobs", params=query).json()

    def ids(**query):
        return [job["id"] for job in page(**query)["items"]]

    assert ids(status="failed") == ids(error_code="unreadable_audio") == [failed["id"]]
    assert ids(profile="sales") == ids(profile=sales["profile"]) == [sales["id"]]
    assert ids(created_from=sales["created_at"], created_before=last["created_at"]) == [sales["id"]]
    assert page(external_id="first")["items"][0]["submission"] == failed["submission"]
    assert ids(cursor="", limit=2) == [last["id"], sales["id"]]
    cursor = page(limit=2)["next_cursor"]
    api.submit(client, "meanwhile")
    assert ids(cursor=cursor) == [failed["id"]]
    assert page(cursor=cursor, limit=1)["next_cursor"] is None


def test_every_kind_of_error_is_a_problem(api, monkeypatch):
    client = api.client()
    assert refusal(client.get("/v1/nothing")) == (404, "not_found")
    assert refusal(client.patch("/v1/jobs")) == (405, "method_not_allowed")
    assert refusal(client.get("/v1/jobs?status=done")) == (422, "invalid_request")
    assert refusal(client.post("/v1/jobs", content=b"{\xff")) == (422, "invalid_request")
    assert refusal(client.put("/v1/profiles/x", json="x" * 2**20)) == (413, "too_large")

    def fail(*_, **__):
        raise RuntimeError("a secret")

    monkeypatch.setattr(type(api.store.jobs), "page", fail)
    answer = client.get("/v1/jobs")
    assert refusal(answer) == (500, "internal_error")
    assert "secret" not in answer.text
