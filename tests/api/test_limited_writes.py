"""What a caller with an access limit may upload, edit and erase."""

import hashlib
import json

import pytest

from earmark.background.schedule import index_now
from earmark.domain.calls import CallFilter
from earmark.domain.errors import NotFound
from earmark.domain.limits import AccessLimit, limited_to
from earmark.storage.keys import upload_key
from tests.support.archives import packed
from tests.support.service import client_for, refusal

BILLING, SALES = {"queue": "billing"}, {"queue": "sales"}
TWO_QUEUES = {"queue": ["billing", "refunds"]}
OUTSIDE, NOT_FOUND = (422, "outside_limit"), (404, "not_found")


def limited_key(api, limit):
    api.store.tenants.ensure("acme")
    return api.store.keys.create("acme", limit=AccessLimit.from_json(limit))[1]


def limited(api, limit=BILLING):
    return api.exits.enter_context(client_for(api.url, limited_key(api, limit)))


def send(api, client, metadata, file="call.wav", **fields):
    return api.submit(client, file, metadata=json.dumps(metadata), **fields)


def call_of(job):
    return f"/v1/calls/{job['submission']['call']}"


def calls(client):
    return client.get("/v1/calls").json()["calls"]


def correct(client, job, text):
    change = {"revision": 0, "segments": [{"index": 0, "text": text}]}
    return client.post(f"/v1/jobs/{job['id']}/revisions", json=change)


def test_a_new_call_is_always_visible_to_its_uploader(api):
    one, two = limited(api), limited(api, TWO_QUEUES)
    filled = send(api, one, {"agent": "kim"}).json()
    assert filled["submission"]["metadata"] == {"agent": "kim"} | BILLING
    assert refusal(send(api, one, SALES, "other.wav")) == OUTSIDE
    assert refusal(send(api, one, {"queue": ["billing", "sales"]}, "other.wav")) == OUTSIDE
    assert refusal(unchosen := api.submit(two, "other.wav")) == OUTSIDE
    assert "queue must be one of billing, refunds" in unchosen.json()["detail"]
    assert len(api.stored_files()) == 1

    items = [{"recording": filled["recording"], "metadata": each} for each in (SALES, {})]
    by_id = one.post("/v1/batches", json={"items": items}).json()
    assert [item["status"] for item in by_id["items"]] == ["rejected", "queued"]

    listed = b"file,queue\na.wav,sales\na.wav,refunds\nb.wav,\n"
    files = dict([api.audio("a.wav"), api.audio("b.wav"), ("calls.csv", listed)])
    batch = two.post("/v1/batches", files={"file": ("calls.zip", packed("zip", files))}).json()
    codes = [item["error"] and item["error"]["code"] for item in batch["items"]]
    assert codes == ["outside_limit", None, "outside_limit"]
    assert len(two.get(f"/v1/batches/{batch['id']}/refusals").json()["items"]) == 2
    assert limited(api, SALES).get("/v1/batches").json()["items"] == []
    assert len(calls(two)) == len(calls(api.client())) == 3


def test_the_openai_route_takes_the_first_value_and_never_a_hidden_transcript(working):
    admin, client = working.client(), limited(working, TWO_QUEUES)
    path, files = "/v1/audio/transcriptions", {"file": working.audio()}
    hidden = admin.post(path, files=files).headers["x-request-id"]
    first, again = (client.post(path, files=files) for _ in range(2))
    assert first.json()["text"]
    assert hidden != first.headers["x-request-id"] == again.headers["x-request-id"]
    assert [call["metadata"] for call in calls(client)] == [BILLING, BILLING]
    other = client.post(path, files=files, data={"metadata": json.dumps(SALES)})
    assert other.json()["error"]["code"] == "outside_limit"


def test_a_duplicate_of_a_hidden_call_is_answered_like_new_audio(api_on_each_database):
    api = api_on_each_database
    admin, client = api.client(), limited(api)
    fields = {"once": True, "external_id": "7"}
    hidden = send(api, admin, SALES, speakers="Hidden", **fields).json()
    api.work()
    assert correct(admin, hidden, "zebra").status_code == 201
    before = admin.get(call_of(hidden)).json()

    duplicate, new = (api.submit(client, name, **fields) for name in ("call.wav", "new.wav"))
    own = duplicate.json()
    varying = ("id", "recording", "created_at", "submission")
    same = [
        (
            each.status_code,
            each.json() | dict.fromkeys(varying),
            each.json()["submission"]["duplicate"],
        )
        for each in (duplicate, new)
    ]
    assert same[0] == same[1]
    assert call_of(own) != call_of(hidden)
    assert admin.get(call_of(hidden)).json() == before
    assert refusal(client.get(f"/v1/jobs/{hidden['id']}")) == NOT_FOUND

    api.work()
    index_now(api.store, None)
    repeat = api.submit(client, **fields).json()
    assert (repeat["id"], repeat["duplicate"], repeat["corrected_jobs"]) == (own["id"], True, [])
    assert call_of(repeat) == call_of(own)
    assert send(api, admin, SALES, **fields).json()["id"] == hidden["id"]
    text = client.get(f"/v1/jobs/{own['id']}/transcript").text
    assert "zebra" not in text
    assert "Hidden" not in text
    assert len(admin.get("/v1/usage/ledger").json()["items"]) == 3

    # Another profile must not take the hidden call's place in the index.
    api.submit(client, revision=2)
    api.work()
    index_now(api.store, None)
    search = {"q": "zebra", "mode": "words"}
    [hit] = admin.get("/v1/search", params=search).json()["results"]
    assert hit["job"] == hidden["id"]
    assert client.get("/v1/search", params=search).json()["results"] == []

    # The caller's job outlives the hidden one, and is still the one that it joins.
    assert admin.delete(call_of(hidden)).status_code == 204
    assert api.submit(client).json()["id"] == own["id"]
    assert api.store.audit.breaches() == []

    api.upload(client)
    api.service.eraser.tenant("acme")  # By the steps that retention takes.
    assert api.stored_files() == api.store.audit.breaches() == []


def test_a_repeated_call_keeps_its_own_job(api_on_each_database):
    api = api_on_each_database
    admin, client, both = api.client(), limited(api), limited(api, {"queue": ["billing", "sales"]})
    rows = [SALES | {"external_id": "1"}, BILLING | {"external_id": "2"}]

    def feed(caller, row, **more):
        sent = {"queue": row["queue"]} | more
        return send(api, caller, sent, once=True, external_id=row["external_id"]).json()

    hidden, own = feed(admin, rows[0]), feed(client, rows[1])
    api.work()
    for caller in (admin, both):
        assert [feed(caller, row)["id"] for row in rows] == [hidden["id"], own["id"]]
    assert feed(admin, rows[1], agent="kim")["id"] == own["id"]
    assert refusal(client.get(f"/v1/jobs/{hidden['id']}")) == NOT_FOUND

    # Without the first job, the repeat is still free.
    assert admin.delete(f"/v1/jobs/{hidden['id']}").status_code == 204
    api.store.tenants.update("acme", max_queued=0)
    assert feed(admin, rows[1], agent="kim")["id"] == own["id"]
    assert api.store.audit.breaches() == []


def test_a_stream_ends_with_an_error_when_its_call_leaves_the_limit(api):
    admin, client = api.client(), limited(api)
    form = {"files": {"file": api.audio()}, "data": {"stream": "true"}}
    with client.stream("POST", "/v1/audio/transcriptions", **form) as answer:
        [call] = calls(admin)
        assert admin.patch(f"/v1/calls/{call['id']}", json={"metadata": SALES}).is_success
        api.work()
        error, done = (line for line in answer.iter_lines() if line.startswith("data: "))
    assert json.loads(error.removeprefix("data: "))["error"]["code"] == "not_found"
    assert done == "data: [DONE]"


def test_a_job_that_has_left_the_limit_is_not_joined_again(api):
    admin, client = api.client(), limited(api)
    jobs = set()
    for _ in range(3):
        job = api.submit(client).json()
        jobs.add(job["id"])
        assert admin.patch(call_of(job), json={"metadata": SALES}).status_code == 200
    assert len(jobs) == 3
    assert calls(client) == []


def test_a_hash_or_an_id_opens_nothing_until_the_bytes_are_sent(api_on_each_database):
    api = api_on_each_database
    admin, client, stranger = api.client(), limited(api), limited(api, {"queue": "refunds"})
    id = send(api, admin, SALES, "secret.wav").json()["recording"]
    content = api.audio("secret.wav")[1]
    lookup = {"sha256": hashlib.sha256(content).hexdigest()}
    api.store.objects.reserve("acme", upload_key("acme", "upl_done"), {"recording": id})
    api.store.objects.reserve("acme", upload_key("acme", "upl_open"), {"bytes": 1} | lookup)

    def assert_unknown_to(caller):
        assert caller.get("/v1/recordings", params=lookup).json()["items"] == []
        answers = [
            caller.get(f"/v1/recordings/{id}"),
            caller.delete(f"/v1/recordings/{id}"),
            caller.post("/v1/jobs", json={"recording": id}),
            *(caller.post(f"/v1/uploads/upl_{state}/complete") for state in ("done", "open")),
        ]
        assert set(map(refusal, answers)) == {NOT_FOUND}
        legs = [{"recording": id, "name": f"a-{side}.wav"} for side in ("in", "out")]
        for body in ({"items": [id]}, {"items": legs, "legs": "in,out"}):
            [item] = caller.post("/v1/batches", json=body).json()["items"]
            assert item["error"]["code"] == "not_found"
            assert "secret" not in item["name"]

    def upload():
        return client.post("/v1/recordings", files={"file": ("mine.wav", content)}).json()

    assert_unknown_to(client)
    uploaded = upload()
    assert uploaded["name"] == "mine.wav"
    assert client.get("/v1/recordings", params=lookup).json()["items"] == [uploaded]
    assert_unknown_to(stranger)
    assert client.delete(f"/v1/recordings/{id}").status_code == 204
    assert_unknown_to(client)

    job = client.post("/v1/jobs", json={"recording": upload()["id"]}).json()
    assert (job["submission"]["name"], job["duplicate"]) == ("mine.wav", False)
    assert admin.get(f"/v1/recordings/{id}").json()["name"] == "secret.wav"
    assert job["id"] in client.delete(f"/v1/recordings/{id}").json()["detail"]
    assert client.delete(call_of(job)).status_code == 204
    assert_unknown_to(client)
    assert len(api.stored_files()) == 1


def test_a_full_storage_quota_does_not_let_in_the_audio_of_hidden_calls(api):
    send(api, api.client(), SALES)
    api.store.tenants.update("acme", max_stored_bytes=1)
    client = limited(api)
    assert refusal(api.submit(client)) == refusal(api.submit(client, "new.wav"))


def test_batches_and_idempotency_keys_belong_to_one_limit(api):
    admin, client, other = api.client(), limited(api), limited(api, SALES)
    request = {"json": {"items": []}, "headers": {"Idempotency-Key": "nightly"}}
    theirs, own, third, repeated = (
        caller.post("/v1/batches", **request).json()["id"]
        for caller in (admin, client, other, client)
    )
    assert len({theirs, own, third}) == 3
    assert repeated == own
    refused = {"items": [{"name": "a.wav", "code": "not_audio", "message": "It is no audio."}]}
    for batch in (theirs, third):
        assert refusal(api.submit(client, batch=batch)) == NOT_FOUND
        assert refusal(client.post("/v1/batches", json={"batch": batch, "items": []})) == NOT_FOUND
        assert refusal(client.post(f"/v1/batches/{batch}/refusals", json=refused)) == NOT_FOUND
    assert api.submit(client, batch=own).status_code == 202
    counts = client.post(f"/v1/batches/{own}/refusals", json=refused).json()["counts"]
    assert (counts["queued"], counts["rejected"]) == (1, 1)


def test_edits_keep_a_call_within_the_limit_and_reach_no_hidden_one(api):
    admin, client = api.client(), limited(api, TWO_QUEUES)
    own, hidden = send(api, admin, BILLING).json(), send(api, admin, SALES, "other.wav").json()
    api.work()
    for metadata in (SALES, {"queue": None}, None):
        assert refusal(client.patch(call_of(own), json={"metadata": metadata})) == OUTSIDE
    assert client.patch(call_of(own), json={"metadata": {"queue": "refunds"}}).status_code == 200
    assert correct(client, own, "mine").status_code == 201

    job, stretch = f"/v1/jobs/{hidden['id']}", {"revision": 0, "times": [{"start": 0, "end": 1}]}
    answers = [
        client.patch(call_of(hidden), json={"metadata": BILLING}),
        client.delete(call_of(hidden)),
        correct(client, hidden, "theirs"),
        client.post(f"{job}/redactions", json=stretch),
        client.post(f"{job}/cancel"),
        client.post(f"{job}/replay"),
        client.delete(job),
        client.post("/v1/tasks/retry", json={"job": hidden["id"]}),
    ]
    assert set(map(refusal, answers)) == {NOT_FOUND}
    # The write checks again, since the call may have been moved after the request read it.
    with limited_to(AccessLimit.from_json(BILLING)), pytest.raises(NotFound):
        api.store.corrections.add("acme", hidden["id"], 0, {}, {0: "Kim"})

    everything = {"all_calls": True}
    assert client.post("/v1/redactions/preview", json=everything).json()["calls"] == 1
    queued = client.post("/v1/redactions", json=everything | {"redact": "card"})
    assert queued.json() == {"calls": 1, "jobs": 1}
    assert api.store.redactions.kinds("acme", hidden["id"]) == set()


def test_a_hidden_call_outlives_what_is_done_to_a_job_that_it_shares(api_on_each_database):
    api = api_on_each_database
    admin, client = api.client(), limited(api)
    hidden = [send(api, admin, SALES, name).json() for name in ("a.wav", "b.wav")]
    shared = [send(api, admin, BILLING, name).json() for name in ("a.wav", "b.wav")]
    alone = api.submit(client, "c.wav").json()
    job = f"/v1/jobs/{shared[0]['id']}"

    assert refusal(client.post(f"{job}/cancel")) == (409, "not_cancellable")
    assert client.post(f"/v1/jobs/{alone['id']}/cancel").json()["status"] == "cancelled"
    assert client.delete(job).status_code == 204
    assert refusal(client.get(job)) == refusal(admin.get(call_of(shared[0]))) == NOT_FOUND

    selection = {"name": ".wav"}
    assert client.post("/v1/erasures/preview", json=selection).json()["calls"] == 2
    with limited_to(AccessLimit.from_json(BILLING)):
        erasure = api.service.eraser.begin("acme", CallFilter(**selection))
    api.service.eraser.finish_erasures()
    receipt = client.get(f"/v1/erasures/{erasure}").json()
    assert (receipt["done"], receipt["calls"], receipt["shared"]) == (True, 2, 1)
    assert client.post("/v1/erasures", json=selection).json()["calls"] == 0

    api.work()
    assert [(f"/v1/calls/{call['id']}", call["status"]) for call in calls(admin)] == [
        (call_of(each), "succeeded") for each in reversed(hidden)
    ]
    assert api.store.audit.breaches() == []


def test_the_submit_command_works_with_a_limited_key(working, earmark):
    hidden = send(working, working.client(), SALES).json()
    for name in ("call.wav", "other.wav"):
        (earmark.folder / name).write_bytes(working.audio(name)[1])
    (earmark.folder / "calls.csv").write_text("file,queue\ncall.wav,\nother.wav,sales\n")
    server = ("--server", working.url, "--key", limited_key(working, TWO_QUEUES))
    done = earmark("submit", "calls.csv", *server, "--metadata", "queue=refunds", status=1)
    assert "queue must be" in " ".join((done.stdout + done.stderr).split())
    [call] = calls(limited(working, TWO_QUEUES))
    assert call["metadata"] == {"queue": "refunds"}
    assert call["job"] != hidden["id"]
