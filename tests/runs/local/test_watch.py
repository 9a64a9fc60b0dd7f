from types import SimpleNamespace

import pytest

import earmark
from earmark.domain.jobs import Status
from earmark.runs.local.watch import Watch
from tests.support.engines import write_recording


def test_an_engine_that_cannot_start_ends_the_run_and_spares_the_job(
    transcribe, tmp_path, monkeypatch
):
    path = write_recording(tmp_path / "call.wav")
    with monkeypatch.context() as patch:
        patch.setattr("sys.executable", str(tmp_path / "gone"))
        with pytest.raises(earmark.EarmarkError, match="Cannot start the engine"):
            transcribe(path)

    assert transcribe(path)[0].status == "succeeded"


def test_one_slow_answer_does_not_put_off_the_next_question(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(
        "earmark.runs.local.watch.time", SimpleNamespace(monotonic=lambda: clock.now)
    )
    running, done = (
        SimpleNamespace(id="job", status=status, estimated_seconds=9, seconds_done=0)
        for status in (Status.RUNNING, Status.SUCCEEDED)
    )
    answers = [running, done]

    def refresh(tenant, jobs):
        clock.now += 5
        return {"job": answers.pop(0)}

    watch = Watch(SimpleNamespace(refresh=refresh), "local")
    watch.add(running)

    assert [watch.poll(timeout=0), watch.poll(timeout=0)] == [[running], [done]]
