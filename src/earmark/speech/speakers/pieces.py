"""Cutting a transcript into short pieces that have one speaker each, and joining them again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

from earmark.domain.spacing import join_text
from earmark.domain.transcript import Segment, Word

_PAUSE = 0.2
_LONGEST = 3.0
_SHORTEST_HEARD, _LONGEST_HEARD = 0.1, 6.0
_CLAUSE_ENDS = tuple(",;:.?!，、；：،。？！")


@dataclass(frozen=True, order=True)
class Piece:
    """The words of one segment from `first` up to `last`. A segment without words is one piece."""

    segment: int
    first: int
    last: int
    start: float
    end: float

    @classmethod
    def of(cls, segments: Sequence[Segment], index: int, first: int, last: int) -> Self:
        spans = (segments[index].words or ())[first:last] or (segments[index],)
        return cls(index, first, last, spans[0].start, spans[-1].end)

    @property
    def seconds(self) -> float:
        """How much of the piece is listened to."""
        return min(max(self.end - self.start, _SHORTEST_HEARD), _LONGEST_HEARD)


def pieces(segments: Sequence[Segment]) -> list[Piece]:
    """Return the pieces in order of start time."""
    found = [
        Piece.of(segments, index, *phrase)
        for index, segment in enumerate(segments)
        for phrase in (
            _phrases(segment.words, 0, len(segment.words)) if segment.words else [(0, 0)]
        )
    ]
    return sorted(found, key=lambda piece: piece.start)


def _phrases(words: Sequence[Word], first: int, last: int) -> Iterator[tuple[int, int]]:
    """Cut at every pause, and cut long phrases at a comma or near their middle."""
    start, end = words[first].start, words[last - 1].end

    def pause(index: int) -> float:
        return words[index].start - words[index - 1].end

    def merit(index: int) -> float:
        off_centre = abs(words[index].start - (start + end) / 2) / (end - start)
        return 2 * pause(index) + words[index - 1].text.endswith(_CLAUSE_ENDS) / 4 - off_centre

    inside = range(first + 1, last)
    cuts = [index for index in inside if pause(index) >= _PAUSE]
    if not cuts and inside and end - start > _LONGEST:
        cuts = [max(inside, key=merit)]
    if not cuts:
        yield first, last
        return
    for part in zip([first, *cuts], [*cuts, last], strict=True):
        yield from _phrases(words, *part)


def joined(segments: Sequence[Segment], labels: Mapping[Piece, str | None]) -> Iterator[Segment]:
    """Yield the segments with their speakers, cut wherever the speaker changes."""
    labelled = sorted(labels.items(), key=lambda pair: pair[0])
    for (index, label), run in groupby(labelled, lambda pair: (pair[0].segment, pair[1])):
        segment, own = segments[index], [piece for piece, _ in run]
        words = (segment.words or ())[own[0].first : own[-1].last]
        if len(words) < len(segment.words or ()):
            text = _text(segment, own[0].first, own[-1].last)
            segment = replace(segment, start=own[0].start, end=own[-1].end, text=text, words=words)
            if segment.speech is not None:
                segment = segment.with_speech(segment.speech)
        yield replace(segment, speaker=label)


def _text(segment: Segment, first: int, last: int) -> str:
    """Take the words' part of the segment's own text, which keeps its spacing and punctuation."""
    words, starts, at = segment.words or (), [], 0
    for word in words:
        if (at := segment.text.find(word.text, at)) < 0:
            return join_text(word.text for word in words[first:last])
        starts.append(at)
        at += len(word.text)
    edges = [0, *starts[1:], len(segment.text)]
    return segment.text[edges[first] : edges[last]].strip()
