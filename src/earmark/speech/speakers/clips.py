"""Reading clips from a stream of audio, while holding little of it."""

from collections.abc import Iterable

import numpy as np

from earmark.audio.resample import Samples


class Clips:
    def __init__(self, audio: Iterable[Samples], first_sample: int) -> None:
        self._blocks = iter(audio)
        self._held = np.zeros(0, np.float32)
        self._read = first_sample

    def take(self, start: int, length: int) -> Samples:
        """Return a clip, with silence after the audio's end. `start` must never decrease."""
        parts = [self._held[max(len(self._held) - (self._read - start), 0) :]]
        while self._read < start + length and (block := next(self._blocks, None)) is not None:
            if self._read + len(block) > start:
                parts.append(block[max(start - self._read, 0) :])
            self._read += len(block)
        self._held = np.concatenate(parts) if len(parts) > 1 else parts[0]
        clip = self._held[:length]
        return np.pad(clip, (0, length - len(clip)))
