"""Decode packet by packet, so that only the damaged packets are lost."""

from collections.abc import Iterator
from contextlib import suppress

import av

from earmark.audio.packets import Packet, Packets
from earmark.audio.source import BARE_STREAMS, Source
from earmark.audio.tags import id3_size

# A frame, and its time in seconds if it has one.
Timed = tuple[av.AudioFrame, float | None]

_MAX_MP3_FRAME = 2881


class Frames:
    """The frames of a source. After iteration, `damaged` says whether any audio was lost."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._packets = Packets(source)
        self._is_bare = source.format in BARE_STREAMS
        self._tick = float(source.stream.time_base or 0)
        self._shift = -source.origin
        self._good_bytes = 0
        self._good_ticks = 0
        self._tag_end = 0
        self._failures = 0  # Since the last good packet.
        self.damaged = False

    def __iter__(self) -> Iterator[Timed]:
        for packet in self._packets:
            for frame in self._decode(packet):
                time = frame.time
                yield frame, None if time is None else time + self._shift
        with suppress(av.FFmpegError):
            yield from ((frame, None) for frame in self._source.stream.codec_context.decode(None))
        # Padding follows many a bare stream, and a last packet may be a partial one.
        ends_badly = self._packets.had_errors or (self._failures > 1 and not self._is_bare)
        self.damaged |= ends_badly and not self._source.cut_short

    @property
    def gaps_are_damage(self) -> bool:
        """Some demuxers drop bad bytes silently, and then a gap is the only sign of damage."""
        is_only_track = len(self._source.container.streams) == 1
        return self._source.format == "flac" or (is_only_track and self._packets.skipped_bytes)

    def _decode(self, packet: Packet) -> list[av.AudioFrame]:
        if self._is_bare and self._is_tag(packet):
            self._shift -= (packet.duration or 0) * self._tick
            return []
        try:
            frames = packet.decode()
        except av.FFmpegError:
            self._lose(packet)
            return []
        if self._source.format == "mp3" and packet.size > _MAX_MP3_FRAME:
            self._lose(packet)  # The decoder passes over a run of zeros in silence.
            return frames
        self.damaged |= self._failures > 0
        self._failures = 0
        self._good_bytes += packet.size
        self._good_ticks += packet.duration or 0
        return frames

    def _lose(self, packet: Packet) -> None:
        if self._is_bare and not self._good_bytes:
            return  # A stream recorded from the middle of a broadcast begins mid-frame.
        self._failures += 1
        if self._is_bare:
            # Garbage of any size counts as one frame, which would make all that follows early.
            ticks = packet.size * self._good_ticks / self._good_bytes
            self._shift += (ticks - (packet.duration or 0)) * self._tick

    def _is_tag(self, packet: Packet) -> bool:
        """Detect a tag in the middle of the stream, as concatenated files have."""
        position, data = packet.pos or 0, bytes(packet)
        if position < self._tag_end:
            return True
        trailer = 128 if data.startswith(b"TAG") else 0
        size = trailer + id3_size(data[trailer : trailer + 10])
        self._tag_end = position + size
        return size > 0
