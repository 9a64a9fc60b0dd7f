import csv
import io
import json

import httpx2
import pyarrow.parquet as pq
import pytest

from earmark.db.calls import changes
from earmark.domain.errors import Unavailable
from earmark.domain.figures import FIGURES
from earmark.domain.tenants import Role
from tests.support.service import refusal


def export(client, **query):
    return client.get("/v1/calls/export", params=query)


def lines(answer):
    return [json.loads(line) for line in answer.raise_for_status().content.splitlines()]


def test_each_table_and_format_shows_the_corrected_call(api):
    client, reader = api.client(), api.client(role=Role.READ)
    metadata = {"phone": "+4930123", "vip": True}
    details = {"external_id": "007", "recorded_at": "2026-05-01", "speakers": "Agent"}
    job = api.submit(client, "=cmd.wav", metadata=json.dumps(metadata), **details).json()
    api.submit(api.client("other"), "theirs.wav")
    api.work()
    edit = {"revision": 0, "segments": [{"index": 1, "text": "=1+1"}]}
    client.post(f"/v1/jobs/{job['id']}/revisions", json=edit).raise_for_status()

    [call] = lines(export(reader, format="jsonl"))
    assert call.pop("created_at") < call.pop("finished_at")
    assert call == dict.fromkeys(FIGURES) | {  # It is not yet evaluated.
        "call_id": job["submission"]["call"],
        "removed": None,
        "erased_at": None,
        "name": "=cmd.wav",
        "external_id": "007",
        "recorded_at": "2026-05-01T00:00:00.000000Z",
        "seconds": 3.0,
        "language": "en",
        "status": "succeeded",
        "error_code": None,
        "job_id": job["id"],
        "profile_name": "default",
        "revision": 1,
        "metadata": metadata,
    }

    sheet = export(reader, table="segments", metadata_column=["phone", "vip", "absent", "vip"])
    assert sheet.headers["content-disposition"] == 'attachment; filename="segments.csv"'
    row = list(csv.reader(io.StringIO(sheet.content.decode("utf-8-sig"))))[2]
    assert row[3:5] + row[-4:] == ["'=cmd.wav", "'007", "'=1+1", "'+4930123", "true", ""]

    table = pq.read_table(io.BytesIO(export(reader, table="segments", format="parquet").content))
    assert table["text"].to_pylist() == ["s0", "=1+1", "s2"]
    assert table["start_seconds"].to_pylist() == [0, 1, 2]
    assert table["speaker"].to_pylist() == ["Agent"] * 3
    assert table["speaker_role"].to_pylist() == ["agent"] * 3
    assert lines(export(reader, format="jsonl", metadata="vip=false")) == []


def test_the_header_gives_the_token_for_the_next_export(api):
    client = api.client()
    api.submit(client, "first.wav")
    token = export(client).headers["Export-Token"]
    api.submit(client, "second.wav")

    assert [row["name"] for row in lines(export(client, format="jsonl", since=token))] == [
        "second.wav"
    ]
    assert refusal(export(api.client("other"), since=token)) == (422, "wrong_token")


def test_wrong_parameters_are_refused_before_the_body_begins(api):
    client = api.client()
    for wrong in (
        {"customer": "7"},
        {"table": "jobs"},
        {"format": "xlsx"},
        {"name": ""},
        {"metadata_column": ""},
        {"metadata_column": [str(number) for number in range(51)]},
    ):
        assert refusal(export(client, **wrong)) == (422, "invalid_request"), wrong


def test_a_failure_halfway_breaks_the_response(api, monkeypatch):
    client = api.client()
    api.submit(client)

    def unavailable(*_):
        raise Unavailable("The database is gone.")

    monkeypatch.setattr(changes.Changes, "read", unavailable)
    with pytest.raises(httpx2.RemoteProtocolError):
        export(client)
