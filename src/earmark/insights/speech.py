"""Who spoke when in a transcript: stretches of speech, grouped into each speaker's utterances."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from earmark.domain.corrections import split_words
from earmark.domain.transcript import Segment

Stretch = tuple[float, float]

# A shorter gap lies between two words, and is part of the talk.
_SHORTEST_PAUSE = 0.3
_UTTERANCE_PAUSE = 1.0
_BRIEF_SECONDS = 1.0
_FEW_WORDS, _FEW_WORDS_SECONDS = 2.5, 2.0


@dataclass(frozen=True)
class Line:
    """A segment that has words, with the stretches in which they were said."""

    segment: Segment
    speech: Sequence[Stretch]
    seconds: float
    words: int


@dataclass(slots=True)
class Utterance:
    """One speaker's speech up to a pause of a second."""

    speaker: str
    start: float
    end: float
    speech: list[Stretch]
    words: float

    @property
    def is_brief(self) -> bool:
        """Whether it is no more than a back-channel, such as "uh-huh" or "yes, okay"."""
        longest = _FEW_WORDS_SECONDS if self.words < _FEW_WORDS else _BRIEF_SECONDS
        return total(self.speech) < longest


def lines_of(segments: Iterable[Segment]) -> list[Line] | None:
    """Return the lines, or None if any has neither detected speech nor word times."""
    lines = []
    for segment in segments:
        text, speech = segment.text, segment.speech
        words = len(text.split() if text.isascii() else list(split_words(text)))
        if not words:  # A correction has removed it.
            continue
        if speech is None:
            if not segment.words:
                return None
            speech = tuple(joined((w.start, w.end) for w in segment.words if w.start < w.end))
        lines.append(Line(segment, speech, total(speech), words))
    return lines


def utterances_of(speaker: str, lines: Iterable[Line]) -> list[Utterance]:
    """Group one speaker's lines. A line's words are shared among its stretches by length."""
    stretches = sorted(
        (start, end, line.words * (end - start) / line.seconds)
        for line in lines
        if line.seconds
        for start, end in line.speech
    )
    found: list[Utterance] = []
    for start, end, words in stretches:
        if not found or start - found[-1].end >= _UTTERANCE_PAUSE:
            found.append(Utterance(speaker, start, end, [], 0))
        last = found[-1]
        _add(last.speech, start, end)
        last.end = last.speech[-1][1]
        last.words += words
    return found


def joined(stretches: Iterable[Stretch]) -> list[Stretch]:
    """Sort the stretches, and join those that overlap or have no real pause between them."""
    found: list[Stretch] = []
    for start, end in sorted(stretches):
        _add(found, start, end)
    return found


def total(stretches: Iterable[Stretch]) -> float:
    return sum([end - start for start, end in stretches])


def _add(stretches: list[Stretch], start: float, end: float) -> None:
    if not stretches or start - stretches[-1][1] >= _SHORTEST_PAUSE:
        stretches.append((start, end))
    elif end > stretches[-1][1]:
        stretches[-1] = stretches[-1][0], end
