"""Each of a tenant's limits, on both databases, with requests that race."""

from collections import Counter

import pytest

from earmark.api.rates import RateLimiter
from tests.support.queue import claim, complete, race, submit


@pytest.fixture
def api(api_on_each_database):
    api_on_each_database.store.tenants.ensure("acme")
    yield api_on_each_database
    assert api_on_each_database.store.audit.breaches() == []


def send(client, file):
    return client.post("/v1/jobs", files={"file": file})


def send_at_once(api, files):
    return race(lambda pair: send(*pair), [(api.client(), file) for file in files])


def refusals(answers):
    return [answer for answer in answers if answer.status_code == 429]


def test_racing_uploads_fill_the_queue_limit_exactly(api):
    api.store.tenants.update("acme", max_queued=2)
    files = [api.audio(f"{n}.wav") for n in range(5)]

    answers = send_at_once(api, files)

    assert Counter(answer.status_code for answer in answers) == {202: 2, 429: 3}
    for refusal in refusals(answers):
        assert (refusal.json()["code"], refusal.headers["Retry-After"]) == ("queue_full", "5")
        assert "queue limit of 2" in refusal.json()["detail"]
    assert send(api.client("zenith"), files[0]).status_code == 202
    api.work()
    assert send(api.client(), api.audio("later.wav")).status_code == 202


def test_racing_uploads_cannot_overdraw_the_quota(api):
    api.store.tenants.update("acme", monthly_minutes=1)
    files = [api.audio(f"{n}.wav", seconds=25) for n in range(5)]

    answers = send_at_once(api, files)

    assert Counter(answer.status_code for answer in answers) == {202: 2, 429: 3}
    for refusal in refusals(answers):
        assert refusal.json()["code"] == "quota_exceeded"
        assert "monthly quota" in refusal.json()["detail"]
        assert 0 < int(refusal.headers["Retry-After"]) <= 31 * 86_400
    client = api.client()
    accepted = next(f for f, a in zip(files, answers, strict=True) if a.status_code == 202)
    assert send(client, accepted).status_code == 200, "a duplicate is free"
    hopeless = send(client, api.audio("long.wav", seconds=61))
    assert hopeless.json()["code"] == "quota_exceeded"
    assert "Retry-After" not in hopeless.headers


def test_request_rate_is_shared_by_a_tenants_keys_and_refills(api):
    now = [0.0]
    api.service.rates = RateLimiter(lambda: now[0])
    api.store.tenants.update("acme", requests_per_minute=3)
    clients = [api.client() for _ in range(5)]

    answers = race(lambda client: client.get("/v1/jobs"), clients)

    assert Counter(answer.status_code for answer in answers) == {200: 3, 429: 2}
    for refusal in refusals(answers):
        assert (refusal.json()["code"], refusal.headers["Retry-After"]) == ("rate_limited", "20")
    assert api.client("zenith").get("/v1/jobs").status_code == 200
    now[0] += 20
    assert [clients[0].get("/v1/jobs").status_code for _ in range(2)] == [200, 429]


def test_suspended_tenant_can_read_but_not_submit_and_its_queue_waits(api):
    client, operator = api.client(), api.client(None)
    job = send(client, api.audio()).json()["id"]

    operator.patch("/v1/operator/tenants/acme", json={"suspended": True})
    api.work()

    refusal = send(client, api.audio("other.wav"))
    assert (refusal.status_code, refusal.json()["code"]) == (403, "tenant_suspended")
    assert "Retry-After" not in refusal.headers
    assert client.get(f"/v1/jobs/{job}").json()["status"] == "queued"
    operator.patch("/v1/operator/tenants/acme", json={"suspended": False})
    api.work()
    assert client.get(f"/v1/jobs/{job}").json()["status"] == "succeeded"


def test_racing_workers_keep_to_the_concurrency_limit(store, open_store):
    store.tenants.create("acme", max_running=2)
    for _ in range(4):
        submit(store)

    leases = race(claim, [open_store() for _ in range(4)])

    assert sum(lease is not None for lease in leases) == 2


def test_weight_sets_the_share_of_audio(store):
    store.tenants.create("acme", weight=3)
    for tenant in ("acme", "zenith") * 8:
        submit(store, tenant)

    served = Counter(complete(store, claim(store)).tenant for _ in range(8))

    assert served == {"acme": 6, "zenith": 2}


def test_storage_quota_refuses_every_route_before_anything_is_stored(api):
    client, operator, size = api.client(), api.client(None), len(api.audio()[1])
    limited = operator.patch("/v1/operator/tenants/acme", json={"max_stored_bytes": size + 1})
    assert limited.json()["storage"]["limit_bytes"] == size + 1
    job = api.submit(client).json()["id"]
    other, full = api.audio("other.wav"), "storage_quota_exceeded"

    for path in ("/v1/jobs", "/v1/recordings"):
        answer = client.post(path, files={"file": other})
        assert (answer.status_code, answer.json()["code"]) == (429, full)
        assert "Retry-After" not in answer.headers
        assert client.post(path, files={"file": api.audio()}).is_success
    asked = client.post("/v1/audio/transcriptions", files={"file": other}, data={"model": "tiny"})
    assert (asked.json()["error"]["code"], asked.status_code) == (full, 429)
    batch = client.post("/v1/batches", files=[("file", other), ("file", api.audio())]).json()
    assert [item["error"] and item["error"]["code"] for item in batch["items"]] == [full, None]
    assert len(api.stored_files()) == 1
    storage = {"limit_bytes": size + 1, "used_bytes": size, "reserved_bytes": 0, "left_bytes": 1}
    assert client.get("/v1/usage").json()["storage"] == storage

    client.delete(f"/v1/jobs/{job}")
    assert client.post("/v1/jobs", files={"file": other}).status_code == 202
    assert api.store.audit.breaches() == []
