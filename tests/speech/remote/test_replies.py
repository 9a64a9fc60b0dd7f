from datetime import UTC, datetime

import pytest

from earmark.domain.transcript import Segment, Word
from earmark.speech.remote.calls import retry_after
from earmark.speech.remote.replies import Reply


def test_words_join_their_segments_on_the_recordings_timeline_with_their_punctuation():
    reply = Reply(
        text="Yes, please. Bye",
        segments=[
            {"start": 2, "end": 99, "text": " Bye"},
            {"start": -1, "end": 2, "text": " Yes, please.", "avg_logprob": -0.693},
            {"start": 3, "end": 3, "text": " "},
        ],
        words=[
            {"word": "Yes", "start": 0, "end": 1},
            {"word": "please", "start": 1, "end": 2.1},
            {"word": "Bye", "start": 3, "end": 2.5, "probability": 0.25},
        ],
    )

    first_words = (Word(100, 101, "Yes,", 0.5), Word(101, 102.1, "please.", 0.5))
    assert reply.placed(100, 105, channel=1) == (
        Segment(100, 102, "Yes, please.", "Speaker 2", 1, first_words),
        Segment(102, 105, "Bye", "Speaker 2", 1, (Word(103, 103, "Bye", 0.25),)),
    )


@pytest.mark.parametrize(("text", "expected"), [("Hi.", (Segment(10, 15, "Hi."),)), ("", ())])
def test_text_without_times_spans_its_piece(text, expected):
    assert Reply(text=text).placed(10, 15, channel=None) == expected


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        ("0.5", 0.5),
        ("Tue, 15 Jan 2030 12:05:00 GMT", 300),
        ("Tue Jan 15 12:05:00 2030", 300),
        ("Tue, 15 Jan 2030 11:00:00 GMT", 0),
        ("9" * 400, 86_400),
        *((header, 0) for header in ("", "soon", "-3", "nan")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_retry_after(header, seconds):
    assert retry_after(header, datetime(2030, 1, 15, 12, tzinfo=UTC)) == seconds
