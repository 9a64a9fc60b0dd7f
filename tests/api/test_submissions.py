import hashlib
import json

import pytest

from earmark.domain.options import FileLimits
from tests.support.queue import claim
from tests.support.service import refusal


def test_same_audio_and_options_are_one_job_and_one_file_for_each_tenant(api):
    client = api.client()
    first, again = api.submit(client), api.submit(client, name="copy.wav")
    assert (first.status_code, first.json()["duplicate"]) == (202, False)
    assert (again.status_code, again.json()["duplicate"]) == (200, True)
    assert again.json()["id"] == first.json()["id"]
    assert api.submit(api.client("other")).status_code == 202
    assert len(api.stored_files()) == 2


def test_recording_is_uploaded_once_and_submitted_by_reference(api):
    client, (_, content) = api.client(), api.audio()
    sha256 = hashlib.sha256(content).hexdigest()
    stored = client.post("/v1/recordings?name=raw.wav", content=content)
    recording = client.get(stored.headers["location"]).json()
    assert (stored.status_code, recording["sha256"]) == (201, sha256)
    assert client.get("/v1/jobs").json()["items"] == []
    found = client.get("/v1/recordings", params={"sha256": [sha256.upper(), "0" * 64]})
    assert found.json()["items"] == [recording]

    accepted = client.post("/v1/jobs", json={"recording": recording["id"]})
    assert (accepted.status_code, accepted.json()["submission"]["name"]) == (202, "raw.wav")
    assert api.upload(client) == recording["id"]


def test_reference_is_checked_for_existence_owner_type_and_size(api):
    client = api.client()
    recording = api.upload(client)
    [file] = api.stored_files()

    def refer(client=client, recording=recording):
        return client.post("/v1/jobs", json={"recording": recording})

    assert refusal(refer(recording="rec_0")) == (404, "not_found")
    assert refer(api.client("other")).json() == refer(recording="rec_0").json()
    assert refusal(client.post("/v1/recordings", content=b"only words")) == (415, "not_audio")
    file.write_bytes(b"shorter")
    assert refusal(refer()) == (422, "recording_changed")
    file.unlink()
    assert refusal(refer()) == (422, "recording_missing")
    assert client.get("/v1/recordings", params={"sha256": file.name}).json()["items"] == []

    assert api.upload(client) == recording
    object.__setattr__(api.app.recordings, "limits", FileLimits(max_bytes=1000))
    assert refusal(refer()) == (413, "too_large")


def test_worker_checks_a_reference_again(api):
    client = api.client()
    job = client.post("/v1/jobs", json={"recording": api.upload(client)}).json()["id"]
    [file] = api.stored_files()
    file.write_bytes(bytes(file.stat().st_size))
    api.work()
    assert client.get(f"/v1/jobs/{job}").json()["error"]["code"] == "recording_changed"


def test_details_come_back_as_they_were_accepted(api_on_each_database):
    api = api_on_each_database
    client = api.client()
    details = {
        "external_id": "crm\0 7",
        "metadata": json.dumps({"queue\0": ["billing\0", None, 1.5]}),
        "recorded_at": "2024-05-01 09:30+09:00",
        "priority": -3,
        "speakers": "Agent, Caller",
    }
    accepted = api.submit(client, name="a\0.wav", **details).json()
    kept = {
        "name": "a\ufffd.wav",
        "external_id": "crm\ufffd 7",
        "metadata": {"queue\ufffd": ["billing\ufffd", None, 1.5]},
        "recorded_at": "2024-05-01T00:30:00Z",
        "priority": -3,
        "speakers": ["Agent", "Caller"],
    }
    assert {name: accepted["submission"][name] for name in kept} == kept
    [listed] = client.get("/v1/jobs", params={"external_id": "crm\0 7"}).json()["items"]
    assert listed["submission"] == accepted["submission"]


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


def test_wrong_details_are_named_whether_sent_in_a_form_or_as_json(api):
    client = api.client()
    recording = api.upload(client)
    wrong = [
        ("metadata", json.dumps({"a": "é" * 4100})),
        ("metadata", nested(17)),
        ("metadata", nested(190)),
        ("metadata", "[1]"),
        ("metadata", '{"a": NaN}'),
        ("metadata", '{"a": 1e999}'),
        ("recorded_at", "20240501"),
        ("recorded_at", "20240501093000"),
        ("recorded_at", '"0001-01-01T00:00:00+09:00"'),
        ("priority", "2147483648"),
        ("external_id", json.dumps("x" * 256)),
        ("speakers", '["Agent", " "]'),
        ("channels", '"both"'),
    ]
    for field, value in wrong:
        body = f'{{"recording": "{recording}", "{field}": {value}}}'
        in_form = api.submit(client, **{field: value.strip('"')})
        for answer in (in_form, client.post("/v1/jobs", content=body)):
            assert refusal(answer) == (422, "invalid_request"), (field, value)
            assert answer.json()["detail"].startswith(field), (value, answer.text)
    for value in (nested(10_000), '{"a": "\\ud800"}'):
        assert refusal(api.submit(client, metadata=value)) == (422, "invalid_request")
    assert api.store.jobs.page("acme") == []
    assert api.submit(client, metadata=nested(16)).status_code == 202


@pytest.mark.parametrize("moment", ["2024-05-01", "1714521600", "1714521600000"])
def test_time_of_the_call_is_utc_unless_it_says_otherwise(api, moment):
    accepted = api.submit(api.client(), recorded_at=moment).json()
    assert accepted["submission"]["recorded_at"] == "2024-05-01T00:00:00Z"


def test_backfill_waits_for_todays_calls_until_it_is_asked_for_again(api):
    client = api.client()
    old, older = (api.submit(client, name, priority=-1).json()["id"] for name in ("a", "b"))
    today = api.submit(client, "today").json()["id"]
    api.submit(client, "b", priority=5)
    assert [claim(api.store).job for _ in range(3)] == [older, today, old]
