import pytest

from earmark.domain.errors import InvalidRequest
from earmark.domain.raw import CODECS, HEADERLESS_SUFFIXES, RawFormat


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("s16le:8000", "s16le:8000"),
        ("SLIN:16k", "s16le:16000"),
        ("l16: 44.1 kHz", "s16le:44100"),
        ("PCMU", "ulaw:8000"),
        ("mulaw:8000", "ulaw:8000"),
        ("G.722:8000", "g722:16000"),
        ("vox:6000", "vox:6000"),
        ("g726", "g726-32:8000"),
    ],
)
def test_usual_spellings_give_one_stored_form(text, stored):
    assert str(RawFormat.parse(text)) == stored


@pytest.mark.parametrize("codec", CODECS)
def test_the_stored_form_reads_back(codec):
    raw_format = RawFormat.parse(f"{codec}:8000")
    assert RawFormat.parse(str(raw_format)) == raw_format


@pytest.mark.parametrize(
    "text", ["", "mp3:8000", "s16le", "s16le:8", "alaw:nan", "alaw:-8000", "gsm:16000", "u8:8000:2"]
)
def test_a_format_that_cannot_be_right_is_refused(text):
    with pytest.raises(InvalidRequest):
        RawFormat.parse(text)


def test_only_the_last_extension_counts_and_some_name_no_codec():
    assert RawFormat.for_name("2026/call.17.SLN192") == RawFormat("s16le", 192_000)
    for name in ("alaw", "call.alaw.wav", "a.alaw/call", "call.raw", "call.pcm"):
        assert RawFormat.for_name(name) is None
    assert {".raw", ".pcm", ".ul"} <= HEADERLESS_SUFFIXES
