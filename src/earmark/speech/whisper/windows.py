"""Pack a track's speech into windows for the model, leaving out the long pauses."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from itertools import accumulate, pairwise

import numpy as np

from earmark.speech.audio_buffer import AudioBuffer
from earmark.speech.tones import without_tones
from earmark.speech.vad import FRAME, FRAME_SECONDS, Floats, frames, levels, speech_spans

_MARGIN = frames(0.4)
# A margin may hold too little of a tone to know it by.
_TONE_CONTEXT = frames(0.3)
# A whole recording of this length is a scrap of a word, which the model would only guess at.
_TOO_SHORT_FOR_A_WORD = frames(0.32)
_LONGEST = frames(29)
_CUT_RANGE = frames(8)
_SHORTEST_REST = frames(6)
# How much of the timeline one window may draw on. This bounds memory.
_HORIZON = frames(180)


@dataclass(frozen=True)
class SpeechRegion:
    """Unbroken speech with a margin around it. Positions are frames of the recording."""

    start: int
    speech_start: int
    speech_end: int
    end: int

    @property
    def speech_seconds(self) -> float:
        return (self.speech_end - self.speech_start) * FRAME_SECONDS

    @property
    def speech_times(self) -> tuple[float, float]:
        return self.speech_start * FRAME_SECONDS, self.speech_end * FRAME_SECONDS

    def within(self, start: int, end: int) -> "SpeechRegion":
        return SpeechRegion(*(min(max(frame, start), end) for frame in astuple(self)))


@dataclass(frozen=True, eq=False)
class Window:
    """`samples` is the audio of the regions, end to end."""

    regions: tuple[SpeechRegion, ...]
    samples: Floats

    @property
    def seconds(self) -> float:
        return len(self.samples) // FRAME * FRAME_SECONDS

    @property
    def speech_seconds(self) -> float:
        return sum(region.speech_seconds for region in self.regions)

    @property
    def offsets(self) -> list[int]:
        """The frame of the window at which each region begins, and then the window's length."""
        return list(accumulate((p.end - p.start for p in self.regions), initial=0))

    def halves(self) -> tuple["Window", "Window"]:
        """Cut between the regions nearest the middle, or else at the middle third's quietest."""
        offsets = self.offsets
        if len(self.regions) > 1:
            middle = min(offsets[1:-1], key=lambda offset: abs(2 * offset - offsets[-1]))
        else:
            third = offsets[-1] // 3
            middle = third + int(np.argmin(levels(self.samples)[third : 2 * third]))
        return self.part(0, middle), self.part(middle, offsets[-1])

    def part(self, start: int, end: int) -> "Window":
        """Take a range of the window's own frames, and as much of each region as lies in it."""
        regions = tuple(
            region.within(region.start + start - first, region.start + end - first)
            for region, (first, last) in zip(self.regions, pairwise(self.offsets), strict=True)
            if first < end and last > start
        )
        return Window(regions, self.samples[start * FRAME : end * FRAME])


def next_window(buffer: AudioBuffer, track: int, offset: int) -> tuple[Window | None, int]:
    """Return the window that follows `offset`, or None in silence, and the offset after it.

    It depends on nothing but the audio and `offset`, which is what makes resuming exact.
    """
    end = buffer.read_to(offset + _HORIZON)
    if end <= offset:
        return None, offset
    speech = buffer.probabilities(track, offset, end)
    regions, cut = plan(speech, offset, more=end - offset == _HORIZON)
    if not regions or end <= _TOO_SHORT_FOR_A_WORD:
        return None, cut
    parts = []
    for region in regions:
        first, last = (
            max(region.start - _TONE_CONTEXT, offset),
            min(region.end + _TONE_CONTEXT, end),
        )
        samples = without_tones(buffer.samples(track, first, last))
        parts.append(samples[(region.start - first) * FRAME : (region.end - first) * FRAME])
    return Window(regions, np.concatenate(parts)), cut


def plan(probabilities: Floats, offset: int, *, more: bool) -> tuple[tuple[SpeechRegion, ...], int]:
    """Choose one window's regions and the next offset. `more` says that audio follows."""
    spans = speech_spans(probabilities)
    kept = np.zeros(len(probabilities), dtype=bool)
    for region in _regions(spans, 0, len(kept)):
        kept[region.start : region.end] = True
    filled = np.cumsum(kept)
    # The model does badly on a word or two alone, so the next window is left some context.
    room = _LONGEST if filled[-1] <= _LONGEST else min(_LONGEST, filled[-1] - _SHORTEST_REST)
    earliest, latest = np.searchsorted(filled, [room - _CUT_RANGE, room], side="right").tolist()
    if latest < len(kept) or more:
        cut = _deepest_pause(probabilities, min(earliest, latest - frames(5)), latest)
    else:
        cut = len(kept)
    before_cut = [(offset + start, offset + min(end, cut)) for start, end in spans if start < cut]
    return _regions(before_cut, offset, offset + cut), offset + cut


def _regions(spans: Sequence[tuple[int, int]], first: int, last: int) -> tuple[SpeechRegion, ...]:
    """Give each span its margins. Neighbours share the pause between them."""
    middles = [(before[1] + after[0]) // 2 for before, after in pairwise(spans)]
    return tuple(
        SpeechRegion(max(start - _MARGIN, low), start, end, min(end + _MARGIN, high))
        for (start, end), (low, high) in zip(spans, pairwise([first, *middles, last]), strict=False)
    )


def _deepest_pause(probabilities: Floats, earliest: int, latest: int) -> int:
    """Find a frame that is quiet itself and has the most silence around it."""
    taper = np.bartlett(frames(3))
    around = np.convolve(
        np.pad(probabilities, len(taper), mode="edge"), taper / taper.sum(), "same"
    )
    speech = probabilities + around[len(taper) : -len(taper)]
    return int(earliest + np.argmin(speech[earliest:latest]))
