"""How long a recording is, without decoding it."""

from collections.abc import Sequence
from itertools import islice

import av

from earmark.audio.formats import amr, headers
from earmark.audio.formats.tags import id3_size
from earmark.audio.packets import Packet
from earmark.audio.reader import Reader
from earmark.audio.source import BARE_STREAMS, Source, open_container

_COUNTED = frozenset({"ape", "caf", "flac", "tta", "wv"})
_INDEXED = frozenset({"aiff", "asf", "au", "matroska", "mov", "ogg", "w64", "wav"})
# No codec has a lower bit rate: a length that implies one comes from a corrupt timestamp.
_MIN_BYTES_PER_SECOND = 40
_SPOTS = 12
_SPOT_BYTES = 16_384


def counted_seconds(source: Source) -> float | None:
    """Return the length that the encoder stored, in the formats that have one."""
    if source.format == "mp3" and (xing := headers.xing(source.reader)):
        return xing.seconds(source.stream.sample_rate)
    return _stated_seconds(source) if source.format in _COUNTED else None


def trusted_seconds(source: Source) -> float | None:
    """Return the length if it is reliable enough to refuse a file as too long."""
    if source.cut_short:
        return None
    if source.raw_format:
        return source.raw_format.seconds(source.reader.size)
    if source.format in _INDEXED:
        # With several tracks and no length for this one, the longest may be another.
        is_own = source.stream.duration or len(source.container.streams) == 1
        return _plausible(source, _stated_seconds(source)) if is_own else None
    return counted_seconds(source)


def estimated_seconds(source: Source, opening: Sequence[Packet]) -> float:
    """Estimate the length of a file that continues after its `opening` packets."""
    reader = source.reader
    if source.format in BARE_STREAMS and (sampled := _sampled_seconds(source)):
        return sampled
    if source.format == "amr" and amr.is_amr(source.stream):  # Its pauses take almost no bytes.
        start = opening[0].pos or 0
        pace = amr.seconds_per_byte(reader.at(start, _SPOTS * _SPOT_BYTES), source.stream)
        return pace * (reader.size - start)
    if not source.cut_short and (stated := _plausible(source, _stated_seconds(source))):
        return stated
    if source.format == "matroska" and (cluster := headers.last_cluster(reader)):
        offset, time = cluster
        if scaled := _plausible(source, (time - source.origin) * reader.size / max(offset, 1)):
            return scaled
    first, last = opening[0].pos or 0, max(packet.pos or 0 for packet in opening)
    # Other tracks take up the bytes between this one's packets.
    between = last - first if len(source.container.streams) > 1 else 0
    span = max(between, sum(packet.size for packet in opening))
    return played_seconds(opening) * (reader.size - first) / span


def played_seconds(packets: Sequence[Packet]) -> float:
    return float(sum((packet.duration or 0) * (packet.time_base or 0) for packet in packets))


def _stated_seconds(source: Source) -> float | None:
    stream, container = source.stream, source.container
    if headers.misstates_length(source.reader, source.format):
        return None
    if stream.duration and stream.time_base:
        start = stream.start_time * stream.time_base if stream.start_time else source.origin
        return float(stream.duration * stream.time_base) + max(0.0, float(start) - source.origin)
    if not container.duration:
        return None
    # Matroska states the time of its end, not its length.
    return container.duration / av.time_base - (source.origin if source.format == "matroska" else 0)


def _plausible(source: Source, seconds: float | None) -> float | None:
    return seconds if seconds and 0 < seconds < source.reader.size / _MIN_BYTES_PER_SECOND else None


def _sampled_seconds(source: Source) -> float | None:
    """Estimate the length from the bit rate at several points, since the rate may vary."""
    start = id3_size(source.reader.at(0, 10))
    size = source.reader.size - start
    offsets = (start + size * spot // _SPOTS for spot in range(_SPOTS))
    width = min(_SPOT_BYTES, max(size // _SPOTS, 4096))
    spots = (source.reader.part(offset, offset + width) for offset in offsets)
    paces = [pace for spot in spots if (pace := _seconds_per_byte(spot, source.format))]
    return size * sum(paces) / len(paces) if paces else None


def _seconds_per_byte(spot: Reader, container: str) -> float | None:
    try:
        with open_container(spot, container) as opened:
            # The first and the last frame may be cut, and PyAV adds an empty one.
            packets = list(islice(opened.demux(opened.streams.audio[0]), 256))[1:-2]
            size = sum(packet.size for packet in packets)
            return played_seconds(packets) / size if size else None
    except av.FFmpegError:
        return None
    finally:
        spot.raise_failure()
