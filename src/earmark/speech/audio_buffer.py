"""A bounded buffer of each track's samples and VAD speech probabilities, by frame."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from earmark.audio.channels import Track, regroup
from earmark.audio.echo.cancel import without_echo
from earmark.audio.resample import SAMPLE_RATE
from earmark.speech.vad import FRAME, Floats, frames, speech_probabilities

CHUNK = frames(30)
_LEAD_IN = frames(1)
# The audio before a chunk that helps to find its echo paths.
_CONTEXT = frames(8)


class _Chunk:
    """A fixed range of frames of every track.

    Echo cancellation and the VAD restart on each, with some of the audio before it. What they give
    therefore depends on the audio alone, and not on where a run began.
    """

    def __init__(self, context: Floats, samples: Floats) -> None:
        start = context.shape[1]
        cleaned = without_echo(np.concatenate([context, samples], axis=1))
        self._lead_in = cleaned[:, :start][:, -_LEAD_IN * FRAME :].copy()
        self.samples = cleaned[:, start:].copy()

    @cached_property
    def probabilities(self) -> Floats:
        skip = self._lead_in.shape[1] // FRAME
        padded = np.concatenate([self._lead_in, self.samples], axis=1)
        return np.stack([speech_probabilities(track)[skip:] for track in padded])


def first_sample_needed(frame: int) -> int:
    """Return where the audio must begin for a buffer to be right from `frame` on."""
    return (frame // CHUNK * CHUNK - _CONTEXT) * FRAME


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
            index, (context, samples) = item
            self._frames_read += samples.shape[1] // FRAME
            if index >= self._first:
                self._held[index] = _Chunk(context, samples)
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


def _chunks(blocks: Iterable[Floats]) -> Iterator[tuple[Floats, Floats]]:
    """Yield each chunk's context and samples. The last is padded to a whole frame."""
    context = None
    for samples in regroup(blocks, CHUNK * FRAME):
        if missing := -samples.shape[1] % FRAME:
            samples = np.pad(samples, ((0, 0), (0, missing)))
        yield samples[:, :0] if context is None else context, samples
        context = samples[:, -_CONTEXT * FRAME :].copy()
