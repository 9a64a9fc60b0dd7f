import json

import pytest

from earmark.domain.errors import InvalidRequest
from earmark.exports.rttm import Turn
from earmark.runs.evaluation.manifest import Reference, read_manifest

GOOD = '{"audio": "a.wav", "text": "héllo", "language": "en", "seconds": 1.5}'


@pytest.fixture
def manifest(tmp_path):
    (tmp_path / "a.wav").touch()
    return tmp_path / "manifest.jsonl"


@pytest.mark.parametrize(
    "content",
    [
        GOOD,
        f"\ufeff{GOOD}\r\n",
        f"\n  \n{GOOD}\n\n",
        '{"Audio": "./a.wav", "TEXT": "héllo", "Language": "EN-us"}',
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(manifest, content):
    manifest.write_bytes(content.encode())
    expected = [Reference(manifest.parent / "a.wav", "héllo", "en")]
    assert read_manifest(manifest) == read_manifest(manifest.parent) == expected


def test_null_text_differs_from_silence(manifest):
    manifest.write_text('{"audio": "a.wav", "text": null}\n{"audio": "a.wav", "text": ""}')
    assert [reference.text for reference in read_manifest(manifest)] == [None, ""]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a.wav,hello", "not JSON"),
        (f"[{GOOD}]", "not a JSON object"),
        ('{"text": "x"}', '"audio" is missing'),
        ('{"audio": "a.wav", "transcript": "x"}', '"text" is missing'),
        ('{"audio": null, "text": "x"}', '"audio" is empty'),
        ('{"audio": "b.wav", "text": "x"}', "no file .*b.wav"),
        ('{"audio": "a.wav", "text": 5}', '"text" must be a string'),
        ('{"audio": "a.wav", "text": "x", "language": "English"}', "two-letter code"),
    ],
)
def test_an_error_names_the_line_and_the_cause(manifest, line, cause):
    manifest.write_text(f"{GOOD}\n\n{line}\n", encoding="utf-8")
    with pytest.raises(InvalidRequest, match=f"line 3: .*{cause}"):
        read_manifest(manifest)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "Cannot read"), (b"\n", "no recordings"), (GOOD.encode("utf-16"), "not UTF-8")],
)
def test_an_unusable_file_is_refused(manifest, content, cause):
    if content is not None:
        manifest.write_bytes(content)
    with pytest.raises(InvalidRequest, match=cause):
        read_manifest(manifest.parent)


TURNS = (Turn(0.5, 2, "Zoë"), Turn(2, 3, "2"))
RTTM = "SPEAKER a 1 0.5 1.5 <NA> <NA> Zoë <NA> <NA>\nSPEAKER a 1 2 1 <NA> <NA> 2 <NA> <NA>\n"


def turns_of(manifest, needs_turns=True, **fields):
    manifest.write_text(json.dumps({"audio": "a.wav", "text": None, **fields}))
    return read_manifest(manifest, needs_turns=needs_turns)[0].turns


def test_turns_may_be_listed_in_the_manifest(manifest):
    first = {"Speaker": "Zoë ", "start": "0.5", "end": 2, "text": "hi"}
    assert turns_of(manifest, turns=[first, {"speaker": 2, "start": 2, "end": 3}]) == TURNS
    assert turns_of(manifest) is None


@pytest.mark.parametrize(
    "content",
    [
        RTTM.encode(),
        RTTM.replace("\n", "\r\n").replace(" ", "\t").encode("utf-8-sig"),
        f";; note\nSPKR-INFO a 1 <NA> <NA> <NA> unknown 2 <NA>\n\n{RTTM}".encode(),
        (RTTM.replace(" a ", " b ").replace("Zoë", "Bob") + RTTM).encode(),
        RTTM.replace(" <NA>\n", "\n").encode(),
    ],
)
def test_an_rttm_is_named_or_lies_beside_its_recording(manifest, content):
    (manifest.parent / "all.rttm").write_bytes(content)
    assert turns_of(manifest, rttm="all.rttm") == TURNS
    (manifest.parent / "all.rttm").rename(manifest.parent / "a.rttm")
    assert turns_of(manifest) == TURNS


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"turns": 12}, "must be a list"),
        ({"turns": [{"speaker": "a", "start": 2, "end": 1}]}, "turn 1: it ends at 1.0 s, before"),
        ({"turns": [{"speaker": "a", "start": "nan", "end": 1}]}, '"start" must be a number'),
        ({"turns": [{"start": 0, "end": 1}]}, '"speaker" must be'),
        ({"rttm": "gone.rttm"}, "there is no file"),
        (RTTM.replace("Zoë", "Ann Lee").encode(), "line 1: it should have 10 fields"),
        (RTTM.replace("1.5", "1,5").encode(), '"duration" must be a number'),
        (RTTM.replace(" a ", " b ").encode(), "no turns whose file id is 'a'"),
        (RTTM.encode("utf-16"), "not UTF-8"),
        (b"start,end,speaker", "no SPEAKER lines"),
    ],
)
def test_bad_turns_are_an_error_only_when_speakers_are_asked_for(manifest, given, cause):
    if isinstance(given, bytes):
        (manifest.parent / "all.rttm").write_bytes(given)
        given = {"rttm": "all.rttm"}
    with pytest.raises(InvalidRequest, match=cause):
        turns_of(manifest, **given)
    assert turns_of(manifest, needs_turns=False, **given) is None
