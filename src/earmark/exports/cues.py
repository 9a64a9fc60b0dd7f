"""Cutting a transcript into cues that can be read in the time they are shown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from math import ceil

from earmark.domain.spacing import split_where
from earmark.domain.transcript import Segment, Transcript
from earmark.exports.breaks import break_cost, graphemes, unbreakable_pieces, width
from earmark.exports.text import one_line
from earmark.exports.timing import TimedText, milliseconds, timed_pieces

LINE_WIDTH = 42
MAX_NAME_WIDTH = 24
LONGEST_MS = 7000
SHORTEST_MS = 700
PAUSE_MS = 1500


@dataclass(frozen=True)
class Cue:
    """Times are milliseconds. `lines` hold the speaker's label, if it is a visible one."""

    start: int
    end: int
    lines: tuple[str, ...]
    speaker: str
    channel: int | None


def cues(transcript: Transcript, *, labelled: bool, escape: Callable[[str], str]) -> list[Cue]:
    """Return cues in order of start. Only those of different speakers may overlap.

    `escape` swaps characters one for one. It runs before layout because it may change widths.
    """
    voices: dict[tuple[str, int | None], list[Cue]] = {}
    for segment in transcript.segments:
        for cue in _segment_cues(segment, labelled, escape):
            # A speaker who was merged, or was given a line, is on more than one channel.
            voices.setdefault((cue.speaker, None if cue.speaker else cue.channel), []).append(cue)
    separate = (cue for voice in voices.values() for cue in _one_at_a_time(voice))
    return _extend_short(sorted(separate, key=lambda cue: cue.start), transcript.duration)


def _segment_cues(segment: Segment, labelled: bool, escape: Callable[[str], str]) -> Iterator[Cue]:
    speaker = escape(one_line(segment.speaker or ""))
    label = f"{_shortened(speaker)}:" if labelled and speaker else ""
    texts = unbreakable_pieces(escape(one_line(segment.text)), LINE_WIDTH)
    pieces = timed_pieces(segment, texts)
    for phrase in split_where(pieces, lambda before, after: after.start - before.end >= PAUSE_MS):
        for group in _groups(phrase, label):
            lines = _balanced_lines([piece.text for piece in group], label)
            yield Cue(group[0].start, group[-1].end, lines, speaker, segment.channel)


def _shortened(name: str) -> str:
    if width(name) <= MAX_NAME_WIDTH:
        return name
    prefixes = accumulate(graphemes(name)[:MAX_NAME_WIDTH], initial="")
    return [prefix for prefix in prefixes if width(prefix) < MAX_NAME_WIDTH][-1] + "…"


def _groups(pieces: Sequence[TimedText], label: str) -> Iterator[Sequence[TimedText]]:
    """Fill cues evenly, but give up some evenness to end one at punctuation."""
    offsets = [0, *accumulate(width(piece.text) for piece in pieces)]
    first = 0
    while first < len(pieces):
        end = _furthest_end(pieces, first, label)
        if end < len(pieces):
            left = offsets[-1] - offsets[first]
            share = left / ceil(left / (offsets[end] - offsets[first]))
            _, end = min(
                (
                    abs(offsets[i] - offsets[first] - share) / share * 0.6
                    + break_cost(pieces[i - 1].text, pieces[i].text),
                    i,
                )
                for i in range(first + 1, end + 1)
            )
        yield pieces[first:end]
        first = end


def _furthest_end(pieces: Sequence[TimedText], first: int, label: str) -> int:
    """Find the first piece that does not fit in a cue that begins at `first`."""
    lines = 1
    used = width(f"{label} {pieces[first].text.lstrip()}".lstrip())
    if used > LINE_WIDTH:
        lines, used = 2, width(pieces[first].text.lstrip())
    for i in range(first + 1, len(pieces)):
        used += width(pieces[i].text)
        if used > LINE_WIDTH:
            lines, used = lines + 1, width(pieces[i].text.lstrip())
        if lines > 2 or pieces[i].end - pieces[first].start > LONGEST_MS:
            return i
    return len(pieces)


def _balanced_lines(texts: Sequence[str], label: str) -> tuple[str, ...]:
    if label:
        texts = [label, " " + texts[0].lstrip(), *texts[1:]]
    whole = "".join(texts).lstrip()
    if width(whole) <= LINE_WIDTH or len(texts) == 1:
        return (whole,)

    def lines(cut: int) -> tuple[str, str]:
        return "".join(texts[:cut]).lstrip(), "".join(texts[cut:]).lstrip()

    def badness(cut: int) -> tuple[bool, float]:
        top, bottom = map(width, lines(cut))
        cost = 1.0 if label and cut == 1 else break_cost(texts[cut - 1], texts[cut])
        return max(top, bottom) > LINE_WIDTH, cost + abs(top - bottom) / (top + bottom)

    return lines(min(range(1, len(texts)), key=badness))


def _one_at_a_time(voice: Sequence[Cue]) -> list[Cue]:
    """Keep one speaker's cues in the order spoken, each ending before the next begins."""
    result: list[Cue] = []
    for cue in voice:
        start = cue.start
        if result and start < result[-1].end:
            start = max(start, min(result[-1].end, result[-1].start + SHORTEST_MS))
            result[-1] = replace(result[-1], end=start)
        end = min(max(cue.end, start + 1), start + LONGEST_MS)
        result.append(replace(cue, start=start, end=end))
    return result


def _extend_short(ordered: Sequence[Cue], duration: float) -> list[Cue]:
    """Keep a very short cue on screen a little longer, where nothing else needs the time."""
    starts = [*(cue.start for cue in ordered), milliseconds(duration)]
    return [
        replace(cue, end=max(cue.end, min(cue.start + SHORTEST_MS, following)))
        for cue, following in zip(ordered, starts[1:], strict=True)
    ]
