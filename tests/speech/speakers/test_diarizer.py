import json

import numpy as np
import pytest

from earmark.domain.transcript import Segment, Word
from earmark.speech.speakers import diarizer as module
from earmark.speech.speakers.diarizer import Diarizer
from tests.support.voices import RATE, speak

CALL = [
    (0, "Good morning, this is the front desk."),
    (0, "How can I help you today?"),
    (1, "I lost my card on the train last night."),
    (0, "Would you like us to send you a new one?"),
    (1, "Yes."),
    (0, "It should arrive within five working days."),
    (1, "That is very kind, thank you so much."),
]
ONE, TWO = "Speaker 1", "Speaker 2"
LABELS = [(ONE, TWO)[voice] for voice, _ in CALL]


@pytest.fixture(scope="module")
def diarizer(speaker_models):
    return Diarizer(speaker_models, threads=1)


def recording(lines, pause=0.5):
    """The audio and a segment for each line, whose words share its time equally."""
    parts, segments, start = [], [], 0.0
    for voice, text in lines:
        samples = speak(text, voice) if isinstance(voice, int) else voice
        edges = np.linspace(start, start + len(samples) / RATE, len(text.split()) + 1).tolist()
        words = tuple(Word(*edges[i : i + 2], word, 1) for i, word in enumerate(text.split()))
        segments.append(Segment(start, edges[-1], text, words=words))
        parts.append(np.pad(samples, (0, round(pause * RATE))))
        start += len(parts[-1]) / RATE
    return np.concatenate(parts), segments


def diarize(diarizer, audio, segments, count=None):
    *_, state = None, *diarizer.listen([audio], segments)
    return diarizer.label(segments, state, count)


def labels(segments):
    return [segment.speaker for segment in segments]


def test_two_people_are_found_and_a_short_yes_goes_to_who_said_it(diarizer):
    assert labels(diarize(diarizer, *recording(CALL))) == LABELS


@pytest.mark.parametrize("voice", [0, 1])
def test_a_voicemail_has_one_speaker(diarizer, voice):
    lines = [line for line in CALL if line[0] == voice]
    assert labels(diarize(diarizer, *recording(lines))) == [ONE] * len(lines)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_given_number_of_speakers_wins(diarizer, count):
    assert len(set(labels(diarize(diarizer, *recording(CALL), count)))) == count


def test_a_segment_is_cut_where_the_speaker_changes_without_a_pause(diarizer):
    audio, segments = recording(CALL, pause=0.1)
    text = " ".join(segment.text for segment in segments)
    words = tuple(word for segment in segments for word in segment.words)

    found = diarize(diarizer, audio, [Segment(0, words[-1].end, text, words=words)])

    said = [" ".join(text for _, text in CALL[:2]), *(text for _, text in CALL[2:])]
    assert [(s.speaker, s.text) for s in found] == list(zip(LABELS[1:], said, strict=True))


def test_segments_without_words_are_labelled_whole(diarizer):
    audio, segments = recording(CALL)
    found = diarize(diarizer, audio, [Segment(s.start, s.end, s.text) for s in segments])
    assert found == [
        Segment(s.start, s.end, s.text, label) for s, label in zip(segments, LABELS, strict=True)
    ]


@pytest.mark.parametrize("count", [None, 1])
def test_an_announcement_and_words_invented_on_music_are_nobodys(diarizer, count):
    time = np.arange(3 * RATE) / RATE
    chord = sum(np.sin(2 * np.pi * hertz * time) for hertz in (262, 330, 392))
    music = (0.05 * chord * np.exp(-4 * (time % 0.5))).astype(np.float32)
    hold = [(0, "Your call is important to us."), (0, "Please stay on the line.")]
    lines = [*hold, (music, "La la la."), CALL[2], CALL[6]]
    assert labels(diarize(diarizer, *recording(lines), count)) == [None, None, None, ONE, ONE]


def test_resuming_from_any_state_gives_the_same_last_state(diarizer, monkeypatch):
    monkeypatch.setattr(module, "_WINDOWS_PER_STEP", 1)
    audio, segments = recording(CALL * 2)
    states = json.loads(json.dumps(list(diarizer.listen([audio], segments))))
    assert len(states) > 2
    for state in states:
        blocks = np.array_split(audio[state["sample"] :], 37)
        assert [state, *diarizer.listen(blocks, segments, state)][-1] == states[-1]


def test_no_words_one_word_and_words_after_the_audios_end_are_no_errors(diarizer):
    audio, segments = recording([CALL[4]])
    assert diarize(diarizer, audio, []) == []
    assert labels(diarize(diarizer, audio, segments, count=4)) == [ONE]
    late = [*segments, Segment(50, 50, "Bye."), Segment(60, 90, "Bye.")]
    assert [s.text for s in diarize(diarizer, audio, late)] == ["Yes.", "Bye.", "Bye."]
