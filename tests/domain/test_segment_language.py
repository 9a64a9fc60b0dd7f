from dataclasses import replace
from datetime import UTC, datetime

from earmark.domain.corrections import Edit, edited, reworded
from earmark.domain.transcript import Segment, Transcript
from earmark.redaction.cards import mask_cards

SPANISH = Segment(2, 9, "Mi tarjeta es 4111 1111 1111 1111.", language="es")
CALL = Transcript("t", "j", "p", "u", "en", 9, (Segment(0, 1, "Hello.", language="en"), SPANISH))


def languages(segments):
    return [segment.language for segment in segments]


def test_segments_keep_their_languages_when_stored():
    assert Transcript.from_json(CALL.to_json()) == CALL


def test_segments_stored_without_a_language_have_the_transcripts():
    stored = CALL.to_json()
    for segment in stored["segments"]:
        del segment["language"]

    assert languages(Transcript.from_json(stored).segments) == ["en", "en"]


def test_a_newer_servers_segment_can_be_read():
    assert Segment.from_json(SPANISH.to_json() | {"mood": "calm"}) == SPANISH


def test_a_correction_keeps_the_language_even_if_it_was_stored_without_one():
    correction = replace(reworded(SPANISH, "Mi tarjeta."), language=None)

    corrected = edited(CALL, [Edit(1, {1: correction}, {}, datetime.now(UTC))])

    assert corrected.segments[1] == replace(SPANISH, text="Mi tarjeta.")


def test_masking_keeps_the_language():
    masked = mask_cards(CALL.segments)

    assert "4111" not in masked[1].text
    assert languages(masked) == ["en", "es"]
