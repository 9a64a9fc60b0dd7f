import pytest

from earmark.domain.errors import InvalidRequest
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
