"""Decide the language of a recording's opening, and then of each stretch of each side."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby

from earmark.speech.position import Position
from earmark.speech.whisper.stretches import SHORTEST_STRETCH, Stretch, joined
from earmark.speech.whisper.windows import Window

# Seconds of speech, each weighted by the model's certainty, by which one language must lead.
_DECISIVE_LEAD = 6.0
# To differ from its side, a stretch must pass two marks: a probability, and log odds against the
# side's language. Each is a base, and an addition that is divided by the seconds of speech.
_MARKS_IF_FAMILIAR = (0.35, 0.6), (1.3, 3.0)
_MARKS_IF_NEW = (0.6, 0.8), (2.0, 4.0)
# The model wavers between these for one speaker, so they are told apart only if they are listed.
_ALIKE = [
    set(codes.split())
    for codes in ("hi ur", "id ms jw su", "no nn", "bs hr sr", "cs sk", "es gl", "pt gl", "zh yue")
]


def likeliest_language(evidence: Iterable[tuple[Mapping[str, float], float]]) -> str:
    """Weigh each window's probabilities by its speech seconds, until one language leads."""
    votes: dict[str, float] = defaultdict(float)
    for probabilities, seconds in evidence:
        for language, probability in probabilities.items():
            votes[language] += probability * seconds
        second, first = sorted(votes.values())[-2:]
        if first - second >= _DECISIVE_LEAD and first > sum(votes.values()) * 0.7:
            break
    return max(votes, key=votes.__getitem__)


def by_language(
    stretches: Sequence[Stretch], position: Position, track: int, expected: Collection[str]
) -> list[tuple[str, Window]]:
    """Give each stretch of a window a language, and join the neighbours that get the same."""
    settled = position.sides.get(track)
    side = settled or position.language
    assert side, "The opening's language is decided first."
    # An accent makes English doubtful, and the other side's language says little against it.
    familiar = {*expected, *position.spoken, settled or "en"}

    def language(stretch: Stretch) -> str:
        best = max(stretch.probabilities, key=stretch.probabilities.__getitem__)
        if best == side or (not expected and any({best, side} <= codes for codes in _ALIKE)):
            return side
        return best if _is_convincing(stretch, best, side, best in familiar) else side

    return [
        (code, joined([stretch.window for stretch in run]))
        for code, run in groupby(stretches, language)
    ]


def _is_convincing(stretch: Stretch, language: str, side: str, is_familiar: bool) -> bool:
    seconds = stretch.window.speech_seconds
    if seconds < SHORTEST_STRETCH:
        return False
    marks = _MARKS_IF_FAMILIAR if is_familiar else _MARKS_IF_NEW
    least, odds = (base + addition / seconds for base, addition in marks)
    probability, rival = stretch.probabilities[language], stretch.probabilities[side]
    return probability >= least and probability >= rival * math.exp(odds)
