import json
import tracemalloc

import numpy as np
import pytest

from earmark.domain.transcript import Segment, Word
from earmark.speech.speakers.announcements import announcers
from earmark.speech.speakers.clips import Clips
from earmark.speech.speakers.clustering import Clustering
from earmark.speech.speakers.encoder import WIDTH
from earmark.speech.speakers.evidence import MAX_EMBEDDINGS, Evidence
from earmark.speech.speakers.pieces import Piece, joined, pieces
from earmark.speech.speakers.segmentation import Heard


def evidence_of(voices, short=None):
    """A piece for each entry, about as noisy as real ones. The voice `short` only says a word."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(max(voices) + 1, WIDTH)) + 1.2 * random.normal(size=WIDTH)
    embeddings = centres[voices] + 0.9 * random.normal(size=(len(voices), WIDTH))
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    cut = [Piece(i, 0, 0, 2 * i, 2 * i + (0.5 if v == short else 2)) for i, v in enumerate(voices)]
    heard = [Heard(piece, None, np.zeros(3)) for piece in cut]
    evidence = Evidence()
    for at in range(0, len(voices), 60):
        evidence.add([heard[at : at + 60]], embeddings[at : at + 60])
        assert len(evidence.embeddings) <= MAX_EMBEDDINGS
    return evidence


def in_order(owners):
    order = list(dict.fromkeys(owners))
    return [order.index(owner) for owner in owners]


@pytest.mark.parametrize("people", [1, 2, 3, 6])
@pytest.mark.parametrize("told", [False, True])
def test_any_number_of_voices_is_found(people, told):
    voices = list(range(people)) * 8
    clustering = Clustering(evidence_of(voices), np.ones(len(voices), bool))
    assert in_order(clustering.speakers(people if told else None)) == voices


def test_a_long_recording_keeps_few_embeddings_and_a_late_voice():
    voices = [0, 1] * 900 + [0, 2] * 60
    evidence = evidence_of(voices)
    assert len(json.dumps(evidence.to_json())) < 500_000
    assert in_order(Clustering(evidence, np.ones(len(voices), bool)).speakers(None)) == voices


def test_short_sounds_that_add_up_in_a_long_recording_are_no_speaker():
    voices = [0, 1, 2] * 200
    clustering = Clustering(evidence_of(voices, short=2), np.ones(len(voices), bool))
    assert len(set(clustering.speakers(None))) == 2


def test_clips_may_overlap_and_reach_past_the_end():
    clips = Clips(np.array_split(np.arange(10, 30, dtype=np.float32), 6), first_sample=10)
    assert clips.take(12, 8).tolist() == list(range(12, 20))
    assert clips.take(13, 2).tolist() == [13, 14]
    assert clips.take(28, 4).tolist() == [28, 29, 0, 0]
    assert clips.take(40, 2).tolist() == [0, 0]


def test_audio_between_clips_is_not_held():
    clips = Clips((np.ones(100_000, np.float32) for _ in range(1000)), first_sample=0)
    tracemalloc.start()
    clip = clips.take(99_000_000, 10)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert clip.sum() == 10
    assert peak < 4_000_000


@pytest.mark.parametrize(
    ("text", "words", "parts"),
    [
        ("Ça va ? Oui !", ["Ça", "va", "Oui"], ["Ça va ?", "Oui !"]),
        ("你好吗？好。", ["你好", "吗？", "好。"], ["你好吗？", "好。"]),
        ("It is 2", ["It", "is", "two"], ["It is", "two"]),
    ],
)
def test_a_cut_keeps_the_segments_own_spacing(text, words, parts):
    timed = tuple(Word(t, t + 1, word, 1) for t, word in zip((0, 1, 3), words, strict=True))
    segments = [Segment(0, 4, text, words=timed)]
    cut = list(joined(segments, dict(zip(pieces(segments), "AB", strict=True))))
    assert cut == [
        Segment(0, 2, parts[0], "A", words=timed[:2]),
        Segment(3, 4, parts[1], "B", words=timed[2:]),
    ]
    assert list(joined(segments, dict.fromkeys(pieces(segments)))) == segments


def test_a_cut_gives_each_speaker_the_speech_of_their_own_words():
    words = (Word(0, 2, "Ready?", 1), Word(3, 6, "Yes.", 1))
    segments = [Segment(0, 6, "Ready? Yes.", words=words, speech=((0, 2), (3, 4), (5, 6)))]
    cut = joined(segments, dict(zip(pieces(segments), "AB", strict=True)))
    assert [segment.speech for segment in cut] == [((0, 2),), ((3, 4), (5, 6))]


def test_an_agent_who_says_please_hold_is_no_announcement():
    agent = ["This call may be recorded.", "What is your account number?", "Please hold.", "Done."]
    assert announcers({0: [*agent, "I have sent you a new card."], 1: ["For sales, press 1."]}) == {
        1
    }


def test_a_message_in_a_loop_is_an_announcement_in_any_language():
    loop = ["Bitte bleiben Sie in der Leitung."] * 3
    assert announcers({0: loop, 1: ["Guten Tag."]}) == {0}
    assert announcers({0: loop}) == set()
    assert announcers({0: loop, 1: ["Ja."] * 3}) == set()
