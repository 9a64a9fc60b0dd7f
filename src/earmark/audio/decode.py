"""Stream a recording as 16 kHz samples on the player's timeline."""

from collections.abc import Iterator
from typing import BinaryIO, Self

import av
import numpy as np

from earmark.audio import length, refusals
from earmark.audio.frames import Frames
from earmark.audio.resample import SAMPLE_RATE, Samples, to_blocks
from earmark.audio.source import Source
from earmark.audio.timeline import Timeline
from earmark.domain.options import FileLimits
from earmark.domain.transcript import Notice

# Float recordings may rightly pass full scale, though not by more than this.
_PEAK = 4.0
# Encoders count their own padding, which decoders drop.
_PADDING_SECONDS = 0.3


class Decoder:
    """Iterate once for float32 blocks of shape (channels, n), then read `seconds` and `warnings`.

    The same bytes always give the same blocks, so a resumed job can decode again and skip.
    """

    def __init__(self, file: BinaryIO, limits: FileLimits) -> None:
        self._source = Source(file, limits)
        self._limits = limits
        self._samples = 0
        self._has_invalid_samples = False
        self._blocks = self._decode()
        layout = self._source.stream.codec_context.layout
        self.channels: int = layout.nb_channels
        self.channel_names = tuple(channel.name for channel in layout.channels)
        self.warnings: tuple[Notice, ...] = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._source.close()

    def __iter__(self) -> Iterator[Samples]:
        return self._blocks

    @property
    def seconds(self) -> float:
        """The length decoded so far."""
        return self._samples / SAMPLE_RATE

    def _decode(self) -> Iterator[Samples]:
        counted = length.counted_seconds(self._source)
        frames = Frames(self._source)
        timeline = Timeline(frames, self._source.format)
        try:
            for block in to_blocks(timeline, self.channels):
                self._samples += block.shape[1]
                if self.seconds > self._limits.max_seconds:
                    raise refusals.too_long(self._limits)
                yield self._sanitized(block)
        except av.FFmpegError as error:
            raise refusals.unreadable("its sample format or channel layout is invalid") from error
        if not self._samples:
            raise refusals.unreadable("none of its audio can be decoded")
        has_holes = timeline.has_gaps and frames.gaps_are_damage
        if frames.damaged or has_holes or timeline.broken or self._has_invalid_samples:
            message = "Part of the recording is damaged, so some speech may be missing or mistimed."
            self.warnings += (Notice("damaged", message),)
        if self._source.cut_short or self.seconds < (counted or 0) - _PADDING_SECONDS:
            message = f"The recording is cut off: it ends early, at {self.seconds:.1f} s."
            self.warnings += (Notice("truncated", message),)

    def _sanitized(self, block: Samples) -> Samples:
        if not np.abs(block).max() <= _PEAK:  # Written so that NaN fails the test too.
            invalid = ~np.isfinite(block)
            self._has_invalid_samples |= bool(invalid.any())
            block[invalid] = 0
            np.clip(block, -_PEAK, _PEAK, out=block)
        return block
