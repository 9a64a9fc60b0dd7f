"""Read a track's packets to the end of the file, noting any errors and skipped bytes."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import av

from earmark.audio.formats import ogg
from earmark.audio.source import Source, open_container

Packet: TypeAlias = "av.Packet[av.AudioStream]"

_MAX_ERRORS_IN_A_ROW = 100
# More than a page or cluster header takes.
_MAX_FRAMING_BYTES = 400


@dataclass(slots=True)
class PacketsState:
    """Not every packet has a position: `bytes_from_there` were read since the last that had."""

    count: int = 0
    position: int = 0
    bytes_from_there: int = 0
    had_errors: bool = False
    skipped_bytes: bool = False


@dataclass(frozen=True)
class Place:
    """Where a packet lies in its file. `number` counts from 1."""

    number: int
    position: int
    bytes_from_there: int
    checksum: int
    pts: int | None

    def is_same_packet(self, other: "Place") -> bool:
        """Compare what a seek leaves known: it loses the number, and may lose the timestamp."""
        return replace(self, number=other.number, pts=other.pts) == other


class Packets:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._reader = source.reader
        self.state = PacketsState()

    def place_of(self, packet: Packet) -> Place:
        """Describe the packet that was read last."""
        state = self.state
        checksum = zlib.crc32(packet)
        return Place(state.count, state.position, state.bytes_from_there, checksum, packet.pts)

    def __iter__(self) -> Iterator[Packet]:
        yield from self._read(self._source.stream)
        self._reader.raise_failure()
        # FFmpeg follows an Ogg chain only as long as the format stays the same.
        while self._source.format == "ogg" and (
            link := ogg.next_link(self._reader, self.state.position)
        ):
            self._reader, self.state.position, self.state.had_errors = link, 0, False
            try:
                with open_container(link, "ogg") as container:
                    for stream in container.streams.audio[:1]:
                        yield from self._read(stream)
            except av.FFmpegError:
                self.state.had_errors = True
            link.raise_failure()

    def _read(self, stream: av.AudioStream) -> Iterator[Packet]:
        container = stream.container
        assert isinstance(container, av.container.InputContainer)
        errors_in_a_row = 0
        while errors_in_a_row < _MAX_ERRORS_IN_A_ROW:
            try:
                for packet in container.demux(stream):
                    if packet.size:
                        errors_in_a_row = 0
                        self._account_for(packet)
                        yield packet
                    elif packet.dts is None:
                        break  # PyAV's mark for the end.
                return
            except av.FFmpegError:
                self.state.had_errors = True
                errors_in_a_row += 1
                if self._source.format == "ogg" and ogg.next_link(
                    self._reader, self.state.position
                ):
                    return

    def _account_for(self, packet: Packet) -> None:
        state, position = self.state, packet.pos
        if position and position > state.position:
            unread = position - state.position - state.bytes_from_there
            state.skipped_bytes |= state.position > 0 and unread > _MAX_FRAMING_BYTES
            state.position, state.bytes_from_there = position, 0
        state.bytes_from_there += packet.size
        state.count += 1
