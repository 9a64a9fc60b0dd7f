"""A bounded buffer of each track's samples and VAD speech probabilities, by frame."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from earmark.audio.channels import Track
from earmark.audio.resample import SAMPLE_RATE
from earmark.speech.vad import FRAME, Floats, frames, speech_probabilities

CHUNK = frames(30)
_LEAD_IN = frames(1)


class _Chunk:
    """A fixed range of frames of every track.

    The VAD restarts on each, after a short lead-in. What it finds therefore depends on
    the audio alone, and not on where a run began.
    """

    def __init__(self, lead_in: Floats, samples: Floats) -> None:
        self._lead_in = lead_in
        self.samples = samples

    @cached_property
    def probabilities(self) -> Floats:
        skip = self._lead_in.shape[1] // FRAME
        padded = np.concatenate([self._lead_in, self.samples], axis=1)
        return np.stack([speech_probabilities(track)[skip:] for track in padded])


def first_sample_needed(frame: int) -> int:
    """Return where the audio must begin for a buffer to be right from `frame` on."""
    return (frame // CHUNK * CHUNK - _LEAD_IN) * FRAME


class AudioBuffer:
    """Decodes ahead on demand, and drops the audio before the frame given to `advance_to`."""

    def __init__(
        self, blocks: Iterable[Floats], tracks: Sequence[Track], first_sample: int = 0
    ) -> None:
        first_chunk, missing = divmod(first_sample, CHUNK * FRAME)
        padding = np.zeros((len(tracks), missing), dtype=np.float32)
        self._unread = enumerate(_chunks(chain([padding], self._mix(blocks, tracks))), first_chunk)
        self._held: dict[int, _Chunk] = {}
        self._first = 0
        self._frames_read = first_chunk * CHUNK
        self._samples_read = first_sample

    @property
    def seconds(self) -> float:
        """The length read so far, without the padding of the last frame."""
        return self._samples_read / SAMPLE_RATE

    def advance_to(self, frame: int) -> bool:
        """Drop the chunks before `frame`, and return whether the recording continues there."""
        self._first = frame // CHUNK
        self._held = {index: chunk for index, chunk in self._held.items() if index >= self._first}
        return self.read_to(frame + 1) > frame

    def read_to(self, frame: int) -> int:
        """Read as far as `frame`, and return it, or the end of the recording if that is sooner."""
        while self._frames_read < frame and (item := next(self._unread, None)):
            index, chunk = item
            self._frames_read += chunk.samples.shape[1] // FRAME
            if index >= self._first:
                self._held[index] = chunk
        return min(frame, self._frames_read)

    def samples(self, track: int, start: int, end: int) -> Floats:
        parts = self._parts(start, end)
        return np.concatenate([c.samples[track, a * FRAME : b * FRAME] for c, a, b in parts])

    def probabilities(self, track: int, start: int, end: int) -> Floats:
        return np.concatenate([c.probabilities[track, a:b] for c, a, b in self._parts(start, end)])

    def _mix(self, blocks: Iterable[Floats], tracks: Sequence[Track]) -> Iterator[Floats]:
        for block in blocks:
            self._samples_read += block.shape[1]
            yield np.stack([track.mix(block) for track in tracks])

    def _parts(self, start: int, end: int) -> Iterator[tuple[_Chunk, int, int]]:
        for index in range(start // CHUNK, (end - 1) // CHUNK + 1):
            yield self._held[index], max(start - index * CHUNK, 0), end - index * CHUNK


def _chunks(blocks: Iterable[Floats]) -> Iterator[_Chunk]:
    lead_in = None
    for samples in _regroup(blocks, CHUNK * FRAME):
        yield _Chunk(samples[:, :0] if lead_in is None else lead_in, samples)
        lead_in = samples[:, -_LEAD_IN * FRAME :].copy()


def _regroup(blocks: Iterable[Floats], size: int) -> Iterator[Floats]:
    """Regroup the audio into arrays of `size` samples. The last is padded to a whole frame."""
    pending: list[Floats] = []
    count = 0
    for block in blocks:
        pending.append(block)
        count += block.shape[1]
        while count >= size:
            joined = np.concatenate(pending, axis=1)
            yield joined[:, :size]
            pending, count = [joined[:, size:]], count - size
    if count:
        yield np.pad(np.concatenate(pending, axis=1), ((0, 0), (0, -count % FRAME)))
