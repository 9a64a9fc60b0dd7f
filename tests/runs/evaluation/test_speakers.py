import random

import numpy as np
import pytest
from pyannote.core import Annotation, Timeline
from pyannote.core import Segment as Span
from pyannote.metrics.diarization import DiarizationErrorRate
from scipy.optimize import linear_sum_assignment

from earmark.domain.transcript import Segment, Word
from earmark.exports.rttm import Turn
from earmark.runs.evaluation.assignment import best_pairs
from earmark.runs.evaluation.speakers import (
    diarization_error,
    score_speakers,
    total_speakers,
    words_on_right_speaker,
)

REFERENCE = [Turn(0, 4, "agent"), Turn(5, 7, "caller"), Turn(6.5, 9, "agent")]


def random_turns(chance, prefix):
    """Up to five speakers with turns that touch, overlap or are shorter than the collar."""
    speakers = chance.randint(1, 5)
    starts = [round(chance.uniform(0, 40), 1) for _ in range(chance.randint(0, 25))]
    return [
        Turn(start, start + round(chance.expovariate(0.5), 1), prefix + str(who))
        for start, who in zip(starts, chance.choices(range(speakers), k=25), strict=False)
    ]


def annotation(turns):
    found = Annotation()
    for track, turn in enumerate(turns):
        found[Span(turn.start, turn.end), track] = turn.speaker
    return found


@pytest.mark.parametrize("collar", [0.25, 0])
def test_der_and_its_parts_equal_those_of_pyannote_metrics(collar):
    chance, whole = random.Random(7), Timeline([Span(-1, 200)])
    for _ in range(100):
        reference, found = random_turns(chance, "said"), random_turns(chance, "heard")
        metric = DiarizationErrorRate(collar=collar)
        theirs = metric(annotation(reference), annotation(found), uem=whole, detailed=True)
        ours = diarization_error(reference, found, collar)
        assert (ours.speech, ours.missed, ours.false_alarm, ours.confused) == pytest.approx(
            [theirs[part] for part in ("total", "missed detection", "false alarm", "confusion")],
            abs=1e-4,
        )
        if ours.speech:
            assert ours.rate == pytest.approx(theirs["diarization error rate"], abs=1e-4)


def test_speakers_are_paired_as_well_as_scipy_pairs_them():
    chance = np.random.default_rng(7)
    for _ in range(100):
        gains = chance.integers(0, 6, size=chance.integers(1, 9, size=2))
        named = {(str(row), str(column)): gain for (row, column), gain in np.ndenumerate(gains)}
        best = gains[linear_sum_assignment(gains, maximize=True)].sum()
        assert sum(named[pair] for pair in best_pairs(named)) == best


def line(speaker, *spans):
    words = tuple(Word(start, end, "word", 1) for start, end in spans)
    return Segment(spans[0][0], spans[-1][1], " ".join(["word"] * len(words)), speaker, None, words)


def test_a_word_belongs_to_whoever_speaks_during_it_or_nearest_to_it():
    in_gap_near_agent, in_gap_near_caller, in_overlap = (4.1, 4.3), (4.7, 4.9), (6.6, 6.9)
    right = [line("X", (0, 1), in_gap_near_agent, in_overlap), line("Y", in_gap_near_caller)]
    assert words_on_right_speaker(REFERENCE, [*right, line("Y", in_overlap)]) == (5, 5)
    for wrong in (line("X", (5, 6)), line("Z", (1, 2)), line(None, (1, 2))):
        assert words_on_right_speaker(REFERENCE, [*right, wrong]) == (4, 5)


def test_a_transcript_without_speakers_or_word_times_is_one_speaker():
    score = score_speakers([Turn(0, 3, "a"), Turn(3, 4, "b")], [Segment(0, 4, "w x y z")])
    assert (score.word_share, score.found_speakers, score.right_counts) == (0.75, 1, 0)
    assert score.rate == pytest.approx(0.75 / 3.5)


def test_a_set_is_scored_by_its_sums_and_a_file_without_text_is_all_missed():
    perfect = score_speakers([Turn(0, 3.25, "a")], [Segment(0, 3.25, "Hello.", "X")])
    total = total_speakers([perfect, score_speakers([Turn(0, 1.25, "a")], [])])
    assert (total.rate, total.missed, total.right_counts, total.files) == (0.25, 1, 1, 2)
    assert score_speakers([], []).to_json()["der"] is None
