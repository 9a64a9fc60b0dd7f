"""A rule's outcome and evidence on one call."""

from dataclasses import replace

import numpy as np
import pytest

from earmark.domain.figures import Figures, Span, Spans, Talk
from earmark.domain.rules import Condition, Evidence, Outcome
from earmark.domain.transcript import Segment, Speaker, Transcript, Word
from earmark.insights.matching import MAX_EVIDENCE, MAX_EVIDENCE_FOR_A_CONDITION, Matcher, Subject
from tests.support.embedding import default_embedder

SPEAKERS = Speaker("Ada", "agent"), Speaker("Cy", "customer")
FIGURES = Figures(
    100,
    {"Ada": Talk("agent", share=0.8)},
    {"agent": Talk("agent", share=0.8)},
    holds=Spans(50, (Span(10, 30), Span(40, 70))),
)
YES, NO = {"figure": "seconds", "above": 1}, {"figure": "seconds", "below": 1}
UNKNOWN = {"figure": "overlap_seconds", "above": 1}


def call(*lines, metadata=None, embedder=None):
    segments = tuple(line if isinstance(line, Segment) else Segment(*line) for line in lines)
    transcript = Transcript("t", "j", "p", "u", "en", 100, segments, speakers=SPEAKERS)
    subject = Subject(transcript, metadata or {}, embedder)
    subject.figures = FIGURES
    return subject


def evaluate(subject, **condition):
    return Matcher(Condition.from_json(condition)).evaluate(subject)


class Topics:
    """Embeds a text by whether it is about leaving."""

    name, dimensions = "topics", 2

    def __init__(self):
        self.embedded = []

    def embed(self, texts):
        self.embedded += texts
        return np.array([[1, 0] if "cancel" in t or "leave" in t else [0, 1] for t in texts])


def test_a_phrase_spans_segments_across_an_interjection():
    subject = call((0, 2, "This call is", "Ada"), (2, 3, "Mm-hm.", "Cy"), (4, 6, "recorded", "Ada"))
    assert evaluate(subject, phrases="this call is recorded") == Outcome(
        True, (Evidence(0, 6, "Ada", "This call is recorded"),)
    )


def test_a_phrase_spans_segments_while_the_other_channel_talks_over_it():
    subject = call(
        (0, 2, "This call is", "Ada"),
        (1, 5, "I have been waiting for an hour.", "Cy"),
        (2.2, 3, "recorded", "Ada"),
    )
    assert evaluate(subject, phrases="this call is recorded").matched


def test_a_phrase_spans_segments_in_a_script_without_spaces():
    subject = call((0, 2, "本次通话将", "Ada"), (2, 3, "被录音。", "Ada"))
    assert evaluate(subject, phrases="通话将被录音").evidence[0].text == "通话将被录音"


@pytest.mark.parametrize(
    "lines",
    [
        [(0, 2, "cancel my", "Ada"), (2, 3, "card", "Cy")],
        [(0, 2, "cancel my", None, 0), (2, 3, "card", None, 1)],
        [(0, 2, "cancel my", "Cy"), (20, 21, "card", "Cy")],
        [
            (0, 2, "cancel my", "Cy"),
            (2, 4, "What else have you lost?", "Ada"),
            (4, 5, "card", "Cy"),
        ],
        [(0, 30, "cancel my card", "Cy", 0, (Word(0, 1, "cancel my", 1), Word(29, 30, "card", 1)))],
    ],
)
def test_words_of_two_people_or_far_apart_are_not_joined(lines):
    assert evaluate(call(*lines), phrases="cancel my card") == Outcome(False)


def test_a_role_is_respected_and_unknown_when_nobody_holds_it():
    both = call((0, 1, "Hello.", "Ada"), (2, 3, "Sorry.", "Cy"))
    assert evaluate(both, phrases="sorry", role="customer").matched is True
    assert evaluate(both, phrases="sorry", role="agent").matched is False
    mono = call((2, 3, "Sorry."))
    assert evaluate(mono, phrases="sorry").matched is True
    assert evaluate(mono, phrases="sorry", role="agent") == Outcome(None)
    assert evaluate(mono, phrases="sorry", role="agent", said=False) == Outcome(None)


def test_words_of_a_speaker_without_a_role_may_be_the_agents():
    subject = call((0, 1, "Hello.", "Ada"), (2, 3, "This call is recorded. Hello.", "Third"))
    assert evaluate(subject, phrases="call is recorded", role="agent") == Outcome(None)
    assert evaluate(subject, phrases="call is recorded", role="agent", said=False) == Outcome(None)
    assert evaluate(subject, phrases="hello", role="agent").matched is True
    assert evaluate(subject, phrases="goodbye", role="agent").matched is False


def test_a_window_uses_word_times_or_else_the_position_in_the_segment():
    guessed = Segment(0, 20, "well now then, hello", "Ada")
    words = tuple(Word(n, n + 1, text, 1) for n, text in enumerate(guessed.text.split()))
    timed = call(replace(guessed, words=words))
    assert evaluate(timed, phrases="hello", within=10).evidence == (Evidence(3, 4, "Ada", "hello"),)
    assert not evaluate(call(guessed), phrases="hello", within=10).matched
    assert evaluate(call(guessed), phrases="hello", within=16).evidence[0].start == 15


def test_a_window_counts_from_either_end_of_the_recording():
    subject = call((40, 41, "Hello", "Ada"), (79, 81, "Goodbye", "Ada"))
    assert not evaluate(subject, phrases="hello", within=30).matched
    assert evaluate(subject, phrases="goodbye", within=20, of="end").matched
    assert not evaluate(subject, phrases="goodbye", within=18, of="end").matched


def test_a_forbidden_phrase_is_the_evidence_of_the_failure():
    subject = call((1, 2, "Guaranteed", "Ada"))
    failed = Outcome(False, (Evidence(1, 2, "Ada", "Guaranteed"),))
    assert evaluate(subject, phrases="guarantee", said=False) == failed
    assert evaluate(subject, all=[YES, {"not": {"phrases": "guarantee"}}]) == failed
    assert evaluate(call(), phrases="guarantee", said=False) == Outcome(True)


def test_a_figure_gives_its_value_and_spans():
    assert evaluate(call(), figure="holds", above=1).evidence == (
        Evidence(10, 30, figure="holds", value=2),
        Evidence(40, 70, figure="holds", value=2),
    )
    assert evaluate(call(), figure="agent_share", above=0.8) == Outcome(
        False, (Evidence(speaker="Ada", figure="agent_share", value=0.8),)
    )


def test_metadata_is_compared_as_in_the_calls_filter():
    subject = call(metadata={"tier": 7, "team": "billing", "vip": True, "tags": ["a"]})
    assert evaluate(subject, metadata={"tier": "7", "team": ["x", "billing"], "vip": True}).matched
    for other in ({"tier": 8}, {"team": "Billing"}, {"absent": "x"}, {"tags": "a"}):
        assert evaluate(subject, metadata=other).matched is False


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ({"all": [YES, YES]}, True),
        ({"all": [YES, UNKNOWN]}, None),
        ({"all": [UNKNOWN, NO]}, False),
        ({"any": [NO, NO]}, False),
        ({"any": [NO, UNKNOWN]}, None),
        ({"any": [UNKNOWN, YES]}, True),
        ({"not": NO}, True),
        ({"not": UNKNOWN}, None),
        (YES | {"not": YES}, False),
        (UNKNOWN | {"phrases": "hello"}, False),
    ],
)
def test_what_is_unknown_decides_nothing(condition, expected):
    assert evaluate(call(), **condition).matched is expected


def test_evidence_is_bounded_and_quotes_overlapping_phrases_once():
    words = ["red", "green", "blue", "black", "white"]
    subject = call(*((n, n + 1, " ".join(words), "Ada") for n in range(50)))
    one = evaluate(subject, phrases=["red", "red green", "green"]).evidence
    assert [each.text for each in one] == ["red green"] * MAX_EVIDENCE_FOR_A_CONDITION
    every = evaluate(subject, all=[{"phrases": word} for word in words]).evidence
    assert len(every) == MAX_EVIDENCE


def test_two_conditions_quote_one_place_once():
    subject = call((0, 2, "I want to cancel my plan.", "Cy"))
    both = evaluate(subject, all=[{"phrases": "want to cancel"}, {"phrases": "want to cancel my"}])
    assert [each.text for each in both.evidence] == ["want to cancel"]


def test_meaning_is_unknown_without_a_model_unless_the_words_match():
    subject = call((0, 2, "I want to leave.", "Cy"))
    assert evaluate(subject, phrases="I want to cancel", meaning=True) == Outcome(None)
    assert evaluate(subject, phrases="want to leave", meaning=True).matched


def test_only_the_sentences_that_could_decide_a_rule_are_embedded_and_only_once():
    model = Topics()
    subject = call(
        (0, 2, "Good morning.", "Ada"),
        (3, 5, "I will leave.", "Cy"),
        (50, 52, "Goodbye.", "Cy"),
        embedder=model,
    )
    meant = {"phrases": "I want to cancel", "meaning": True, "role": "customer", "within": 30}
    evaluate(subject, phrases="will leave", meaning=True)
    evaluate(subject, all=[meant, NO])
    evaluate(subject, any=[meant, YES])
    assert model.embedded == []
    for _ in range(2):
        assert evaluate(subject, **meant).evidence == (Evidence(3, 5, "Cy", "I will leave."),)
    assert sorted(model.embedded) == ["I want to cancel", "I will leave."]


def test_the_default_model_matches_a_paraphrase_but_not_its_denial():
    model = default_embedder()
    expected = {
        "Hello. Somebody took my debit card.": True,
        "No, somebody took my debit card.": True,
        "My card wasn't stolen.": False,
        "What time do you open?": False,
    }
    assert expected == {
        text: evaluate(
            call((0, 3, text, "Cy"), embedder=model), phrases="my card was stolen", meaning=True
        ).matched
        for text in expected
    }
