import io
import json
from zipfile import ZipFile

import pytest

from earmark.domain.engine import Finished
from earmark.domain.transcript import Segment
from tests.support.engines import counted
from tests.support.queue import claim
from tests.support.service import refusal


def outcomes(batch):
    return [(item["status"], item["error"] and item["error"]["code"]) for item in batch["items"]]


def counts(client, batch):
    found = client.get(f"/v1/batches/{batch['id']}").json()
    return found["done"], {status: n for status, n in found["counts"].items() if n}


def download(client, batch, format="txt"):
    answer = client.get(f"/v1/batches/{batch['id']}/transcripts", params={"format": format})
    assert answer.headers["content-disposition"] == f'attachment; filename="{batch["id"]}.zip"'
    archive = ZipFile(io.BytesIO(answer.content))
    return archive, [json.loads(line) for line in archive.read("manifest.jsonl").splitlines()]


def test_files_stand_or_fall_alone(start_api):
    api = start_api(max_file_size=60_000)
    api.store.tenants.create("acme", max_queued=2)
    client, a, b, c = api.client(), *map(api.audio, ["a.wav", "b.wav", "c.wav"])
    files = [a, ("notes.wav", b"some text"), api.audio("big.wav", 9), b, c, a]
    batch = client.post("/v1/batches", files=[("file", file) for file in files]).json()
    assert outcomes(batch) == [
        ("queued", None),
        ("rejected", "not_audio"),
        ("rejected", "too_large"),
        ("queued", None),
        ("rejected", "queue_full"),
        ("queued", None),
    ]
    assert (batch["items"][4]["retry_after"], batch["items"][5]["duplicate"]) == (5, True)
    assert len(api.stored_files()) == 2
    assert counts(client, batch) == (False, {"queued": 3, "rejected": 3, "total": 6})

    client.post(f"/v1/jobs/{batch['items'][3]['job']}/cancel")
    api.work()
    done = {"succeeded": 2, "cancelled": 1, "rejected": 3, "total": 6}
    assert counts(client, batch) == (True, done)
    archive, manifest = download(client, batch)
    assert [line["status"] for line in manifest] == ["succeeded", "cancelled", "succeeded"]
    assert manifest[1]["transcript"] is None
    assert counted(3) in archive.read("a.txt").decode()


def test_references_are_answered_in_order_and_inherit_the_batchs_details(api_on_each_database):
    api = api_on_each_database
    client = api.client()
    a, b, theirs = api.upload(client, "a"), api.upload(client, "b"), api.upload(api.client("x"))
    opened = client.post("/v1/batches", json={"items": []}).json()
    items = [a, theirs, {"recording": b, "name": "mine", "priority": 0}, "rec_0"]
    sent = {"items": items, "priority": -1, "batch": opened["id"]}
    batch = client.post("/v1/batches", json=sent).json()
    assert outcomes(batch) == [("queued", None), ("rejected", "not_found")] * 2
    jobs = client.get("/v1/jobs", params={"batch": opened["id"]}).json()["items"]
    assert [(j["submission"]["name"], j["priority"]) for j in jobs] == [("mine", 0), ("a", -1)]

    path = f"/v1/batches/{batch['id']}/items"
    first = client.get(path, params={"limit": 1}).json()
    last = client.get(path, params={"limit": 1, "cursor": first["next_cursor"]}).json()
    assert (first["items"] + last["items"], last["next_cursor"]) == (batch["items"][::2], None)


@pytest.mark.slow
def test_batch_takes_ten_thousand_references_and_no_more(api):
    client = api.client()
    recording = api.upload(client)
    items = [{"recording": recording, "external_id": str(n)} for n in range(10_000)]
    too_many = client.post("/v1/batches", json={"items": [*items, recording]})
    assert refusal(too_many) == (422, "invalid_request")
    bloated = client.post("/v1/batches", json={"items": [], "metadata": {"a": [0] * 500_000}})
    assert refusal(bloated) == (413, "too_large")
    wrong = client.post("/v1/batches", json={"items": [*items[:7], items[7] | {"speakers": [""]}]})
    assert wrong.json()["detail"].startswith("items.7.speakers")
    assert client.get("/v1/batches").json()["items"] == []

    batch = client.post("/v1/batches", json={"items": items}).json()
    assert [item["external_id"] for item in batch["items"]] == [i["external_id"] for i in items]
    assert batch["counts"]["queued"] == 10_000


def test_archive_unpacks_anywhere_with_no_name_over_another(api, tmp_path):
    client = api.client()
    long = "2024-05-01_10-22-33_+4915112345678_to_+4930123456_inbound"
    expected = {
        "../../etc/up.wav": "etc/up.txt",
        "/root.wav": "root.txt",
        "C:\\calls\\b?.wav": "C_/calls/b_.txt",
        "nul.wav": "_nul.txt",
        "line\r\nbreak.wav": "line__break.txt",
        f"{long}.wav": f"{long}.txt",
        "通" * 300: "通" * 66 + ".txt",
        "manifest.jsonl/inside.wav": "inside.txt",
        "root.txt/below.wav": "below.txt",
        "dir.txt/x.wav": "dir.txt/x.txt",
        "dir.wav": "dir-{}.txt",
        "caf\u00e9.wav": "caf\u00e9.txt",
        "CAFE\u0301.mp3": "CAFE\u0301-{}.txt",
        "..": "{}.txt",
    }
    recording = api.upload(client)
    items = [{"recording": recording, "name": name} for name in expected]
    batch = client.post("/v1/batches", json={"items": items}).json()
    api.work()
    archive, manifest = download(client, batch)
    paths = [
        path.format(item["submission"])
        for path, item in zip(expected.values(), batch["items"], strict=True)
    ]
    assert {line["name"]: line["transcript"] for line in manifest} == dict(
        zip(expected, paths, strict=True)
    )
    archive.extractall(tmp_path / "out")
    assert all((tmp_path / "out" / path).is_file() for path in paths)


def test_rttm_has_the_recordings_name_as_its_file_id(api):
    client = api.client()
    batch = client.post("/v1/batches", files={"file": api.audio("May call.wav")}).json()
    lease = claim(api.store)
    api.store.leases.complete(lease, [Segment(1, 3, "Hi.", "Speaker 1")], Finished("en", 3, 3))

    expected = "SPEAKER May_call 1 1.000 2.000 <NA> <NA> Speaker_1 <NA> <NA>\n"
    assert client.get(f"/v1/jobs/{lease.job}/transcript?format=rttm").text == expected
    assert download(client, batch, "rttm")[0].read("May call.rttm").decode() == expected
