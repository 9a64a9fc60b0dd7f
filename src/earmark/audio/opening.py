"""Guess from a file's opening whether it is mono, with no more work than a probe may take."""

from contextlib import closing, suppress
from typing import BinaryIO, cast

import av
import numpy as np

from earmark.audio.formats import legs
from earmark.audio.packets import Packets
from earmark.audio.probe import BudgetedFile, BudgetSpent
from earmark.audio.source import Source, whole_file
from earmark.domain.errors import Unusable
from earmark.domain.options import FileLimits
from earmark.domain.raw import RawFormat

_OPENING_SECONDS = 120
_MAX_SAMPLES = 2**24  # Over all channels. A few bytes can decode to hours of silence.
_NEGLIGIBLE_POWER = 1e-4


def seems_mono(file: BinaryIO, limits: FileLimits, raw_format: RawFormat | None = None) -> bool:
    """Tell whether a file has one channel, or opens with one signal that its channels share.

    Only `channels.choose_tracks` knows for sure, since it may read the whole file.
    """
    whole = whole_file(file, limits)
    if joined := legs.split(whole):
        return len(joined) == 1
    budgeted = whole_file(cast(BinaryIO, BudgetedFile(whole, whole.size)), limits)
    with suppress(BudgetSpent, Unusable), closing(Source(budgeted, raw_format)) as source:
        channels = source.stream.codec_context.channels
        return source.tracks == 1 and (channels == 1 or _share_one_signal(source, channels))
    return False


def _share_one_signal(source: Source, channels: int) -> bool:
    products = np.zeros((channels, channels))
    left = min(_OPENING_SECONDS * source.stream.codec_context.sample_rate, _MAX_SAMPLES // channels)
    with suppress(BudgetSpent, av.FFmpegError):
        for frame in (frame for packet in Packets(source) for frame in packet.decode()):
            if left <= 0 or frame.layout.nb_channels != channels:
                break
            samples = frame.to_ndarray().astype(np.float64)
            samples = samples if frame.format.is_planar else samples.reshape(-1, channels).T
            samples -= samples.mean(axis=1, keepdims=True)
            products += np.einsum("in,jn->ij", samples, samples)
            left -= frame.samples
    *_, second, first = np.linalg.eigvalsh(np.nan_to_num(products, posinf=0, neginf=0))
    # With a silent channel, the other party may only be late.
    is_shared = products.diagonal().min() > first * _NEGLIGIBLE_POWER
    return bool(is_shared and second < first * _NEGLIGIBLE_POWER)
