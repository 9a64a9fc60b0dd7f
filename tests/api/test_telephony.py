"""Headerless audio, calls in legs and archives, on every route that takes a file."""

import hashlib
import itertools
import json
import zipfile

import pytest

from earmark.api import idempotency
from earmark.jobs import unpacking
from tests.api.test_idempotency import dying_after, submissions
from tests.support import media
from tests.support.archives import KINDS, packed
from tests.support.engines import counted
from tests.support.service import refusal

OPENAI = "/v1/audio/transcriptions"
BARE = {"content-type": "application/octet-stream"}
LIST = "File;Call ID;Start time;Agent\n"


def samples(seed=0):
    """Two seconds at 8 kHz, or one at 16 kHz."""
    return (media.babble(2, seed, rate=8000) * 32767).astype("<i2").tobytes()


def post(client, route, *files, headers=None, **fields):
    return client.post(route, files=[("file", f) for f in files], data=fields, headers=headers)


def outcomes(answer):
    items = answer.json()["items"]
    return [(item["name"], (item["error"] or {}).get("code", item["status"])) for item in items]


@pytest.mark.parametrize("route", ["/v1/jobs", "/v1/recordings"])
def test_the_extension_or_the_field_says_how_to_read_headerless_audio(api, route):
    client, seeds = api.client(), itertools.count()

    def as_form(name, **fields):
        return post(client, route, (name, samples(next(seeds))), **fields)

    def as_body(name, **fields):
        query = {"name": name, **fields}
        return client.post(route, content=samples(next(seeds)), params=query, headers=BARE)

    for send in (as_form, as_body):
        answers = [
            send("a.sln"),
            send("a.SLN16"),
            send("a.ulaw"),
            send("a.raw", raw_format="s16le:8k"),
        ]
        assert [answer.json()["estimated_seconds"] for answer in answers] == [2, 1, 4, 2]
        refused = send("a.raw")
        assert refusal(refused) == (415, "raw_format_needed")
        assert "--raw-format CODEC:RATE" in refused.json()["detail"]
        assert "field raw_format" in refused.json()["detail"]
        assert refusal(send("a.raw", raw_format="mp3:8000")) == (422, "invalid_request")


def test_a_name_for_the_call_does_not_hide_the_extension_of_its_file(api):
    job = post(api.client(), "/v1/jobs", ("a.sln16", samples()), name="With Ann").json()
    assert (job["submission"]["name"], job["estimated_seconds"]) == ("With Ann", 1)


def test_the_format_of_a_batch_is_for_its_files_with_no_header(api):
    client = api.client()
    files = [("a.raw", samples(1)), api.audio("c.wav", 3)]
    [refused, *_] = post(client, "/v1/batches", *files).json()["items"]
    assert "field raw_format" in refused["error"]["message"]
    items = post(client, "/v1/batches", *files, raw_format="ulaw:8000").json()["items"]
    jobs = [client.get(f"/v1/jobs/{item['job']}").json() for item in items]
    assert [job["estimated_seconds"] for job in jobs] == [4, 3]
    assert [item["duplicate"] for item in items] == [False, True]
    stored = post(client, "/v1/recordings", ("d.sln", samples(2))).json()["id"]
    job = client.post("/v1/jobs", json={"recording": stored, "raw_format": "s16le:16000"}).json()
    assert job["estimated_seconds"] == 1


def test_legs_are_one_job_in_whatever_order_and_by_whichever_route_they_come(api):
    client = api.client()
    legs = [("x-OUT.sln", samples()), api.audio("x-in.wav", 3)]
    job = post(client, "/v1/jobs", *legs, legs="in,out", speakers="Caller,Agent").json()
    assert (job["submission"]["name"], job["estimated_seconds"]) == ("x", 3)
    assert (job["submission"]["speakers"], job["missing_legs"]) == (["Caller", "Agent"], [])

    stored = [post(client, "/v1/recordings", leg).json()["id"] for leg in legs]
    archive = ("export.zip", packed("zip", legs))
    assert post(client, "/v1/jobs", archive, legs="in,out").json()["id"] == job["id"]
    for again in (
        post(client, "/v1/batches", *legs[::-1], legs='["in", "out"]'),
        client.post("/v1/batches", json={"items": stored, "legs": "in,out"}),
    ):
        [item] = again.json()["items"]
        assert (item["job"], item["duplicate"]) == (job["id"], True)
        assert item["files"] == ["x-in.wav", "x-OUT.sln"]
    assert post(client, "/v1/jobs", *legs, legs="out,in").json()["id"] != job["id"]


def test_files_that_are_not_one_call_are_refused_and_leave_nothing(api):
    client, legs = api.client(), [api.audio("x-in.wav"), api.audio("x-out.wav")]
    for answer in (
        post(client, "/v1/jobs", *legs),
        post(client, "/v1/jobs", legs[0], api.audio("y-out.wav"), legs="in,out"),
        post(client, "/v1/jobs", ("export.zip", packed("zip", legs))),
    ):
        assert refusal(answer) == (422, "too_many_files")
        assert "/v1/batches" in answer.json()["detail"]
    assert refusal(post(client, "/v1/jobs", *legs, legs="in")) == (422, "invalid_request")
    broken = post(client, "/v1/jobs", legs[0], ("x-out.wav", b"Some text."), legs="in,out")
    assert refusal(broken) == (415, "not_audio")
    assert "x-out.wav" in broken.json()["detail"]
    assert api.stored_files() == []


def test_a_batch_pairs_legs_by_name_and_reports_one_with_no_partner(api):
    client = api.client()
    names = ["a-in.wav", "b-out.wav", "plain.wav", "a.wav", "a-out.wav"]
    fields = {"legs": "in,out", "speakers": "Caller,Agent"}
    answer = post(client, "/v1/batches", *map(api.audio, names), **fields)
    assert outcomes(answer) == [("b-out.wav", "queued"), ("plain.wav", "queued"), ("a", "queued")]
    batch = answer.json()
    assert [item.get("missing_legs") for item in batch["items"]] == [["in"], None, None]
    assert (batch["counts"]["total"], batch["passed_over"]) == (3, 1)
    assert api.store.jobs.speakers("acme", batch["items"][0]["job"]) == ("Agent",)
    alone = post(client, "/v1/jobs", api.audio("b-out.wav"), **fields).json()
    assert (alone["duplicate"], alone["missing_legs"]) == (True, ["in"])
    [hint] = post(client, "/v1/batches", *map(api.audio, names)).json()["notes"]
    assert "field legs" in hint
    assert batch["notes"] == []


@pytest.mark.slow
def test_joined_legs_and_headerless_audio_can_be_played(api):
    client, legs = api.client(), [("x-in.sln", samples()), ("x-out.sln16", samples(1))]
    for files, fields in ((legs, {"legs": "in,out"}), (legs[:1], {})):
        job = post(client, "/v1/jobs", *files, **fields).headers["location"]
        assert client.get(f"{job}/waveform").json()["status"] == "preparing"
        assert api.app.playback_runner().run_next()
        assert len(client.get(f"{job}/waveform").json()["channels"]) == len(files)


@pytest.mark.parametrize("kind", KINDS)
def test_an_archive_is_a_folder_whose_files_stand_or_fall_alone(start_api, kind):
    api = start_api(max_file_size=100_000)  # Less than the archive.
    files = [
        api.audio("may/a-in.wav"),
        ("may/b.sln", samples()),
        ("may/c.raw", samples(1)),
        ("may/broken.mp3", b"Some text."),
        api.audio("may/big.wav", 9),
        api.audio("../../unnamed"),
        ("inner.zip", packed("zip", [api.audio("d.wav")])),
        *((name, b"Some text.") for name in ("read me.txt", "Thumbs.db", "__MACOSX/._b.sln")),
        api.audio("may/a-out.wav"),
    ]
    answer = post(
        api.client(), "/v1/batches", (f"export.{kind}", packed(kind, files)), legs="in,out"
    )
    assert outcomes(answer) == [
        ("export/may/b.sln", "queued"),
        ("export/may/c.raw", "raw_format_needed"),
        ("export/may/broken.mp3", "not_audio"),
        ("export/may/big.wav", "too_large"),
        ("export/unnamed", "queued"),
        ("export/inner.zip/d.wav", "queued"),
        ("export/may/a", "queued"),
    ]
    assert (answer.json()["counts"]["rejected"], answer.json()["passed_over"]) == (3, 2)
    assert len(api.stored_files()) == 4


def test_the_call_list_in_an_archive_gives_the_details(api):
    client = api.client()
    rows = [
        r"D:\Calls\may\a-in.wav;7;04/03/2025 09:30;Zoë",
        r"D:\Calls\may\a-out.wav;7;04/03/2025 09:30;Zoë",
        r"D:\Calls\may\b.wav;8;;",
        r"D:\Calls\may\b.wav;9;;",
        rf"D:\Calls\may\c.wav;{'x' * 300};;",
        r"D:\Calls\may\gone.wav;10;;",
    ]
    files = [api.audio(f"may/{name}.wav") for name in ("a-in", "a-out", "b", "c", "unlisted")]
    files += [("calls.csv", (LIST + "\n".join(rows)).encode()), ("agents.csv", b"agent,team\n")]
    archive, fields = (
        ("x.tgz", packed("tar.gz", files)),
        {"legs": "in,out", "metadata": '{"pbx": 1}'},
    )

    unclear = post(client, "/v1/batches", archive, **fields)
    assert outcomes(unclear) == [("x.tgz", "invalid_list")]
    assert "field date_order" in unclear.json()["items"][0]["error"]["message"]

    answer = post(
        client, "/v1/batches", archive, **fields, date_order="dmy", timezone="Europe/Paris"
    )
    items = answer.json()["items"]
    assert [item["external_id"] for item in items] == ["7", "8", "9", None, None, "10"]
    assert outcomes(answer)[3:] == [
        ("x/may/c.wav", "invalid_list"),
        ("x/may/unlisted.wav", "queued"),
        ("x/may/gone.wav", "recording_missing"),
    ]
    assert items[1]["job"] == items[2]["job"]
    call = client.get(f"/v1/jobs/{items[0]['job']}").json()["submission"]
    assert call["recorded_at"] == "2025-03-04T08:30:00Z"
    assert call["metadata"] == {"pbx": 1, "agent": "Zoë"}


def test_an_archive_with_one_call_is_that_call(working):
    client, call = working.client(), working.audio("2026/call.wav")
    archive = packed("zip", [call, ("call.json", b"{}")])
    job = post(client, "/v1/jobs", ("export.zip", archive)).json()
    assert job["submission"]["name"] == "export/2026/call.wav"
    assert post(client, "/v1/jobs", call).json()["id"] == job["id"]
    answer = post(client, OPENAI, ("no extension", archive))
    assert (answer.json()["text"], answer.headers["x-request-id"]) == (counted(3), job["id"])
    as_body = {"content": archive, "headers": {"content-type": "application/zip"}}
    [item] = client.post("/v1/batches?name=export.zip", **as_body).json()["items"]
    assert (item["name"], item["job"]) == ("export/2026/call.wav", job["id"])

    several = post(client, OPENAI, ("x.zip", packed("zip", [call, working.audio("b.wav")])))
    assert several.status_code == 400
    assert "/v1/batches" in several.json()["error"]["message"]
    assert (
        "field raw_format" in post(client, OPENAI, ("a.raw", samples())).json()["error"]["message"]
    )
    assert "/v1/batches" in post(client, "/v1/recordings", ("x.zip", archive)).json()["detail"]
    empty = post(client, "/v1/jobs", ("x.zip", packed("zip", {"notes.txt": b"Some text."})))
    assert refusal(empty) == (415, "not_audio")


def test_nothing_is_taken_from_an_archive_past_a_limit(start_api, monkeypatch):
    api = start_api(max_archive_entries=4, max_archive_size=1_000_000, max_archive_depth=1)
    client, call = api.client(), api.audio()
    for more in (
        [(f"{number}.txt", b"") for number in range(4)],
        [("zeros.wav", bytes(1_000_000))],
        [("inner.zip", packed("zip", [call]))],
    ):
        archive = ("x.tar.gz", packed("tar.gz", [call, *more]))
        assert refusal(post(client, "/v1/jobs", archive)) == (413, "archive_too_large")
        assert outcomes(post(client, "/v1/batches", archive)) == [("x.tar.gz", "archive_too_large")]
    assert api.stored_files() == []

    half = packed("zip", [call, ("zeros.txt", bytes(600_000))])
    together = [("a/call.wav", "queued"), ("b.zip", "archive_too_large")]
    assert outcomes(post(client, "/v1/batches", ("a.zip", half), ("b.zip", half))) == together
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_CALLS", 1)
    one = packed("zip", [call])
    assert outcomes(post(client, "/v1/batches", ("a.zip", one), ("b.zip", one))) == together


def test_a_cut_archive_gives_the_calls_before_the_cut_and_says_so(api):
    client = api.client()
    cut = ("x.tar", packed("tar", [api.audio("a.wav"), api.audio("b.wav")])[:60_000])
    found = outcomes(post(client, "/v1/batches", cut))
    assert (found[0], found[-1]) == (("x/a.wav", "queued"), ("x.tar", "damaged_archive"))
    cut = ("x.tar", packed("tar", [api.audio("a.wav")])[:48_800])
    assert refusal(post(client, "/v1/jobs", cut)) == (422, "damaged_archive")
    cut = ("x.zip", packed("zip", [api.audio("a.wav")])[:-30])
    assert refusal(post(client, "/v1/jobs", cut)) == (422, "damaged_archive")


def test_members_past_a_quota_are_named_and_the_archive_can_be_sent_again(api):
    api.store.tenants.create("acme", max_queued=1)
    client, archive = api.client(), ("x.zip", packed("zip", map(api.audio, ["a.wav", "b.wav"])))
    first = post(client, "/v1/batches", archive)
    assert outcomes(first) == [("x/a.wav", "queued"), ("x/b.wav", "queue_full")]
    assert (first.json()["items"][1]["retry_after"], len(api.stored_files())) == (5, 1)
    api.work()
    again = post(client, "/v1/batches", archive, only="1", batch=first.json()["id"])
    assert outcomes(again) == [("x/b.wav", "queued")]
    assert submissions(api) == 2
    assert refusal(post(client, "/v1/batches", archive, only="2")) == (422, "invalid_request")


@pytest.mark.slow
def test_an_archive_that_is_sent_again_after_a_death_at_any_commit_counts_nothing_twice(api):
    client = api.client()
    for commits in itertools.count():
        a_in, b, a_out = (api.audio(f"{commits}{n}.wav", 1) for n in ("a-in", "b", "a-out"))
        archive = ("x.tgz", packed("tar.gz", [a_in, ("bad.wav", b"Some text."), b, a_out]))
        sent = {"headers": {"Idempotency-Key": str(commits)}, "legs": "in,out"}
        with dying_after(api, commits):
            first = post(client, "/v1/batches", archive, **sent)
        batch = post(client, "/v1/batches", archive, **sent).json()
        counts = batch["counts"]
        assert (counts["queued"], counts["rejected"], counts["total"]) == (2, 1, 3)
        assert not any(item["duplicate"] for item in batch["items"])
        assert submissions(api) == 2 * (commits + 1)
        if first.is_success:
            break
    assert commits >= 4
    other = post(client, "/v1/batches", archive, headers=sent["headers"])
    assert refusal(other) == (422, "idempotency_key_reused")


def test_expected_languages_are_text_with_commas_or_a_list(api):
    client = api.client()
    job = api.submit(client, language="es, en").json()
    assert api.store.jobs.options("acme", job["id"]).languages == ("en", "es")
    for again in (
        api.submit(client, language=["en", "es"]),
        api.submit(client, language='["en", "es"]'),
        client.post("/v1/jobs", json={"recording": job["recording"], "language": ["en", "es"]}),
    ):
        assert again.json()["id"] == job["id"]


def test_stored_legs_keep_the_format_that_they_were_uploaded_with(api):
    client = api.client()
    legs = [("x-in.sln", samples(1)), ("x-out.sln", samples(2))]
    stored = [post(client, "/v1/recordings", f, raw_format="slin:16k").json()["id"] for f in legs]
    for ids in (stored, stored[:1]):
        [item] = client.post("/v1/batches", json={"items": ids, "legs": "in,out"}).json()["items"]
        assert client.get(f"/v1/jobs/{item['job']}").json()["estimated_seconds"] == 1


def test_a_call_list_names_members_in_any_letter_case(api):
    rows = LIST + r"D:\Export\MAY\A.WAV;7;;"
    archive = packed("zip", [api.audio("may/a.wav"), ("calls.csv", rows.encode())])
    answer = post(api.client(), "/v1/batches", ("x.zip", archive))
    assert outcomes(answer) == [("x/may/a.wav", "queued")]
    assert answer.json()["items"][0]["external_id"] == "7"


def test_a_damaged_call_list_refuses_its_archive_and_not_only_the_calls_after_it(api):
    files = [api.audio("a.wav"), ("calls.csv", (LIST + "a.wav;7;;").encode()), api.audio("b.wav")]
    damaged = packed("zip", files, zipfile.ZIP_STORED).replace(b"Call ID", b"Call XX")
    answer = post(api.client(), "/v1/batches", ("x.zip", damaged))
    assert outcomes(answer) == [("x.zip", "damaged_archive")]
    assert "calls.csv" in answer.json()["items"][0]["error"]["message"]


def test_an_upload_that_an_earlier_release_answered_can_be_retried_under_its_key(api, monkeypatch):
    client, file, key = api.client(), api.audio("a.wav"), {"Idempotency-Key": "k"}
    meaning = ["SubmissionFields", {}, [["a.wav", hashlib.sha256(file[1]).hexdigest()]]]
    as_released = hashlib.sha256(json.dumps(meaning).encode()).hexdigest()
    with monkeypatch.context() as earlier:
        earlier.setattr(idempotency, "_fingerprint", lambda *_: as_released)
        first = post(client, "/v1/jobs", file, headers=key)
    again = post(client, "/v1/jobs", file, headers=key)
    assert (again.status_code, again.json()) == (202, first.json())
