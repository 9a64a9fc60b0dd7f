"""Scoring who spoke when, against a reference whose speakers have other names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.domain.transcript import Segment
from earmark.exports.rttm import Turn, attributed, turns
from earmark.runs.evaluation.assignment import best_pairs

COLLAR_SECONDS = 0.25
_SAME_TIME = 1e-6


@dataclass(frozen=True)
class DiarizationError:
    """Seconds. Where two people talk at once, `speech` counts both."""

    speech: float = 0.0
    missed: float = 0.0
    false_alarm: float = 0.0
    confused: float = 0.0

    @property
    def errors(self) -> float:
        return self.missed + self.false_alarm + self.confused

    @property
    def rate(self) -> float | None:
        return self.errors / self.speech if self.speech else None


@dataclass(frozen=True)
class SpeakerScore(DiarizationError):
    words: int = 0
    right_words: int = 0
    files: int = 0
    right_counts: int = 0
    expected_speakers: int = 0
    found_speakers: int = 0

    @property
    def word_share(self) -> float | None:
        return self.right_words / self.words if self.words else None

    def to_json(self) -> dict[str, Any]:
        return {"der": self.rate, "word_share": self.word_share, **asdict(self)}


def score_speakers(reference: Sequence[Turn], segments: Sequence[Segment]) -> SpeakerScore:
    """Score one transcript by the turns that its RTTM has, and by its words."""
    found = turns(segments)
    right, words = words_on_right_speaker(reference, segments)
    expected_speakers, found_speakers = count_speakers(reference), count_speakers(found)
    return SpeakerScore(
        **asdict(diarization_error(reference, found)),
        words=words,
        right_words=right,
        files=1,
        right_counts=int(found_speakers == expected_speakers),
        expected_speakers=expected_speakers,
        found_speakers=found_speakers,
    )


def total_speakers(scores: Iterable[SpeakerScore]) -> SpeakerScore:
    return SpeakerScore(*map(sum, zip(*map(astuple, scores), strict=True)))


def count_speakers(found: Iterable[Turn]) -> int:
    return len({turn.speaker for turn in found})


def diarization_error(
    reference: Sequence[Turn], hypothesis: Sequence[Turn], collar: float = COLLAR_SECONDS
) -> DiarizationError:
    """Compute the diarization error as pyannote.metrics does, with overlapping speech scored.

    Half of `collar` is left out on each side of every reference turn's start and end.
    """
    stretches = [*_stretches(reference, hypothesis, collar)]
    together: defaultdict[tuple[str, str], float] = defaultdict(float)
    for seconds, said, heard in stretches:
        for expected, found in product(said.elements(), heard.elements()):
            together[expected, found] += seconds
    pairs = best_pairs(together)
    speech = missed = false_alarm = confused = 0.0
    for seconds, said, heard in stretches:
        right = sum(min(said[expected], heard[found]) for expected, found in pairs)
        speech += seconds * said.total()
        missed += seconds * max(0, said.total() - heard.total())
        false_alarm += seconds * max(0, heard.total() - said.total())
        confused += seconds * (min(said.total(), heard.total()) - right)
    return DiarizationError(speech, missed, false_alarm, confused)


def _stretches(
    reference: Sequence[Turn], hypothesis: Sequence[Turn], collar: float
) -> Iterator[tuple[float, Counter[str], Counter[str]]]:
    """Yield each scored stretch without a change: its length, and who speaks on either side."""
    edges = (t for turn in reference if turn.end > turn.start for t in (turn.start, turn.end))
    collars = [Turn(edge - collar / 2, edge + collar / 2, "") for edge in edges]
    changes = sorted(
        (time, layer, turn.speaker, step)
        for layer, spans in enumerate((reference, hypothesis, collars))
        for turn in spans
        if turn.end > turn.start
        for time, step in ((turn.start, 1), (turn.end, -1))
    )
    active = said, heard, unscored = Counter[str](), Counter[str](), Counter[str]()
    for (time, layer, speaker, step), (following, *_) in pairwise(changes):
        active[layer][speaker] += step
        if following - time > _SAME_TIME and not unscored.total():
            yield following - time, +said, +heard


def words_on_right_speaker(
    reference: Sequence[Turn], segments: Sequence[Segment]
) -> tuple[int, int]:
    """Return how many of a transcript's words have the right speaker, and how many it has.

    A word belongs to whoever speaks for most of it, or else nearest to it. Speakers are paired
    one to one so that most words are right. A word without a speaker is wrong.
    """
    words = [word for segment in attributed(segments) for word in _timed_words(segment)]
    spoken: defaultdict[str, list[Turn]] = defaultdict(list)
    for turn in reference:
        spoken[turn.speaker].append(turn)
    if not words or not spoken:
        return 0, len(words)
    starts, ends = np.array([(word.start, word.end) for word in words]).T
    closeness = np.array([_closeness(own, starts, ends) for own in spoken.values()])
    is_closest = closeness >= closeness.max(axis=0) - _SAME_TIME
    together: Mapping[tuple[str, str], int] = Counter(
        (speaker, words[index].speaker)
        for speaker, row in zip(spoken, is_closest, strict=True)
        for index in np.flatnonzero(row)
        if words[index].speaker
    )
    return sum(together[pair] for pair in best_pairs(together)), len(words)


def _timed_words(segment: Segment) -> list[Turn]:
    """Words without times of their own share their segment's time equally."""
    speaker = segment.speaker or ""
    if segment.words:
        return [Turn(word.start, word.end, speaker) for word in segment.words]
    edges = np.linspace(segment.start, segment.end, len(segment.text.split()) + 1)
    return [Turn(start, end, speaker) for start, end in pairwise(edges)]


def _closeness(
    own: Sequence[Turn], starts: NDArray[np.float64], ends: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the seconds of each word that one speaker's turns cover, or else minus the gap."""
    begins, stops = np.array(sorted((turn.start, turn.end) for turn in own)).T
    stops = np.maximum.accumulate(stops)
    begins = np.maximum(begins, np.r_[-np.inf, stops[:-1]])
    times = np.column_stack([begins, stops]).ravel()
    so_far = np.repeat(np.r_[0, np.cumsum(stops - begins)], 2)[1:-1]
    covered = np.interp(ends, times, so_far) - np.interp(starts, times, so_far)
    following = np.searchsorted(stops, starts)
    gaps = np.minimum(
        np.r_[begins, np.inf][following] - ends, starts - np.r_[-np.inf, stops][following]
    )
    return np.asarray(np.where(gaps > 0, -gaps, covered))
