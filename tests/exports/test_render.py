import json

import pytest

from earmark.domain.errors import InvalidRequest
from earmark.domain.transcript import Segment, Transcript, Word
from earmark.exports import FORMATS, MEDIA_TYPES, render


def transcript(*segments):
    return Transcript("t", "j", "p", "u", "en", 60.0, segments)


def test_json_gives_the_transcript_back():
    original = transcript(Segment(0, 1, "Grüße", "Ann", 0, (Word(0, 1, "Grüße", 0.5),)))
    rendered = render(original, "json")
    assert "Grüße" in rendered
    assert Transcript.from_json(json.loads(rendered)) == original


def test_txt_has_a_paragraph_for_each_turn():
    call = transcript(
        Segment(0, 1, "Hello.", "Agent", 0),
        Segment(9, 10, "Anyone\n\nthere?", "Agent", 0),
        Segment(9.5, 11, "はい。", "Caller\n", 1),
        Segment(11, 12, "どうぞ。", "Caller\n", 1),
    )
    assert render(call, "txt") == "Agent: Hello. Anyone there?\n\nCaller: はい。どうぞ。\n"


def test_txt_without_speakers_breaks_at_pauses():
    talk = transcript(Segment(0, 1, "One."), Segment(1.5, 2, "Two."), Segment(5, 6, "Three."))
    assert render(talk, "txt") == "One. Two.\n\nThree.\n"


def test_a_monologue_without_pauses_still_has_paragraphs():
    talk = transcript(*(Segment(i, i + 1, "x" * 99 + ".") for i in range(18)))
    assert [part.count(".") for part in render(talk, "txt").split("\n\n")] == [6, 6, 6]


def test_every_format_has_a_media_type_and_others_are_refused():
    assert tuple(MEDIA_TYPES) == FORMATS
    with pytest.raises(InvalidRequest, match="json, txt, srt, vtt"):
        render(transcript(), "docx")
