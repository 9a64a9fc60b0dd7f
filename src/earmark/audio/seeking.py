"""Return to a packet that an earlier run read, with the codec in the state that it had there.

FFmpeg's seeks are not exact, so each goes to an earlier packet and decodes forward. It counts only
if it arrives at a packet with the same position, content and timestamp.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import av
from av.packet import PacketSideData, packet_sidedata_type_from_literal

from earmark.audio.formats import amr, headers
from earmark.audio.packets import Packet, Packets, Place
from earmark.audio.source import Source

# FFmpeg counts the timestamps of these as it reads, and loses count when it seeks to a byte.
_COUNTED = frozenset({"aac", "aiff", "amr", "au", "gsm", "mp3", "w64", "wav"})
_SOUGHT_BY_BYTE = _COUNTED | {"flac", "mpeg", "mpegts"}
# How many packets too early a seek may land.
_SLACK_PACKETS = 5000

# The last frame of the packet that was sought, and the packets after it.
Arrival = tuple[av.AudioFrame, Iterator[Packet]]


def by_seeking(source: Source, packets: Packets, warm_up: Place, target: Place) -> Arrival | None:
    try:
        if source.format in _SOUGHT_BY_BYTE:
            source.container.seek(warm_up.position, unsupported_byte_offset=True)
        else:
            source.container.seek(warm_up.pts or 0, stream=source.stream)
    except av.FFmpegError:
        source.reader.raise_failure()
        return None
    unread = iter(packets)
    if not (found := _decode_to(packets, unread, warm_up, target)):
        return None
    packet, frame = found
    if source.format in _COUNTED and target.pts is not None:
        return frame, _restamped(source, unread, target.pts + (packet.duration or 0))
    return (frame, unread) if packet.pts == target.pts else None


def by_skipping(source: Source, packets: Packets, warm_up: Place, target: Place) -> Arrival | None:
    """Read the earlier packets without decoding them, unless they change the codec's settings."""
    unread = iter(packets)
    for packet in islice(unread, warm_up.number - 1):
        if packet.has_sidedata("new_extradata"):
            _decode(packet)
    found = _decode_to(packets, unread, warm_up, target)
    return (found[1], unread) if found else None


def _decode_to(
    packets: Packets, unread: Iterator[Packet], warm_up: Place, target: Place
) -> tuple[Packet, av.AudioFrame] | None:
    for packet in islice(unread, target.number - warm_up.number + _SLACK_PACKETS):
        frames, place = _decode(packet), packets.place_of(packet)
        if place.is_same_packet(target):
            return (packet, frames[-1]) if frames else None
        if place.position > target.position:
            break
    return None


def _decode(packet: Packet) -> list[av.AudioFrame]:
    with suppress(av.FFmpegError):
        return amr.decode(packet) if amr.is_amr(packet.stream) else packet.decode()
    return []


def _restamped(source: Source, packets: Iterator[Packet], pts: int) -> Iterator[Packet]:
    """Go on counting timestamps, and drop an MP3's final padding, which FFmpeg finds by them."""
    padding = _mp3_padding(source)
    samples_per_tick = (source.stream.time_base or 0) * source.stream.sample_rate
    for packet in packets:
        packet.pts = packet.dts = start = pts
        pts += packet.duration or 0
        if padding and pts > padding.start and start < padding.stop:
            samples = round((pts - max(start, padding.start)) * samples_per_tick)
            skip = PacketSideData(packet_sidedata_type_from_literal("skip_samples"), 10)  # type: ignore[call-arg]
            skip.update(struct.pack("<IIBB", 0, samples, 0, 0))
            skip.to_packet(packet)  # type: ignore[arg-type]
        yield packet


def _mp3_padding(source: Source) -> range:
    """Return the timestamps of the padding that the encoder declared after the sound."""
    stream = source.stream
    xing = headers.xing(source.reader) if source.format == "mp3" else None
    if not (xing and stream.start_time and stream.duration and stream.time_base):
        return range(0)
    end = xing.seconds(stream.sample_rate) / stream.time_base
    return range(stream.start_time + stream.duration, round(end))
