import hashlib
import io
import json
from functools import partial
from zipfile import ZipFile

import pytest
from sqlalchemy import text

from earmark.accounts.export import export_tenant
from earmark.background.schedule import index_now
from earmark.db.calls.outputs import Owner
from earmark.domain.calls import CallFilter
from earmark.domain.errors import InvalidRequest
from earmark.domain.jobs import Details, Failure
from earmark.domain.options import Options
from tests.support.queue import accept, checkpoint, claim, complete
from tests.support.service import refusal

# One word for each way in, so that a failure says which was left behind.
PLANTED = {
    way: f"zebra{way}"
    for way in (
        *("name", "external", "metadata", "speaker", "glossary", "key", "error", "output"),
        *("checkpoint", "speech", "correction", "derived"),
    )
}
NAME = f"{PLANTED['name']}.wav"
GLOSSARY = {"glossary": PLANTED["glossary"]}


def everything_stored(api):
    """Every table that the database itself knows of, and every byte under the home."""
    with api.store.database.read() as tx:
        tables = (
            "SELECT name FROM sqlite_master WHERE type = 'table'"
            if tx.embedded
            else "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
        )
        names = tx.execute(text(tables)).scalars().all()
        found = {n: repr(tx.execute(text(f'SELECT * FROM "{n}"')).all()).encode() for n in names}
    file = api.store.database.file
    files = [
        *api.app.settings.home.rglob("*"),
        *(file.parent.glob(f"{file.name}*") if file else ()),
    ]
    # Closing the shared-memory file would drop this process's locks on it. It holds no content.
    return found | {
        path.name: path.read_bytes()
        for path in files
        if path.is_file() and not path.name.endswith("-shm")
    }


def traces(api):
    audio = api.audio(NAME)[1]
    wanted = {way: word.encode() for way, word in PLANTED.items()}
    wanted |= {"hash": hashlib.sha256(audio).hexdigest().encode(), "audio": audio}
    stored = everything_stored(api).items()
    return {(way, place) for way, mark in wanted.items() for place, has in stored if mark in has}


def plant(api, client):
    """A job that has failed once, been resumed, finished, corrected and indexed."""
    store, recordings = api.store, api.app.recordings
    client.post("/v1/webhooks", json={"url": "https://hooks.invalid/"})
    file = {"file": api.audio(NAME)}
    client.post("/v1/recordings", files=file, headers={"Idempotency-Key": "upload"})
    fields = {
        "external_id": PLANTED["external"],
        "metadata": json.dumps({"customer": PLANTED["metadata"]}),
        "speakers": PLANTED["speaker"],
        "glossary": PLANTED["glossary"],
    }
    key = {"Idempotency-Key": PLANTED["key"]}
    batch = client.post("/v1/batches", files=file, data=fields, headers=key).json()
    job, lease = batch["items"][0]["job"], claim(store)
    store.leases.fail(lease, Failure("broken", "Broken", PLANTED["error"]), terminal=True)
    store.control.replay("acme", job)
    checkpoint(store, lease := claim(store), 1, PLANTED["checkpoint"])
    assert ("checkpoint", "checkpoints") in traces(api)
    complete(store, lease, f"we spoke of {PLANTED['speech']} " * 500)  # Over several pages.
    store.outbox.publish()
    index_now(store, None)
    edit = {"revision": 0, "segments": [{"index": 0, "text": PLANTED["correction"]}]}
    assert client.post(f"/v1/jobs/{job}/revisions", json=edit).status_code == 201
    index_now(store, None)
    store.outputs.assign([api.app.settings.home / "out.txt"], Owner(job, PLANTED["output"]))
    with recordings.storage.receive() as upload:
        upload.write(PLANTED["derived"].encode())
        recordings.keep_derived(lease.recording, "peaks", upload)
    assert client.get("/v1/search", params={"q": PLANTED["correction"]}).json()["results"]
    assert {way for way, _ in traces(api)} >= {*PLANTED, "hash", "audio"} - {"checkpoint"}
    return job, batch["id"]


def test_nothing_planted_is_stored_after_a_job_is_deleted(api_on_each_database):
    api = api_on_each_database
    client = api.client()
    job, batch = plant(api, client)
    usage = client.get("/v1/usage").json()

    assert client.delete(f"/v1/jobs/{job}").status_code == 204

    assert traces(api) == set()
    assert (api.stored_files(), api.store.audit.breaches()) == ([], [])
    for path in (f"/v1/jobs/{job}", f"/v1/jobs/{job}/transcript"):
        assert refusal(client.get(path)) == (404, "not_found")
    assert refusal(client.delete(f"/v1/jobs/{job}")) == (404, "not_found")
    for path in ("/v1/jobs", f"/v1/batches/{batch}/items"):
        assert client.get(path).json()["items"] == []
    archive = ZipFile(io.BytesIO(client.get(f"/v1/batches/{batch}/transcripts").content))
    assert [archive.read(name) for name in archive.namelist()] == [b""]
    usage["storage"]["used_bytes"] = 0
    assert client.get("/v1/usage").json() == usage
    [line] = client.get("/v1/usage/ledger").json()["items"]
    story = client.get(line["story"]).json()
    assert (line["name"], story["id"], len(story["attempts"])) == (None, job, 2)
    assert story["ledger_entry"]["billable_seconds"] == line["billable_seconds"]
    assert api.client("other").get(line["story"]).status_code == 404

    again = api.submit(client, NAME, glossary=PLANTED["glossary"])
    assert (again.status_code, again.json()["id"] != job) == (202, True)


def test_an_erasure_leaves_nothing_planted_and_keeps_the_file_out(api_on_each_database):
    api = api_on_each_database
    client, chosen = api.client(), {"metadata": {"customer": PLANTED["metadata"]}}
    _, batch = plant(api, client)
    preview = client.post("/v1/erasures/preview", json=chosen).json()
    assert (preview["calls"], [call["name"] for call in preview["examples"]]) == (1, [NAME])

    key = {"Idempotency-Key": "erase"}
    done, repeated = (
        client.post("/v1/erasures", json=chosen | {"expected": 1}, headers=key) for _ in range(2)
    )

    receipt = done.json()
    assert (done.status_code, receipt["done"], receipt["selected_by"]) == (200, True, ["metadata"])
    assert client.get("/v1/erasures").json()["items"] == [receipt] == [repeated.json()]
    file, sha256 = {"file": api.audio(NAME)}, hashlib.sha256(api.audio(NAME)[1]).hexdigest()
    for path in ("/v1/jobs", "/v1/recordings"):
        assert refusal(client.post(path, files=file)) == (422, "erased")
    direct = client.post("/v1/uploads", json={"bytes": 1, "sha256": sha256})
    assert refusal(direct) == (422, "erased")
    [item] = client.post("/v1/batches", files=file, data={"batch": batch}).json()["items"]
    assert (item["status"], item["error"]["code"]) == ("rejected", "erased")
    assert client.get("/v1/recordings", params={"sha256": sha256}).json()["erased"] == [sha256]
    assert traces(api) == set()
    assert (api.stored_files(), api.store.audit.breaches()) == ([], [])
    assert api.submit(client, NAME, readmit="true").status_code == 202


def test_a_deleted_call_leaves_nothing_of_its_own_with_the_job_that_stays(api_on_each_database):
    api = api_on_each_database
    client = api.client()
    plant(api, client)
    [call] = client.get("/v1/calls").json()["calls"]
    client.post("/v1/jobs", json={"recording": call["recording"], "name": "other.wav"} | GLOSSARY)

    client.delete(f"/v1/calls/{call['id']}")

    left = {way for way, _ in traces(api)}
    assert left & {"name", "external", "metadata", "speaker", "key", "output"} == set()
    index_now(api.store, None)
    [hit] = client.get("/v1/search", params={"q": PLANTED["correction"]}).json()["results"]
    assert hit["name"] == "other.wav"


def test_an_erasure_needs_a_filter_that_is_not_empty(api):
    client = api.client()
    api.submit(client)
    empty = [{}, {"metadata": {}}, {"name": " "}, {"id": []}, {"external_id": ""}, {"customer": 1}]
    empty += [{"metadata": {"customer": ""}}, {"metadata": {"": "x"}}]
    beside_a_date = [body | {"recorded_from": "2000-01-01"} for body in empty[1:]]
    for body in (*empty, *beside_a_date, {"external_id": None, "recorded_from": "2000-01-01"}):
        assert refusal(client.post("/v1/erasures", json=body)) == (422, "invalid_request"), body
    assert len(client.get("/v1/calls").json()["calls"]) == 1


def test_a_long_erasure_is_answered_early_and_goes_on_in_the_background(api, monkeypatch):
    monkeypatch.setattr("earmark.api.routes.erasures.ANSWER_WITHIN_SECONDS", 0)
    client = api.client()
    api.submit(client, external_id="x")
    begun = client.post("/v1/erasures", json={"external_id": "x"})
    assert (begun.status_code, begun.json()["calls_left"]) == (202, 1)

    api.app.eraser.finish_erasures()

    assert (client.get(begun.headers["location"]).json()["done"], api.stored_files()) == (True, [])


def test_tenant_is_exported_whole_and_then_erased(api_on_each_database, tmp_path):
    api = api_on_each_database
    client, other = api.client(), api.client("other")
    job, _ = plant(api, client)
    client.put("/v1/profiles/names", json={"glossary": [PLANTED["glossary"]]})
    unused, theirs = api.upload(client, "unused.wav"), api.upload(other, "theirs.wav")
    recording = api.store.jobs.get("acme", job).recording

    export = partial(export_tenant, api.store, api.app.recordings, api.app.encoder.audio_now)
    done = export("acme", file := tmp_path / "acme.zip")
    with pytest.raises(InvalidRequest, match="exists"):
        export("acme", file)
    api.app.eraser.tenant("acme")

    assert (done.jobs, done.recordings, done.unreadable) == (1, 2, {})
    with ZipFile(file) as archive:
        assert archive.read(f"audio/{recording}.wav") == api.audio(NAME)[1]
        assert archive.read(f"audio/{unused}.wav") == api.audio("unused.wav")[1]
        for name, way in {
            "job.json": "metadata",
            "transcript.json": "correction",
            "original.json": "speech",
            "revisions.json": "correction",
        }.items():
            assert PLANTED[way] in archive.read(f"jobs/{job}/{name}").decode()
        assert job in archive.read("ledger.csv").decode()
        assert job in archive.read("access-log.csv").decode()
        assert theirs not in "".join(archive.namelist())
    assert traces(api) == set()
    assert (len(api.stored_files()), api.store.audit.breaches()) == (1, [])
    assert client.get("/v1/jobs").status_code == 401
    assert [entry.job for entry in api.store.ledger.entries("acme")] == [job]


def test_upload_that_meets_the_erasure_of_its_bytes_stores_them_again(api, monkeypatch):
    client = api.client()
    old = [api.submit(client).json()["id"]]
    save = type(api.store.intake).accept

    def erase_first(*arguments):
        if old:
            api.app.eraser.job("acme", old.pop())
        return save(*arguments)

    monkeypatch.setattr(type(api.store.intake), "accept", erase_first)
    new = api.submit(client)
    api.work()
    assert new.status_code == 202
    assert client.get(f"/v1/jobs/{new.json()['id']}").json()["status"] == "succeeded"


def test_job_deleted_under_its_worker_leaves_nothing(api):
    client = api.client()
    running = [api.submit(client, NAME).json()["id"]]

    def delete_it(_step):
        if running:
            assert client.delete(f"/v1/jobs/{running.pop()}").status_code == 204

    api.work(before=delete_it)

    assert (running, traces(api), api.store.audit.breaches()) == ([], set(), [])
    assert api.store.ledger.entries("acme") == []


def test_expired_audio_leaves_the_transcript_and_a_free_duplicate(api):
    client, operator = api.client(), api.client(None)
    job = api.submit(client).json()
    api.work()
    assert operator.patch("/v1/operator/tenants/acme", json={"text_days": 0}).status_code == 422
    changed = operator.patch("/v1/operator/tenants/acme", json={"audio_days": 0})
    assert changed.json()["audio_days"] == 0

    api.app.eraser.apply_retention()

    assert api.stored_files() == []
    assert client.get(f"/v1/jobs/{job['id']}").json()["transcript"]["text"]
    by_id = client.post("/v1/jobs", json={"recording": job["recording"]})
    assert refusal(by_id)[1] == "recording_expired"
    again = api.submit(client)
    assert (again.status_code, again.json()["id"]) == (200, job["id"])
    assert client.get("/v1/usage").json()["completed"]["jobs"] == 1


def test_only_an_unused_recording_can_be_deleted(api):
    client = api.client()
    unused, used = api.upload(client, "unused.wav"), api.submit(client).json()["recording"]
    assert refusal(client.delete(f"/v1/recordings/{used}")) == (409, "recording_in_use")
    assert client.delete(f"/v1/recordings/{unused}").status_code == 204
    assert (client.get(f"/v1/recordings/{unused}").status_code, len(api.stored_files())) == (404, 1)


def test_linked_original_is_left_alone(api, tmp_path):
    api.store.tenants.ensure("acme")
    (path := tmp_path / NAME).write_bytes(content := api.audio(NAME)[1])
    linked = api.app.recordings.link("acme", path)
    job = api.store.intake.accept(linked, Options("tiny"), Details(NAME)).job
    api.app.eraser.job("acme", job.id)
    assert (path.read_bytes(), traces(api)) == (content, set())


def test_a_long_erasure_does_not_hold_up_one_that_another_tenant_begins_later(api, monkeypatch):
    monkeypatch.setattr("earmark.calls.erasure._ROUNDS_A_LISTING", 2)
    store, later = api.store, []
    for tenant in ("acme", "acme", "acme", "acme", "other"):
        accept(store, tenant, external_id="x")
    long = store.erasures.begin("acme", CallFilter(external_id="x"))

    def stopping():
        later[:] = later or [store.erasures.begin("other", CallFilter(external_id="x"))]
        return store.erasures.get("other", later[0]).done

    api.app.eraser.finish_erasures(stopping)

    assert store.erasures.get("other", later[0]).done
    assert not store.erasures.get("acme", long).done


def test_an_erased_name_does_not_return_with_an_upload_of_audio_that_stays(api_on_each_database):
    api = api_on_each_database
    client = api.client()
    recording = api.submit(client, NAME, external_id="x").json()["recording"]
    client.post("/v1/jobs", json={"recording": recording, "name": "other.wav"})
    assert client.post("/v1/erasures", json={"external_id": "x"}).json()["shared"] == 1

    again = client.post("/v1/recordings", files={"file": api.audio(NAME)}).json()

    assert (again["id"], again["name"]) == (recording, "other.wav")
    assert "name" not in {way for way, _ in traces(api)}


def test_no_stored_answer_keeps_the_name_of_a_refused_file_that_was_erased(api_on_each_database):
    api = api_on_each_database
    client = api.client()
    files = [("file", (NAME, b"no audio")), ("file", api.audio("good.wav"))]

    def send(key):
        answer = client.post("/v1/batches", files=files, headers={"Idempotency-Key": key}).json()
        return answer["id"], [item.get("call") for item in answer["items"]]

    send("before")
    client.post("/v1/erasures", json={"name": NAME})
    assert traces(api) == set()

    assert send("after") == send("after")
    assert (traces(api), len(client.get("/v1/calls").json()["calls"])) == (set(), 2)
