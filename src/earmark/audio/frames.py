"""Decode packet by packet, so that only the damaged packets are lost."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import av

from earmark.audio.formats import amr
from earmark.audio.formats.tags import id3_size
from earmark.audio.packets import Packet, Packets
from earmark.audio.source import BARE_STREAMS, Source

# A frame, and its time in seconds if it has one.
Timed = tuple[av.AudioFrame, float | None]

_MAX_MP3_FRAME = 2881


@dataclass(slots=True)
class FramesState:
    """After iteration, `damaged` says whether any audio was lost."""

    shift: float
    good_bytes: int = 0
    good_ticks: int = 0
    tag_end: int = 0
    failures: int = 0  # Since the last good packet.
    damaged: bool = False


class Frames:
    def __init__(self, source: Source, packets: Packets) -> None:
        self._source = source
        self._packets = packets
        self._is_bare = source.format in BARE_STREAMS
        self._is_amr = amr.is_amr(source.stream)
        self._tick = float(source.stream.time_base or 0)
        self.state = FramesState(shift=-source.origin)

    def decode(
        self, unread: Iterable[Packet], after_packet: Callable[[Packet, Timed], None]
    ) -> Iterator[Timed]:
        """Yield each frame. `after_packet` gets each packet that had any, with its last frame."""
        for packet in unread:
            timed = None
            for frame in self._decode(packet):
                time = frame.time
                yield (timed := (frame, None if time is None else time + self.state.shift))
            if timed:
                after_packet(packet, timed)
        with suppress(av.FFmpegError):
            yield from ((frame, None) for frame in self._source.stream.codec_context.decode(None))
        # Padding follows many a bare stream, and a last packet may be a partial one.
        ends_badly = self._packets.state.had_errors or (
            self.state.failures > 1 and not self._is_bare
        )
        self.state.damaged |= ends_badly and not self._source.cut_short

    @property
    def gaps_are_damage(self) -> bool:
        """Some demuxers drop bad bytes silently, and then a gap is the only sign of damage."""
        is_only_track = len(self._source.container.streams) == 1
        return self._source.format == "flac" or (
            is_only_track and self._packets.state.skipped_bytes
        )

    def _decode(self, packet: Packet) -> list[av.AudioFrame]:
        if self._is_bare and self._is_tag(packet):
            self.state.shift -= (packet.duration or 0) * self._tick
            return []
        try:
            frames = amr.decode(packet) if self._is_amr else packet.decode()
        except av.FFmpegError:
            self._lose(packet)
            return []
        if self._source.format == "mp3" and packet.size > _MAX_MP3_FRAME:
            self._lose(packet)  # The decoder passes over a run of zeros in silence.
            return frames
        self.state.damaged |= self.state.failures > 0
        self.state.failures = 0
        self.state.good_bytes += packet.size
        self.state.good_ticks += packet.duration or 0
        return frames

    def _lose(self, packet: Packet) -> None:
        if self._is_bare and not self.state.good_bytes:
            return  # A stream recorded from the middle of a broadcast begins mid-frame.
        self.state.failures += 1
        if self._is_bare:
            # Garbage of any size counts as one frame, which would make all that follows early.
            ticks = packet.size * self.state.good_ticks / self.state.good_bytes
            self.state.shift += (ticks - (packet.duration or 0)) * self._tick

    def _is_tag(self, packet: Packet) -> bool:
        """Detect a tag in the middle of the stream, as concatenated files have."""
        position, data = packet.pos or 0, bytes(packet)
        if position < self.state.tag_end:
            return True
        trailer = 128 if data.startswith(b"TAG") else 0
        size = trailer + id3_size(data[trailer : trailer + 10])
        self.state.tag_end = position + size
        return size > 0
