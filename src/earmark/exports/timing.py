"""When each piece of a segment's text is spoken."""

from collections.abc import Sequence
from dataclasses import dataclass

from earmark.domain.transcript import Segment, Word
from earmark.exports.text import one_line


@dataclass(frozen=True)
class TimedText:
    """Text that stays on one line, with the space before it. Times are milliseconds."""

    text: str
    start: int
    end: int


def milliseconds(seconds: float) -> int:
    return max(0, round(seconds * 1000))


def timed_pieces(segment: Segment, texts: Sequence[str]) -> list[TimedText]:
    """Time the pieces by the segment's words, or in proportion where those do not spell it.

    Words and pieces need not share boundaries, so they are matched character by character.
    """
    count = sum(map(_characters, texts))
    times = [time for word in segment.words or () for time in _spread(word, _characters(word.text))]
    if len(times) != count:
        times = _spread(segment, count)
    pieces, first = [], 0
    for text in texts:
        last = first + _characters(text) - 1
        pieces.append(TimedText(text, milliseconds(times[first][0]), milliseconds(times[last][1])))
        first = last + 1
    return pieces


def _characters(text: str) -> int:
    return len(one_line(text).replace(" ", ""))


def _spread(span: Segment | Word, count: int) -> list[tuple[float, float]]:
    step = max(0.0, span.end - span.start) / max(1, count)
    return [(span.start + i * step, span.start + (i + 1) * step) for i in range(count)]
