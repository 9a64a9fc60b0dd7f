"""Turn frames of any format into blocks of 16 kHz floats."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import av
import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
_BLOCK = SAMPLE_RATE

Samples = NDArray[np.float32]


@dataclass(frozen=True)
class Pool:
    """The `samples` that wait to be resampled, and the output sample at which they begin."""

    first_sample: int
    samples: int


class Blocks:
    """`samples` counts the output. `whole_seconds` counts the input, without its gaps."""

    def __init__(self, channels: int) -> None:
        self._channels = channels
        self._run: _Run | None = None
        self._run_start = 0
        self.samples = 0
        self.whole_seconds = 0

    def convert(self, timeline: Iterable[av.AudioFrame | float]) -> Iterator[Samples]:
        """Yield blocks of shape (channels, n), each about a second long."""
        for block in self._convert(timeline):
            self.samples += block.shape[1]
            yield block

    def pool_before(self, frame: av.AudioFrame) -> Pool | None:
        """Describe the pool, if `frame` continues a run that is at least a second long."""
        run = self._run
        if not (run and run.seconds and run.shape == shape_of(frame)):
            return None
        return Pool(self._run_start + run.seconds * SAMPLE_RATE, run.pool.samples)

    def resume(self, pool: Pool, like: av.AudioFrame) -> av.AudioFrame:
        """Return the silence to convert first, in place of the pool and the second before it.

        The resampler's phase repeats every second, so it then goes on as the earlier one did.
        """
        self.samples = pool.first_sample - SAMPLE_RATE
        samples = like.sample_rate + pool.samples
        silence = av.AudioFrame(like.format.name, like.layout, samples)
        silence.sample_rate, silence.time_base = like.sample_rate, like.time_base
        for plane in silence.planes:
            plane.update(bytes(plane.buffer_size))
        return silence

    def _convert(self, timeline: Iterable[av.AudioFrame | float]) -> Iterator[Samples]:
        for item in timeline:
            if self._run and (isinstance(item, float) or shape_of(item) != self._run.shape):
                yield from self._run.finish()
                self._run = None
            if isinstance(item, float):
                yield from _silence(round(item * SAMPLE_RATE), self._channels)
                continue
            if self._run is None:
                self._run, self._run_start = _Run(item, self._channels), self.samples
            self._run.add(item)
            while self._run.pool.samples >= self._run.rate:
                self.whole_seconds += 1
                yield from self._run.take_second()
        if self._run:
            yield from self._run.finish()


class _Run:
    """Frames of one format with no gap. They are pooled, since most last only 20 ms."""

    def __init__(self, first: av.AudioFrame, channels: int) -> None:
        self.shape = shape_of(first)
        self.rate, self._channels = first.sample_rate, channels
        self.seconds = 0
        self.pool = av.AudioFifo()
        self._resampler = av.AudioResampler("flt", rate=SAMPLE_RATE, threads=1)

    def add(self, frame: av.AudioFrame) -> None:
        frame.pts = None  # The pool refuses timestamps that are not exactly consecutive.
        self.pool.write(frame)

    def take_second(self) -> Iterator[Samples]:
        self.seconds += 1
        return self._convert(self.pool.read(self.rate))

    def finish(self) -> Iterator[Samples]:
        if self.pool.samples:
            yield from self._convert(self.pool.read())
        yield from self._convert(None)

    def _convert(self, pooled: av.AudioFrame | None) -> Iterator[Samples]:
        for frame in self._resampler.resample(pooled):
            if frame is not None and frame.samples:
                block = frame.to_ndarray().reshape(frame.samples, -1).T
                yield _fit(np.array(block, dtype=np.float32, order="C"), self._channels)


def shape_of(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.format.name, frame.layout.name


def _fit(block: Samples, channels: int) -> Samples:
    """Give every channel the mono mix if the channel count changes in the middle of a file."""
    if len(block) == channels:
        return block
    return np.tile(block.mean(axis=0), (channels, 1))


def _silence(samples: int, channels: int) -> Iterator[Samples]:
    for start in range(0, samples, _BLOCK):
        yield np.zeros((channels, min(_BLOCK, samples - start)), dtype=np.float32)
