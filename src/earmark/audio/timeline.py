"""Place frames where a player would play them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import av

from earmark.audio.frames import Timed

_JITTER = 0.1
_CLOCK_RESET = 1.0
# A longer jump is a broken timestamp. Filling it would bill hours of silence.
_MAX_GAP = 3600.0
# Broadcast streams are spliced from parts with unrelated clocks, and players skip the jumps.
_SPLICED = frozenset({"mpeg", "mpegts"})
_MAX_SPLICED_GAP = 60.0


@dataclass(slots=True)
class TimelineState:
    position: float = 0.0
    shift: float = 0.0
    broken: bool = False
    has_gaps: bool = False


class Timeline:
    """Frames, and between them the seconds of silence that their timestamps call for."""

    def __init__(self, container: str) -> None:
        self._is_spliced = container in _SPLICED
        self.state = TimelineState()

    def place(self, frames: Iterable[Timed]) -> Iterator[av.AudioFrame | float]:
        for (frame, time), (_, following) in pairwise(chain(frames, [(None, None)])):
            if frame is None or not frame.samples or not frame.sample_rate:
                continue
            # One stray timestamp moves nothing: the next frame has to agree.
            is_stray = time is not None and following is not None and following < time
            if time is not None and not is_stray and (gap := self._gap_before(time)):
                self.state.has_gaps |= self.state.position > 0
                self.state.position += gap
                yield gap
            self.state.position += frame.samples / frame.sample_rate
            yield frame

    def _gap_before(self, time: float) -> float:
        gap = time + self.state.shift - self.state.position
        if gap < -_CLOCK_RESET or (self._is_spliced and gap > _MAX_SPLICED_GAP):
            self.state.shift -= gap
        elif gap > _MAX_GAP:
            self.state.shift -= gap
            self.state.broken = True
        elif gap > _JITTER:
            return gap
        return 0.0
