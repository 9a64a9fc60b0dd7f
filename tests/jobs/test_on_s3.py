"""The service with its recordings in S3."""

import hashlib
import socket
import threading
from contextlib import suppress
from datetime import timedelta

import httpx2
import pytest
from sqlalchemy import update

from earmark.background.sweeping import sweep
from earmark.db import schema
from earmark.db.calls.objects import GRACE, Objects
from earmark.db.database import Database
from earmark.domain.errors import Unavailable
from earmark.domain.options import FileLimits
from earmark.jobs.recordings import Recordings
from earmark.ops.doctor import run_checks
from earmark.storage import open_storage
from earmark.worker.context import Context
from earmark.worker.cores import Cores
from earmark.worker.worker import Worker
from tests.api.test_telephony import samples
from tests.support.engines import InlineInference
from tests.support.s3 import answer_with
from tests.support.service import refusal, until


@pytest.fixture
def api(start_api, s3_url):
    return start_api(storage_url=s3_url, max_file_size=1_000_000)


@pytest.fixture
def silent(s3_url, monkeypatch):
    """A server that S3 clients made from now on are sent to. It never answers."""
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.getsockname()[1]}")
        yield server


def begin(client, content, **fields):
    declared = {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    return client.post("/v1/uploads", json=declared | fields)


def put(url, content):
    return httpx2.put(url, content=content, trust_env=False).status_code


def complete(client, ticket):
    return client.post(f"/v1/uploads/{ticket['id']}/complete")


def worker_elsewhere(api, url, home, **options):
    recordings = Recordings(open_storage(url, home), FileLimits(), api.store.objects)
    context = Context(api.store, recordings, Cores(1, 1), **options)
    return Worker("elsewhere", context, InlineInference())


def test_a_direct_upload_cannot_be_changed_once_it_is_complete(api, s3_server, s3_url, clock):
    client, content = api.client(), api.audio()[1]
    ticket = begin(client, content, name="direct.wav").json()
    assert refusal(complete(client, ticket)) == (409, "upload_incomplete")
    assert put(ticket["url"], content) == 200
    assert refusal(complete(api.client("other"), ticket)) == (404, "not_found")
    recording = complete(client, ticket).json()
    assert (recording["name"], recording["bytes"]) == ("direct.wav", len(content))
    [kept] = s3_server.keys(s3_url)

    assert put(ticket["url"], content[::-1]) == 200
    assert complete(client, ticket).json() == recording
    job = client.post("/v1/jobs", json={"recording": recording["id"]}).json()["id"]
    api.work()
    assert client.get(f"/v1/jobs/{job}").json()["status"] == "succeeded"

    with api.store.database.read() as tx:
        clock.now = tx.now + GRACE
    later = Database(api.store.database.file, clock)
    api.exits.callback(later.close)
    sweep(Objects(later), api.app.recordings.storage)
    assert s3_server.keys(s3_url) == [kept]
    assert refusal(complete(client, ticket)) == (404, "not_found")


def test_a_direct_upload_must_be_what_was_declared(api, s3_server, s3_url):
    client, content = api.client(), api.audio()[1]
    assert refusal(begin(client, content, bytes=1_000_001)) == (413, "too_large")
    ticket, text = begin(client, content).json(), begin(client, b"some text").json()

    assert put(ticket["url"], content + b"more") == 403
    assert put(ticket["url"].replace("/acme-", "/other-"), content) == 403
    assert put(ticket["url"], content[::-1]) == put(text["url"], b"some text") == 200
    assert refusal(complete(client, ticket)) == (422, "wrong_hash")
    assert refusal(complete(client, text)) == (415, "not_audio")
    # As a server that does not hold a client to the signed length would allow.
    key = httpx2.URL(ticket["url"]).path.removeprefix(f"/{s3_server.bucket}/")
    s3_server.client.put_object(Bucket=s3_server.bucket, Key=key, Body=content * 2)
    assert refusal(complete(client, ticket)) == (422, "wrong_size")
    assert all(key.startswith("acme-") and "/uploads/" in key for key in s3_server.keys(s3_url))

    assert put(ticket["url"], content) == 200
    assert complete(client, ticket).status_code == 200


def test_a_folder_takes_no_direct_upload(start_api):
    assert refusal(begin(start_api().client(), b"audio")) == (409, "no_direct_uploads")


def test_a_worker_fails_only_the_jobs_whose_objects_are_changed_or_gone(api, s3_url, tmp_path):
    client, storage = api.client(), api.app.recordings.storage
    jobs = [api.submit(client, f"{number}.wav").json()["id"] for number in range(3)]
    _, changed, gone = (api.store.jobs.story("acme", job).recording.storage_key for job in jobs)
    with storage.receive() as upload:
        upload.write(api.audio("another.wav")[1])
        storage.keep(changed, upload)
    storage.delete(gone)

    worker = worker_elsewhere(api, s3_url, tmp_path / "elsewhere")
    while worker.work_once():
        pass

    ends = [api.store.jobs.get("acme", job) for job in jobs]
    assert [job.error.code if job.error else job.status for job in ends] == [
        "succeeded",
        "recording_changed",
        "recording_missing",
    ]
    assert list((tmp_path / "elsewhere" / "spool").iterdir()) == api.stored_files() == []


def test_one_unreadable_object_fails_its_job_and_holds_up_no_other(api):
    client, storage = api.client(), api.app.recordings.storage
    bad, good = (api.submit(client, f"{number}.wav").json() for number in range(2))
    answer_with(storage, 403, api.store.jobs.story("acme", bad["id"]).recording.storage_key)

    api.work()
    assert api.store.jobs.get("acme", good["id"]).status == "succeeded"
    [attempt] = api.store.jobs.story("acme", bad["id"]).attempts
    assert (attempt.outcome, attempt.error.code) == ("failed", "unreadable_file")
    assert api.store.jobs.get("acme", bad["id"]).status == "queued"

    again = {"items": [bad["recording"], good["recording"]], "revision": 2}
    refused, taken = client.post("/v1/batches", json=again).json()["items"]
    assert (refused["error"]["code"], taken["status"]) == ("unreadable_file", "queued")
    sent_again = api.submit(client, "0.wav", revision=3).json()["id"]
    api.work()
    assert api.store.jobs.get("acme", sent_again).status == "succeeded"


@pytest.mark.parametrize(("keys", "third"), [("/acme-*", "failed"), ("", "handed_back")])
def test_server_errors_count_against_a_job_only_if_other_objects_can_be_read(api, keys, third):
    job = api.submit(api.client()).json()["id"]
    answer_with(api.app.recordings.storage, 503, keys)

    for _ in range(3):
        with suppress(Unavailable):
            api.work()
        with api.store.database.write() as tx:
            tx.execute(update(schema.jobs).values(available_at=tx.now))

    outcomes = [each.outcome for each in api.store.jobs.story("acme", job).attempts]
    assert outcomes == ["handed_back", "handed_back", third]


def test_a_refusal_of_every_object_is_an_outage(api):
    job = api.submit(api.client()).json()["id"]
    answer_with(api.app.recordings.storage, 403, "")

    with pytest.raises(Unavailable):
        api.work()

    assert [each.outcome for each in api.store.jobs.story("acme", job).attempts] == ["handed_back"]


def test_an_object_that_cannot_be_deleted_stops_no_sweep(api, s3_server, s3_url):
    jobs = [api.submit(api.client(), f"{number}.wav").json()["id"] for number in range(4)]
    [locked], *_ = (api.store.erasure.job("acme", job) for job in jobs)
    answer_with(api.app.recordings.storage, 403, locked)

    sweep(api.store.objects, api.app.recordings.storage)

    assert s3_server.keys(s3_url) == [locked]


def test_a_silent_s3_costs_the_job_neither_its_lease_nor_a_try(api, s3_url, tmp_path, request):
    job = api.submit(api.client()).json()["id"]
    server = request.getfixturevalue("silent")
    server.listen()
    worker = worker_elsewhere(api, s3_url, tmp_path, lease_time=timedelta(seconds=0.3))
    leases, renewals = api.store.leases, []
    renew = leases.renew
    vars(leases)["renew"] = lambda *arguments: renewals.append(renew(*arguments))

    def hang_up_after_some_renewals():
        with server, server.accept()[0]:
            before = len(renewals)
            until(lambda: len(renewals) >= before + 2)
            server.close()

    hanging_up = threading.Thread(target=hang_up_after_some_renewals)
    hanging_up.start()
    with pytest.raises(Unavailable):
        worker.work_once()
    hanging_up.join()
    api.work()

    assert len(renewals) >= 2
    outcomes = [attempt.outcome for attempt in api.store.jobs.story("acme", job).attempts]
    assert outcomes == ["handed_back", "succeeded"]


def test_without_s3_the_api_answers_503_and_accepts_nothing(api, silent):
    client = api.client()
    for answer in (client.get("/readyz"), api.submit(client), begin(client, b"audio")):
        assert refusal(answer) == (503, "unavailable")
        assert "127.0.0.1" not in answer.text

    assert client.get("/v1/jobs").json()["items"] == api.stored_files() == []


def test_doctor_tells_whether_s3_takes_files(s3_url, tmp_path, monkeypatch, request):
    def finding():
        return next(each for each in run_checks() if each.subject == "Storage")

    settings = {"HOME": tmp_path, "MODELS": tmp_path, "STORAGE_URL": s3_url, "DATABASE_URL": ""}
    for name, value in (settings | {"BROKER_URL": "", "MODEL": "tiny"}).items():
        monkeypatch.setenv(f"EARMARK_{name}", str(value))
    assert (finding().verdict, finding().detail) == ("ok", f"{s3_url}/ takes files")
    request.getfixturevalue("silent")
    assert finding().verdict == "fail"


def test_a_direct_upload_holds_its_part_of_the_storage_quota_once(api):
    client, content = api.client(), api.audio()[1]
    api.store.tenants.update("acme", max_stored_bytes=len(content))
    ticket = begin(client, content).json()
    for refused in (begin(client, b"x"), api.submit(client, "other.wav")):
        assert refusal(refused) == (429, "storage_quota_exceeded")
    assert put(ticket["url"], content) == 200
    assert complete(client, ticket).status_code == 200
    storage = api.store.tenants.storage("acme")
    assert (storage.used_bytes, storage.reserved_bytes) == (len(content), 0)


def test_headerless_legs_that_were_uploaded_directly_become_one_call(api):
    client, stored = api.client(), []
    for seed, fields in enumerate(
        ({"name": "x-in.sln"}, {"name": "x-out.raw", "raw_format": "alaw"})
    ):
        ticket = begin(client, content := samples(seed), **fields).json()
        assert put(ticket["url"], content) == 200
        stored.append(complete(client, ticket).json())
    assert [recording["estimated_seconds"] for recording in stored] == [2, 4]
    sent = {"items": [recording["id"] for recording in stored], "legs": ["in", "out"]}
    [item] = client.post("/v1/batches", json=sent).json()["items"]
    assert client.get(f"/v1/jobs/{item['job']}").json()["estimated_seconds"] == 4
