"""Real processes, really killed, on both databases."""

import json
import os
import select
import signal
from pathlib import Path

import pytest

from tests.support.commands import PATIENCE
from tests.support.engines import counted, read_journal, write_recording


@pytest.fixture
def earmark(earmark_on_each_database, tmp_path):
    write_recording(tmp_path / "call.wav", seconds=6)
    return earmark_on_each_database


def finish(earmark, **options):
    """Run again, check for one whole transcript and one charge, and give the attempts' outcomes."""
    [result] = earmark.json("transcribe", "call.wav", **options)
    transcript = json.loads((earmark.folder / result["outputs"]["json"]).read_text())
    assert transcript["text"] == counted(6)
    [story] = earmark.json("jobs", "show", result["job"])
    assert story["ledger_entry"]["billable_seconds"] == 6
    earmark("audit")
    assert not list(earmark.home.glob("processes/*.alive"))
    return [attempt["outcome"] for attempt in story["attempts"]]


def test_a_kill_between_inference_and_commit(earmark):
    earmark("transcribe", "call.wav", kill="before Leases.complete", status=-signal.SIGKILL)

    assert finish(earmark) == ["interrupted", "succeeded"]


def test_a_kill_between_commit_and_publish(earmark):
    earmark("transcribe", "call.wav", kill="after Leases.complete", status=-signal.SIGKILL)
    [job] = earmark.json("jobs", "list")
    [story] = earmark.json("jobs", "show", job["id"])
    assert (story["status"], story["ledger_entry"]) == ("succeeded", None)

    assert finish(earmark) == ["succeeded"]


def test_a_command_killed_again_and_again_still_carries_on(earmark):
    for _ in range(3):
        earmark("transcribe", "call.wav", kill="before Leases.checkpoint", status=-signal.SIGKILL)

    assert finish(earmark) == ["interrupted"] * 3 + ["succeeded"]


def test_a_job_that_keeps_killing_a_service_runs_out_of_tries(earmark):
    earmark("transcribe", "call.wav", kill="before Leases.checkpoint", status=-signal.SIGKILL)
    for _ in range(3):
        earmark("worker", "--workers", 1, kill="before Leases.checkpoint", status=-signal.SIGKILL)

    [result] = earmark.json("transcribe", "call.wav", status=1)

    assert (result["status"], result["error"]["code"]) == ("failed", "worker_died")
    earmark("jobs", "replay", result["job"])
    assert finish(earmark) == ["interrupted", "expired", "expired", "expired", "succeeded"]


@pytest.mark.parametrize(
    ("stop", "status", "outcome"),
    [(signal.SIGKILL, -9, "interrupted"), (signal.SIGINT, 130, "handed_back")],
)
def test_a_stop_leaves_no_child_and_the_next_run_repeats_nothing(
    earmark, barrier, tmp_path, stop, status, outcome
):
    engine = {"journal": tmp_path / "journal"}
    hang = {"mishap": "hang", "at": 4, "barrier": barrier.path}
    process = earmark.start("transcribe", "call.wav", engine=engine | hang)
    child = os.pidfd_open(barrier.wait())

    process.send_signal(stop)
    _, stderr = process.communicate(timeout=PATIENCE)

    assert select.select([child], [], [], PATIENCE)[0], "the child lives on"
    assert process.returncode == status
    assert "Traceback" not in stderr
    assert list(Path(tmp_path, "transcripts").iterdir()) == []
    assert finish(earmark, engine=engine) == [outcome, "succeeded"]
    assert read_journal(tmp_path / "journal") == [0, 1, 2, 3, 4, 5]


def test_a_second_command_waits_for_a_job_that_the_first_holds(earmark, barrier, tmp_path):
    hang = {"mishap": "hang", "at": 4, "barrier": barrier.path}
    first = earmark.start("transcribe", "call.wav", engine=hang)
    barrier.wait()
    write_recording(tmp_path / "other.wav", seconds=1)
    second = earmark.start("transcribe", "call.wav", "other.wav", "--json")

    assert json.loads(second.stdout.readline())["input"] == "other.wav"
    assert [job["status"] for job in earmark.json("jobs", "list")] == ["succeeded", "running"]
    first.kill()
    first.communicate()

    assert json.loads(second.stdout.readline())["status"] == "succeeded"
    assert second.wait(PATIENCE) == 0
