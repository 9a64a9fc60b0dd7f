"""Turn frames of any format into blocks of 16 kHz floats."""

from collections.abc import Iterable, Iterator

import av
import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
_BLOCK = SAMPLE_RATE

Samples = NDArray[np.float32]


def to_blocks(timeline: Iterable[av.AudioFrame | float], channels: int) -> Iterator[Samples]:
    """Yield blocks of shape (channels, n), each about a second long."""
    run: _Run | None = None
    for item in timeline:
        if run and (isinstance(item, float) or _shape(item) != run.shape):
            yield from run.finish()
            run = None
        if isinstance(item, float):
            yield from _silence(round(item * SAMPLE_RATE), channels)
        else:
            run = run or _Run(item, channels)
            yield from run.add(item)
    if run:
        yield from run.finish()


class _Run:
    """Frames of one format with no gap. They are pooled, since most last only 20 ms."""

    def __init__(self, first: av.AudioFrame, channels: int) -> None:
        self.shape = _shape(first)
        self._rate, self._channels = first.sample_rate, channels
        self._pool = av.AudioFifo()
        self._resampler = av.AudioResampler("flt", rate=SAMPLE_RATE, threads=1)

    def add(self, frame: av.AudioFrame) -> Iterator[Samples]:
        frame.pts = None  # The pool refuses timestamps that are not exactly consecutive.
        self._pool.write(frame)
        while self._pool.samples >= self._rate:
            yield from self._convert(self._pool.read(self._rate))

    def finish(self) -> Iterator[Samples]:
        if self._pool.samples:
            yield from self._convert(self._pool.read())
        yield from self._convert(None)

    def _convert(self, pooled: av.AudioFrame | None) -> Iterator[Samples]:
        for frame in self._resampler.resample(pooled):
            if frame is not None and frame.samples:
                block = frame.to_ndarray().reshape(frame.samples, -1).T
                yield _fit(np.array(block, dtype=np.float32, order="C"), self._channels)


def _shape(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.format.name, frame.layout.name


def _fit(block: Samples, channels: int) -> Samples:
    """Give every channel the mono mix if the channel count changes in the middle of a file."""
    if len(block) == channels:
        return block
    return np.tile(block.mean(axis=0), (channels, 1))


def _silence(samples: int, channels: int) -> Iterator[Samples]:
    for start in range(0, samples, _BLOCK):
        yield np.zeros((channels, min(_BLOCK, samples - start)), dtype=np.float32)
