"""Read a track's packets to the end of the file, noting any errors and skipped bytes."""

from collections.abc import Iterator
from typing import TypeAlias

import av

from earmark.audio import ogg
from earmark.audio.source import Source, open_container

Packet: TypeAlias = "av.Packet[av.AudioStream]"

_MAX_ERRORS_IN_A_ROW = 100
# More than a page or cluster header takes.
_MAX_FRAMING_BYTES = 400


class Packets:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._reader = source.reader
        self._position = 0
        self._bytes_from_there = 0
        self.had_errors = False
        self.skipped_bytes = False

    def __iter__(self) -> Iterator[Packet]:
        yield from self._read(self._source.stream)
        self._reader.raise_failure()
        # FFmpeg follows an Ogg chain only as long as the format stays the same.
        while self._source.format == "ogg" and (
            link := ogg.next_link(self._reader, self._position)
        ):
            self._reader, self._position, self.had_errors = link, 0, False
            try:
                with open_container(link, "ogg") as container:
                    for stream in container.streams.audio[:1]:
                        yield from self._read(stream)
            except av.FFmpegError:
                self.had_errors = True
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
                self.had_errors = True
                errors_in_a_row += 1
                if self._source.format == "ogg" and ogg.next_link(self._reader, self._position):
                    return

    def _account_for(self, packet: Packet) -> None:
        position = packet.pos
        if position and position > self._position:
            unread = position - self._position - self._bytes_from_there
            self.skipped_bytes |= self._position > 0 and unread > _MAX_FRAMING_BYTES
            self._position, self._bytes_from_there = position, 0
        self._bytes_from_there += packet.size
