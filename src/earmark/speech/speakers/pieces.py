"""Cutting a transcript into short pieces that have one speaker each, and joining them again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from earmark.domain.spacing import join_text
from earmark.domain.transcript import Segment, Word

_PAUSE = 0.2
_LONGEST = 3.0
_CLAUSE_ENDS = tuple(",;:.?!，、；：،。？！")


@dataclass(frozen=True)
class Piece:
    """The words of one segment from `first` up to `last`. A segment without words is one piece."""

    segment: int
    first: int
    last: int
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


def pieces(segments: Sequence[Segment]) -> list[Piece]:
    found = []
    for index, segment in enumerate(segments):
        if words := segment.words:
            for first, last in _phrases(words, 0, len(words)):
                found.append(Piece(index, first, last, words[first].start, words[last - 1].end))
        else:
            found.append(Piece(index, 0, 0, segment.start, segment.end))
    return found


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


def joined(
    segments: Sequence[Segment], cut: Sequence[Piece], labels: Sequence[str | None]
) -> Iterator[Segment]:
    """Yield the segments with their speakers, cut wherever the speaker changes."""
    labelled = zip(cut, labels, strict=True)
    for (index, label), run in groupby(labelled, lambda pair: (pair[0].segment, pair[1])):
        segment, own = segments[index], [piece for piece, _ in run]
        words = (segment.words or ())[own[0].first : own[-1].last]
        if len(words) < len(segment.words or ()):
            text = _text(segment, own[0].first, own[-1].last)
            segment = replace(segment, start=own[0].start, end=own[-1].end, text=text, words=words)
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
