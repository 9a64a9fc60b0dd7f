import json

import pytest

import earmark
from earmark.app import App
from tests.support.engines import counted, write_recording

pytestmark = pytest.mark.slow


def codes(result):
    return [warning.code for warning in result.warnings]


def test_legs_are_one_job_named_after_the_call_and_free_the_second_time(transcribe, tmp_path):
    calls, out = tmp_path / "calls", tmp_path / "out"
    first = write_recording(calls / "1767603600.17-in.wav", 2)
    (second := calls / "1767603600.17-OUT.ulaw").write_bytes(bytes(range(250)) * 32 * 4)
    write_recording(calls / "1767603600.17.wav", 4)

    [result], [again] = (transcribe(calls, out=out, legs="in,out") for _ in range(2))

    assert (result.input, result.legs) == (calls / "1767603600.17", (first, second))
    assert (result.transcript.text, codes(result)) == (counted(4), ["mixed_file"])
    assert json.loads((out / "1767603600.17.json").read_text())["job"] == result.job
    assert (again.job, again.duplicate, again.outputs) == (result.job, True, result.outputs)


def test_a_side_that_is_left_alone_is_transcribed_under_its_own_speaker(transcribe, tmp_path):
    calls = tmp_path / "calls"
    for name in ("empty_t.wav", "gone_t.wav", "lone_t.wav", "plain.wav"):
        write_recording(calls / name)
    (calls / "empty_r.wav").touch()
    (calls / "gone_r.wav").symlink_to("nowhere")

    results = transcribe(calls, legs=["r", "t"], speakers="Caller,Agent")

    assert [(r.input.name, codes(r), r.transcript.segments[0].speaker) for r in results] == [
        ("empty", ["unusable_leg"], "Agent"),
        ("gone", ["unusable_leg"], "Agent"),
        ("lone_t.wav", ["missing_leg"], "Agent"),
        ("plain.wav", [], "Caller"),
    ]
    assert "empty_r.wav" in results[0].to_json()["warnings"][0]["message"]


def test_a_call_that_the_user_can_mend_is_not_half_billed(transcribe, tmp_path):
    calls = tmp_path / "calls"
    for name in ("a-in.wav", "a-in.mp3", "a-out.wav", "b-in.wav"):
        write_recording(calls / name)
    (calls / "b-out.raw").write_bytes(bytes(range(250)) * 64)

    twice, raw = transcribe(calls, legs="in,out")

    assert (twice.error.code, raw.status) == ("ambiguous_legs", "rejected")
    assert "b-out.raw" in raw.error.message
    assert "--raw-format" in raw.error.message
    with App(earmark.Settings(home=tmp_path / "home")) as app:
        assert not app.store.jobs.page("local")
    assert transcribe(calls, legs="in,out", raw_format="s16le:8000")[1].status == "succeeded"


def test_without_the_option_legs_stay_apart_with_one_hint(transcribe, tmp_path):
    for name in ("a-in.wav", "a-out.wav", "b-in.wav", "b-out.wav"):
        write_recording(tmp_path / "calls" / name, 1)
    notes, observer = [], earmark.Observer()
    observer.noted = notes.append

    assert len({r.job for r in transcribe(tmp_path / "calls", observer=observer)}) == 4
    assert ["--legs in,out" in note for note in notes] == [True]


def test_headerless_files_are_found_in_folders(transcribe, tmp_path):
    for seconds, name in enumerate(("a.PCMA", "b.sln16", "c.raw"), start=1):
        (tmp_path / "calls").mkdir(exist_ok=True)
        (tmp_path / "calls" / name).write_bytes(bytes(range(250)) * 128 * seconds)

    a, b, c = transcribe(tmp_path / "calls")
    [told] = transcribe(c.input, raw_format="ulaw:16000")

    assert [result.transcript.duration for result in (a, b, told)] == [4, 2, 6]
    assert "--raw-format" in c.error.message
