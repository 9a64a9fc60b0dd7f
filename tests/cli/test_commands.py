import json
import resource
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing

import pytest

from tests.support.engines import write_recording


def test_three_bad_files_among_42_spare_the_other_39(earmark_on_each_database, tmp_path):
    earmark, calls = earmark_on_each_database, tmp_path / "calls"
    for number in range(39):
        write_recording(calls / f"{number:02}.wav", seconds=1)
    (calls / "05-empty.wav").touch()
    (calls / "17-text.mp3").write_text("This link has expired.\n" * 20)
    (calls / "31-list.m3u8").write_text("#EXTM3U\n#EXTINF:1,\n00.wav\n")

    results = earmark.json("transcribe", "calls", "--out", "out", status=1)

    assert Counter(result["status"] for result in results) == {"succeeded": 39, "rejected": 3}
    codes = {result["input"]: result["error"]["code"] for result in results if result["error"]}
    assert codes == {
        "calls/05-empty.wav": "empty_file",
        "calls/17-text.mp3": "not_audio",
        "calls/31-list.m3u8": "playlist",
    }
    assert len(list((tmp_path / "out").iterdir())) == 39 * 4
    [usage] = earmark.json("usage")
    assert usage["completed"] == {"jobs": 39, "seconds": 39}
    assert usage["billable"] == {"seconds": 39, "unreported_jobs": 0}
    earmark("audit")


def test_two_tenants_with_the_same_bytes_each_pay_and_see_only_their_own(
    earmark_on_each_database, tmp_path
):
    earmark = earmark_on_each_database
    write_recording(tmp_path / "call.wav", seconds=2)
    [ours], [theirs] = (earmark.json("transcribe", "call.wav", "--tenant", t) for t in "ab")

    assert ours["job"] != theirs["job"]
    assert not theirs["duplicate"]
    assert [job["id"] for job in earmark.json("jobs", "list", "--tenant", "a")] == [ours["job"]]
    assert "no such job" in earmark("jobs", "show", ours["job"], "--tenant", "b", status=1).stderr
    for tenant in "ab":
        assert earmark.json("usage", "--tenant", tenant)[0]["billable"]["seconds"] == 2


def test_a_run_claims_only_its_own_jobs_and_a_cancelled_file_can_be_sent_again(earmark, tmp_path):
    for name in ("old.wav", "new.wav"):
        write_recording(tmp_path / name)
    earmark("transcribe", "old.wav", kill="before Leases.complete", status=-9)
    earmark("transcribe", "new.wav")
    [old] = earmark.json("jobs", "list", "--status", "Queued")

    earmark("jobs", "cancel", old["id"])
    assert "cancelled" in earmark("jobs", "list").stdout
    [again] = earmark.json("transcribe", "old.wav")

    assert (again["job"], again["status"]) == (old["id"], "succeeded")


def test_a_failure_is_explained_in_the_summary_and_in_the_story(earmark, tmp_path):
    write_recording(tmp_path / "[red]call\x1b[2J.wav")

    run = earmark("transcribe", ".", engine={"mishap": "refuse"}, status=1)
    [job] = earmark.json("jobs", "list")
    story = earmark("jobs", "show", job["id"]).stdout

    assert "failed: [red]call\ufffd[2J.wav: Nothing in it decodes." in run.stderr
    assert f"earmark jobs replay {job['id']}" in run.stderr
    assert "1 file: 1 failed." in run.stdout
    assert "Submitted as [red]call\ufffd[2J.wav" in story
    assert "Attempt 1 failed: unreadable_audio (Unusable)" in story


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (["absent.wav"], {}, "no file or folder absent.wav"),
        (["call.wav", "--format", "doc"], {}, "json, txt, srt, vtt"),
        (["call.wav", "--language", "Klingon"], {}, "Klingon"),
        (["call.wav", "--channels", "left"], {}, "auto, mix or split"),
        (["call.wav", "--model", "huge"], {}, "no model or folder"),
        (["call.wav", "--out", "call.wav"], {}, "is a file"),
        (["call.wav", "--tenant", "../x"], {}, "tenant's name"),
        (["call.wav"], {"EARMARK_LEASE_SECONDS": "soon"}, "EARMARK_LEASE_SECONDS"),
        (["call.wav"], {"EARMARK_DATABASE_URL": "mysql://db"}, "postgresql://"),
    ],
)
def test_a_wrong_call_exits_2_and_names_the_cause(earmark, tmp_path, arguments, env, cause):
    write_recording(tmp_path / "call.wav")

    assert cause in earmark("transcribe", *arguments, env=env, status=2).stderr


@pytest.mark.parametrize(
    ("env", "code"),
    [
        ({"EARMARK_MAX_FILE_SIZE": "10 kB"}, "too_large"),
        ({"EARMARK_MAX_FILE_HOURS": "1e-4"}, "too_long"),
    ],
)
def test_limits_are_settings(earmark, tmp_path, env, code):
    write_recording(tmp_path / "call.wav")

    [result] = earmark.json("transcribe", "call.wav", env=env, status=1)

    assert (result["status"], result["job"], result["error"]["code"]) == ("rejected", None, code)


def test_a_database_that_cannot_grow_stops_the_run_and_loses_nothing(earmark, tmp_path):
    for number in range(12):
        write_recording(tmp_path / f"calls/{number}.wav")
    earmark("audit")

    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    stopped = earmark("transcribe", "calls", preexec_fn=leave_little_room, status=1)
    assert "disk" in stopped.stderr
    assert "Traceback" not in stopped.stderr

    assert len(earmark.json("transcribe", "calls")) == 12
    assert earmark.json("usage")[0]["billable"]["seconds"] == 36
    earmark("audit")


def test_audit_exits_1_on_a_breach(earmark, tmp_path):
    [result] = earmark.json("transcribe", write_recording(tmp_path / "call.wav"))
    with closing(sqlite3.connect(earmark.home / "earmark.db")) as database, database:
        database.execute("DELETE FROM ledger")

    assert result["job"] in earmark("audit", status=1).stdout


def test_search_indexes_what_transcribe_left(earmark, tmp_path):
    [result] = earmark.json("transcribe", write_recording(tmp_path / "call.wav"))
    word = json.loads((tmp_path / result["outputs"]["json"]).read_text())["text"].split()[0]

    [found] = earmark.json("search", word, "--mode", "words")

    assert {hit["job"] for hit in found["results"]} == {result["job"]}


def test_help_imports_nothing_heavy():
    script = (
        "import json, sys; from earmark.cli import app\n"
        "app(['transcribe', '--help'], standalone_mode=False)\n"
        "print(json.dumps(list(sys.modules)), file=sys.stderr)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)

    heavy = {"av", "ctranslate2", "numpy", "onnxruntime", "pydantic", "sqlalchemy"}
    assert heavy.isdisjoint(json.loads(run.stderr))
