import re
import select

import pytest

from earmark.background.sweeping import sweep
from earmark.domain.tenants import Role
from tests.support.service import SlowUpload, refusal, until

ROUTES = ["/v1/jobs", "/v1/recordings", "/v1/batches"]
LONG = 200  # Seconds of audio: more than the server gathers before it writes.


def test_key_is_judged_before_any_of_the_body_is_sent(api):
    api.store.tenants.create("barred", suspended=True)
    revoked, secret = api.store.keys.create("barred")
    api.store.keys.revoke(revoked.id)
    verdicts = {
        "em_unknown": (401, "unauthorized"),
        secret: (401, "unauthorized"),
        api.key(role=Role.READ): (403, "read_only_key"),
        api.key(None): (403, "tenant_key_required"),
        api.key("barred"): (403, "tenant_suspended"),
    }
    for route in ROUTES:
        for key, verdict in verdicts.items():
            assert refusal(SlowUpload(api, route, key, b"never sent").answer()) == verdict


def test_key_stops_working_when_it_is_revoked(api):
    client = api.client(role=Role.READ)
    assert client.get("/v1/jobs").status_code == 200
    api.store.keys.revoke(api.store.keys.all()[0].id)
    answer = client.get("/v1/jobs")
    assert refusal(answer) == (401, "unauthorized")
    assert answer.headers["www-authenticate"] == "Bearer"


def test_aborted_upload_leaves_nothing(api):
    for route in ROUTES:
        upload = SlowUpload(api, route, api.key(), api.audio(seconds=LONG)[1])
        upload.send(2_000_000)
        until(lambda: any(path.stat().st_size for path in api.stored_files()))
        upload.connection.close()
        until(lambda: not api.stored_files())
    assert api.store.jobs.page("acme") == api.store.batches.page("acme") == []


def test_stalled_upload_is_dropped_and_leaves_nothing(start_api):
    api = start_api(upload_stall_seconds=0.2)
    upload = SlowUpload(api, "/v1/jobs", api.key(), api.audio(seconds=LONG)[1])
    upload.send(2_000_000)
    assert refusal(upload.answer()) == (408, "upload_stalled")
    assert api.stored_files() == []


def test_a_byte_now_and_then_does_not_keep_an_upload_alive(start_api):
    api = start_api(upload_stall_seconds=0.2)
    upload = SlowUpload(api, "/v1/jobs", api.key(), api.audio()[1])

    def answered():
        if select.select([upload.connection.sock], [], [], 0.07)[0]:
            return True
        return upload.send(1)

    until(answered)
    assert refusal(upload.answer()) == (408, "upload_stalled")


def test_too_large_upload_is_refused_however_it_is_sent(start_api):
    api = start_api(max_file_size=50_000, max_upload_size=100_000)
    client, (_, content) = api.client(), api.audio(seconds=4)
    declared = [SlowUpload(api, route, api.key(), bytes(2_000_000)).answer() for route in ROUTES]
    counted = client.post("/v1/jobs", files={"file": content})
    chunked = client.post("/v1/recordings", content=iter([content]))
    assert {refusal(answer) for answer in [*declared, counted, chunked]} == {(413, "too_large")}
    assert api.stored_files() == []


def test_file_of_exactly_the_limit_is_taken(start_api):
    api = start_api(max_file_size=48_044)
    assert len(api.audio()[1]) == 48_044
    assert api.submit(api.client()).status_code == 202


def test_refused_upload_leaves_nothing(api):
    client, audio = api.client(), api.audio()
    api.store.tenants.create("full", max_queued=0)
    form = {"content-type": "multipart/form-data; boundary=b"}
    cut_off = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n' + audio[1]

    def post(**request):
        return refusal(client.post("/v1/jobs", **request))

    assert post(files={"file": b"%PDF-1.7 and so on"}) == (415, "not_audio")
    assert post(files={"file": b""}) == (422, "empty_file")
    assert post(files={"audio": audio}) == (422, "invalid_request")
    assert post(files=[("file", audio), ("file", audio)]) == (422, "too_many_files")
    assert post(files={"file": audio}, data={"langauge": "en"}) == (422, "invalid_request")
    assert post(files={"file": audio}, data={"batch": "bat_0"}) == (404, "not_found")
    assert post(files={"file": audio}, data={"name": "x" * 200_000}) == (413, "too_large")
    assert post(content=cut_off, headers=form) == (400, "malformed_request")
    assert post(content=b"no boundary", headers=form) == (400, "malformed_request")
    assert post(content=audio[1], headers={"content-type": "audio/wav"})[0] == 415
    assert refusal(api.submit(api.client("full"))) == (429, "queue_full")
    assert api.stored_files() == []


def test_upload_that_loses_the_last_place_in_the_queue_is_swept(api, monkeypatch):
    client, storage = api.client(), api.app.recordings.storage
    keep = storage.keep

    def keep_while_the_queue_fills(*arguments):
        api.store.tenants.update("acme", max_queued=0)
        return keep(*arguments)

    monkeypatch.setattr(storage, "keep", keep_while_the_queue_fills)
    assert refusal(api.submit(client)) == (429, "queue_full")
    assert len(api.stored_files()) == 1
    sweep(api.store.objects, storage)
    assert api.stored_files() == []


def test_twin_upload_that_lands_while_a_worker_reads_does_not_fail_the_job(api):
    client = api.client()
    job = api.submit(client).json()["id"]
    [file] = api.stored_files()

    def land(_step):
        twin = file.with_name("twin")
        twin.write_bytes(file.read_bytes())
        twin.replace(file)

    api.work(before=land)
    assert client.get(f"/v1/jobs/{job}").json()["status"] == "succeeded"


def test_storage_that_is_unmounted_is_not_made_anew(api):
    client, root = api.client(), api.app.recordings.storage.root
    assert client.get("/readyz").status_code == 200
    away = root.rename(root.with_name("away"))
    for answer in (client.get("/readyz"), api.submit(client)):
        assert refusal(answer) == (503, "unavailable")
        assert "retry-after" in answer.headers
    assert client.get("/healthz").status_code == 200
    away.rename(root)
    assert api.submit(client).status_code == 202


@pytest.mark.parametrize("name", ["../../up.wav", "<b>通话; x=1.wav", "a%0D%0ASet-Cookie: x.wav"])
def test_file_name_stays_text(api, name):
    client, content = api.client(), api.audio()[1]
    accepted = client.post("/v1/jobs", files={"file": (name, content)})
    job = accepted.json()
    assert job["submission"]["name"] == name
    assert accepted.headers["location"] == f"/v1/jobs/{job['id']}"
    assert accepted.headers["x-content-type-options"] == "nosniff"
    [file] = api.stored_files()
    assert re.fullmatch("[0-9a-f]{32}", file.name)
