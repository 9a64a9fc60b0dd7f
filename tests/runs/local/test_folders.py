import os

import pytest

import earmark
from tests.support.engines import counted, write_recording


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_folders_are_mirrored_and_what_is_no_recording_is_passed_over(transcribe, tmp_path):
    calls, out = tmp_path / "calls", tmp_path / "out"
    for name in ("a.WAV", "2026/march/b.v2.wav", "no-extension", ".hidden.wav", ".trash/c.wav"):
        write_recording(calls / name)
    for name in ("notes.txt", "README", "a.srt", "index.db"):
        (calls / name).write_text("Not a recording.\n" * 9)
    (calls / "2026/loop").symlink_to(calls)
    os.mkfifo(calls / "pipe")
    before = files_in(calls)

    results = transcribe(calls, out=out, formats="txt")

    assert [result.status for result in results] == ["succeeded"] * 3
    assert set(files_in(out)) == {"a.txt", "2026/march/b.v2.txt", "no-extension.txt"}
    assert files_in(calls) == before


def test_recordings_are_linked_not_copied_into_the_home(transcribe, tmp_path):
    audio = write_recording(tmp_path / "call.wav", seconds=200)
    transcribe(audio)

    kept = files_in(tmp_path / "home")
    del kept["earmark.db.reserve"]  # Filler, which holds room for erasure on a full disk.
    assert sum(map(len, kept.values())) < audio.stat().st_size / 4


def test_inputs_that_share_a_stem_or_a_name_keep_their_own_outputs(transcribe, tmp_path):
    names = ["one/call.wav", "one/call.mp3", "two/call.wav", "two/CALL.wav", "two/call.wav.wav"]
    paths = [write_recording(tmp_path / name, n + 1) for n, name in enumerate(names)]

    first, again = (transcribe(paths, out=tmp_path / "out", formats="txt") for _ in range(2))

    for seconds, result in enumerate(first, start=1):
        assert result.outputs["txt"].read_text().strip().endswith(counted(seconds))
    assert len({result.outputs["txt"].name.lower() for result in first}) == len(names)
    assert [result.outputs for result in again] == [result.outputs for result in first]


def test_a_later_run_does_not_overwrite_another_inputs_transcript(transcribe, tmp_path):
    out = tmp_path / "out"
    [monday] = transcribe(write_recording(tmp_path / "monday/call.wav", 2), out=out)
    [tuesday] = transcribe(write_recording(tmp_path / "tuesday/call.wav", 4), out=out)

    assert monday.job in monday.outputs["json"].read_text()
    assert tuesday.job in tuesday.outputs["json"].read_text()


def test_writing_beside_the_recordings_spares_notes_and_reuses_its_own_names(transcribe, tmp_path):
    calls = tmp_path / "calls"
    write_recording(calls / "call.wav")
    (calls / "call.txt").write_text("Ring back on Friday.")

    [first] = transcribe(calls, out=calls)
    [revised] = transcribe(calls, out=calls, revision=2)

    assert (calls / "call.txt").read_text() == "Ring back on Friday."
    assert revised.job != first.job
    assert revised.outputs == first.outputs
    assert revised.job in revised.outputs["json"].read_text()


@pytest.mark.parametrize("name", [b"caf\xe9.wav", b"x" * 251 + b".wav", "会議 [1] %41#?.wav"])
def test_any_name_that_a_file_can_have_works(transcribe, tmp_path, name):
    path = write_recording(tmp_path / "calls" / os.fsdecode(name))

    [result] = transcribe(path.parent, out=tmp_path / "out")

    assert (result.input, result.error) == (path, None)
    assert all(output.is_file() for output in result.outputs.values())


def test_a_moved_folder_is_not_transcribed_again(transcribe, tmp_path):
    write_recording(tmp_path / "inbox/call.wav")
    [first] = transcribe(tmp_path / "inbox", out=tmp_path / "out")
    (tmp_path / "inbox").rename(tmp_path / "archive")

    [again] = transcribe(tmp_path / "archive", out=tmp_path / "out")

    assert (again.job, again.duplicate, again.reused) == (first.job, True, True)
    assert again.outputs == first.outputs


def test_speaker_names_apply_when_read_and_make_no_new_job(transcribe, tmp_path):
    path = write_recording(tmp_path / "call.wav")
    [plain] = transcribe(path)
    [named] = transcribe(path, speakers=["Caller", "Agent"])

    assert named.job == plain.job
    assert plain.transcript.segments[0].speaker == "Speaker 1"
    assert named.transcript.segments[0].speaker == "Caller"


def test_a_full_output_disk_is_a_clear_error_and_costs_no_work(transcribe, tmp_path):
    path, out = write_recording(tmp_path / "call.wav"), tmp_path / "out"
    out.mkdir()
    (out / ".call.json.tmp").symlink_to("/dev/full")

    with pytest.raises(earmark.EarmarkError, match="is full") as raised:
        transcribe(path, out=out)
    assert raised.value.code == "disk_full"
    assert list(out.iterdir()) == []

    [result] = transcribe(path, out=out)
    assert result.reused
    assert len(files_in(out)) == 4


def test_an_output_that_cannot_be_written_spares_the_rest(transcribe, tmp_path):
    for name in ("blocked/a.wav", "open/b.wav"):
        write_recording(tmp_path / "calls" / name)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/blocked").write_text("A file where a folder should go.")

    blocked, written = transcribe(tmp_path / "calls", out=tmp_path / "out")

    assert (blocked.error.code, blocked.outputs) == ("output_failed", {})
    assert written.error is None


def test_the_public_names_are_these():
    assert all(hasattr(earmark, name) for name in earmark.__all__)
    assert " ".join(earmark.__all__) == (
        "AskResult Call Client EarmarkError FoundCall Hit Notice Observer Problem Receipt "
        "Redaction Report ReportRow Result Revision SearchPage Segment Settings ShortAnswer "
        "Speaker Transcript Turn Word transcribe"
    )
