"""Accept or refuse a file by its header and its first packets."""

from contextlib import closing
from itertools import islice
from typing import BinaryIO

from earmark.audio import length, refusals
from earmark.audio.packets import Packets
from earmark.audio.source import Source
from earmark.domain.options import AudioInfo, FileLimits

_OPENING_PACKETS = 128


def probe(file: BinaryIO, limits: FileLimits) -> AudioInfo:
    """Describe a seekable file, or raise `Unusable` with the reason that it is refused."""
    with closing(Source(file, limits)) as source:
        opening = list(islice(Packets(source), _OPENING_PACKETS))
        if not opening:
            raise refusals.unreadable("it has a header but no audio")
        seconds = length.trusted_seconds(source)
        if seconds and seconds > limits.max_seconds:
            raise refusals.too_long(limits)
        if not seconds and len(opening) < _OPENING_PACKETS:
            seconds = length.played_seconds(opening)
        codec = source.stream.codec_context
        return AudioInfo(
            container=source.format,
            codec=codec.codec.canonical_name,
            channels=codec.channels,
            sample_rate=codec.sample_rate,
            seconds=min(seconds or length.estimated_seconds(source, opening), limits.max_seconds),
        )
