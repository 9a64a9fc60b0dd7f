"""Place frames where a player would play them."""

from collections.abc import Iterable, Iterator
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


class Timeline:
    """Frames, and between them the seconds of silence that their timestamps call for."""

    def __init__(self, frames: Iterable[Timed], container: str) -> None:
        self._frames = frames
        self._is_spliced = container in _SPLICED
        self._position = 0.0
        self._shift = 0.0
        self.broken = False
        self.has_gaps = False

    def __iter__(self) -> Iterator[av.AudioFrame | float]:
        for (frame, time), (_, following) in pairwise(chain(self._frames, [(None, None)])):
            if frame is None or not frame.samples or not frame.sample_rate:
                continue
            # One stray timestamp moves nothing: the next frame has to agree.
            is_stray = time is not None and following is not None and following < time
            if time is not None and not is_stray and (gap := self._gap_before(time)):
                self.has_gaps |= self._position > 0
                self._position += gap
                yield gap
            self._position += frame.samples / frame.sample_rate
            yield frame

    def _gap_before(self, time: float) -> float:
        gap = time + self._shift - self._position
        if gap < -_CLOCK_RESET or (self._is_spliced and gap > _MAX_SPLICED_GAP):
            self._shift -= gap
        elif gap > _MAX_GAP:
            self._shift -= gap
            self.broken = True
        elif gap > _JITTER:
            return gap
        return 0.0
