from datetime import UTC, datetime

import pytest

import earmark
from earmark.app import App
from tests.support.archives import packed
from tests.support.engines import counted, write_recording

pytestmark = pytest.mark.slow


@pytest.fixture
def wav(tmp_path):
    return lambda seconds: write_recording(tmp_path / "made.wav", seconds).read_bytes()


@pytest.fixture
def archive(tmp_path):
    def archive(name, files):
        (path := tmp_path / "calls" / name).parent.mkdir(exist_ok=True)
        path.write_bytes(packed(name.partition(".")[2].replace("docx", "zip"), files))
        return path

    return archive


def written(out):
    return {p.relative_to(out).as_posix(): p.read_text() for p in out.rglob("*") if p.is_file()}


def details(tmp_path, result):
    with App(earmark.Settings(home=tmp_path / "home")) as app:
        return app.store.jobs.story("local", result.job).submissions[0].details


def test_archives_in_a_folder_are_folders_and_free_the_second_time(
    transcribe, archive, wav, tmp_path
):
    inner = packed("tar.gz", {"b.wav": wav(2)})
    files = [("../../a.wav", wav(1)), ("in.tgz", inner), ("a.wav", wav(3)), ("notes.txt", b"")]
    path, out = archive("may.zip", files), tmp_path / "out"
    archive("letter.docx", {"[Content_Types].xml": b"", "word/media/a.wav": wav(4)})

    first, again = (transcribe(path.parent, out=out, formats="txt") for _ in range(2))

    assert [r.input for r in first] == [path / "a.wav", path / "in.tgz/b.wav", path / "a.wav"]
    assert {name: text.split(": ")[-1].strip() for name, text in written(out).items()} == {
        "may/a.wav.txt": counted(1),
        "may/in/b.txt": counted(2),
        "may/a.wav-2.txt": counted(3),
    }
    assert [(r.job, r.outputs, True) for r in first] == [
        (r.job, r.outputs, r.reused) for r in again
    ]
    assert not list(tmp_path.rglob("a.wav"))


def test_a_list_in_an_archive_describes_its_calls_and_reaches_nothing_outside(
    transcribe, archive, wav, tmp_path
):
    outside = write_recording(tmp_path / "calls/outside.wav")
    rows = ["File;Call ID;Date;Agent", "..\\audio\\X.wav;C-1;01/02/2026 09:30;Zoë"]
    rows += ["../Audio/x-in.WAV;;;"]
    rows += [f"{outside};C-2;;", "../../outside.wav;C-3;;"]
    files = {
        "audio/X-out.wav": wav(1),
        "audio/unlisted.wav": wav(2),
        "audio/X-in.wav": wav(3),
        "lists/agents.csv": b"name,team\n",
        "lists/calls.csv": "\n".join(rows).encode(),
    }
    path, out = archive("may.tar.gz", files), tmp_path / "out"

    [open_order] = transcribe(path, legs="in,out")
    unlisted, call, *others = transcribe(
        path, out=out, formats="txt", legs="in,out", date_order="dmy", timezone="Europe/Paris"
    )

    assert (open_order.input, open_order.error.code) == (path, "invalid_list")
    assert set(written(out)) == {"audio/X.txt", "audio/unlisted.txt"}
    told = details(tmp_path, call)
    assert (told.name, told.external_id, told.metadata) == ("audio/X", "C-1", {"agent": "Zoë"})
    assert (told.recorded_at, call.warnings) == (datetime(2026, 2, 1, 8, 30, tzinfo=UTC), ())
    assert details(tmp_path, unlisted).external_id is None
    assert [result.error.code for result in others] == ["recording_missing"] * 2


def test_a_bad_archive_spoils_no_other(transcribe, archive, wav, tmp_path):
    archive("big.zip", {f"{number}.wav": wav(1) for number in range(3)})
    cut = archive("cut.tar", {"a.wav": wav(1), "b.wav": wav(2)})
    cut.write_bytes(cut.read_bytes()[: len(wav(1)) + 5000])
    (cut.parent / "half.zip").write_bytes(packed("zip", {"a.wav": wav(1)})[:5000])
    settings = earmark.Settings(home=tmp_path / "home", model="tiny", max_archive_entries=2)

    results = transcribe(cut.parent, settings=settings)

    assert [(r.input.name, r.error and r.error.code) for r in results] == [
        ("big.zip", "archive_too_large"),
        ("a.wav", None),
        ("b.wav", "damaged_archive"),
        ("cut.tar", "damaged_archive"),
        ("half.zip", "damaged_archive"),
    ]


def test_notes_beside_an_archive_are_not_overwritten(transcribe, archive, wav):
    path = archive("may.zip", {"a.wav": wav(1)})
    (path.parent / "a.txt").write_text("Mine.")

    [result] = transcribe(path, out=path.parent, formats="txt")

    assert (result.outputs["txt"].name, (path.parent / "a.txt").read_text()) == (
        "a.wav.txt",
        "Mine.",
    )


def test_a_refused_call_keeps_its_warnings_and_an_overlong_id_is_refused(transcribe, archive, wav):
    files = {"X-in.wav": b"", "X-out.wav": b"", "X.wav": wav(1), "Y.wav": wav(2)}
    path = archive("may.tar.xz", files | {"calls.csv": b"file,id\nY.wav," + b"7" * 256})

    empty, long = transcribe(path, legs="in,out")

    assert (empty.error.code, empty.warnings[0].code) == ("empty_file", "mixed_file")
    assert long.error.code == "invalid_list"
