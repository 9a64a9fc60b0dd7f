"""A speaker's turns: the segments that a phrase may span, as one text with its times."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, zip_longest

from earmark.domain.rules import Evidence
from earmark.domain.spacing import join_text
from earmark.domain.transcript import Segment
from earmark.insights.phrases.words import Word, read, vocabulary

LONGEST_PAUSE = 4.0
_BREATH = 1.0  # After a pause this short the turn goes on, whatever others said meanwhile.
_INTERJECTION_BYTES = 16


class Turn:
    """Everything but the text is worked out when it is first needed."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = segments
        self.speaker = segments[0].speaker
        self.start, self.end = segments[0].start, max(segment.end for segment in segments)
        self.text = " ".join(segment.text for segment in segments)
        self._timed: dict[int, list[tuple[int, float, float]]] = {}

    @cached_property
    def vocabulary(self) -> tuple[set[str], str]:
        """The distinct words, and all words without spaces, in which a split word is whole."""
        found = list(vocabulary(self.text))
        return set(found), "".join(found)

    @cached_property
    def words(self) -> list[Word]:
        return read(self.text)

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """The positions of each word, also with the letter after it: "wi" and "wi f"."""
        found: dict[str, list[int]] = {}
        for at, (word, following) in enumerate(zip_longest(self.words, self.words[1:])):
            found.setdefault(word.text, []).append(at)
            if word.also:
                found.setdefault(word.also, []).append(at)
            if following:
                found.setdefault(f"{word.text} {following.text[:1]}", []).append(at)
        return found

    @cached_property
    def offsets(self) -> list[int]:
        """Where each segment starts in the text."""
        return [0, *accumulate(len(segment.text) + 1 for segment in self.segments[:-1])]

    def evidence(self, start: int, end: int) -> Evidence:
        """Quote the text between two offsets."""
        first, last = self.seconds(start)[0], self.seconds(end - 1)[1]
        text = join_text(self.text[start:end].split())
        return Evidence(round(first, 3), round(max(first, last), 3), self.speaker, text)

    def seconds(self, offset: int) -> tuple[float, float]:
        """Return the times of the word at an offset, or interpolate them within its segment."""
        number = bisect_right(self.offsets, offset) - 1
        segment, offset = self.segments[number], offset - self.offsets[number]
        if number not in self._timed:
            self._timed[number] = _timed_words(segment)
        if timed := self._timed[number]:
            return timed[max(0, bisect_right(timed, offset, key=lambda word: word[0]) - 1)][1:]
        each = (segment.end - segment.start) / max(1, len(segment.text))
        return segment.start + offset * each, segment.start + (offset + 1) * each


def turns_of(segments: Sequence[Segment]) -> list[Turn]:
    """Group segments in order of time. A turn survives another speaker's "mm-hm"."""
    turns: list[list[Segment]] = []
    latest: dict[tuple[str | None, int | None], tuple[list[Segment], int]] = {}
    spoken = 0
    for segment in segments:
        turn, spoken_then = latest.get(voice := (segment.speaker, segment.channel), ([], 0))
        longest = LONGEST_PAUSE if spoken - spoken_then <= _INTERJECTION_BYTES else _BREATH
        if not turn or segment.start - turn[-1].end > longest:
            turns.append(turn := [])
        turn.append(segment)
        spoken += len(segment.text.encode(errors="replace"))
        latest[voice] = turn, spoken
    return list(map(Turn, turns))


def _timed_words(segment: Segment) -> list[tuple[int, float, float]]:
    """List each word's offset and times, or nothing if the words do not spell the text."""
    timed, at = [], 0
    for word in segment.words or ():
        if (at := segment.text.find(word.text, at)) < 0:
            return []
        timed.append((at, word.start, word.end))
        at += len(word.text)
    return timed
