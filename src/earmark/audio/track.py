"""Stream one track as 16 kHz samples on the player's timeline."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from itertools import chain

import av
import numpy as np

from earmark.audio import length, refusals, seeking
from earmark.audio.bookmarks import Bookmark, fingerprint, is_repeatable
from earmark.audio.frames import Frames, Timed
from earmark.audio.packets import Packet, Packets, Place
from earmark.audio.resample import SAMPLE_RATE, Blocks, Samples
from earmark.audio.source import Source
from earmark.audio.timeline import Timeline
from earmark.domain.options import FileLimits
from earmark.domain.transcript import Notice

# Float recordings may rightly pass full scale, though not by more than this.
_PEAK = 4.0
# Encoders count their own padding, which decoders drop.
_PADDING_SECONDS = 0.3
# The audio between bookmarks, which is also how long a codec warms up before one.
_BOOKMARK_SECONDS = 10


class TrackDecoder:
    """Does for one track what `Decoder` does for a recording. It may open its source again."""

    def __init__(
        self, open_source: Callable[[], Source], limits: FileLimits, bookmark: Bookmark | None
    ) -> None:
        self._open_source, self._limits = open_source, limits
        self._bookmarks: deque[Bookmark] = deque()
        self._warm_up: Place | None = None
        self._next_bookmark_second = 0
        self._has_invalid_samples = False
        self.first_sample = 0
        self.warnings: tuple[Notice, ...] = ()
        self._open()
        self.tracks, self.tracks_left_out = self._source.tracks, self._source.tracks_left_out
        layout = self._source.stream.codec_context.layout
        self.channels: int = layout.nb_channels
        self.channel_names = tuple(channel.name for channel in layout.channels)
        self.is_repeatable = is_repeatable(self._source.stream)
        self._counted_seconds = length.counted_seconds(self._source)
        self._blocks = Blocks(self.channels)
        self._timeline = Timeline(self._source.format)
        resumed = self._resume(bookmark) if bookmark else None
        self._output = self._decode(resumed or self._timeline.place(self._decoded(self._packets)))

    def close(self) -> None:
        self._source.close()

    def __iter__(self) -> Iterator[Samples]:
        return self._output

    @property
    def seconds(self) -> float:
        """The length decoded so far."""
        return self._blocks.samples / SAMPLE_RATE

    def bookmark_before(self, sample: int) -> Bookmark | None:
        """Return the last bookmark that gives this sample, and forget the earlier ones."""
        bookmarks = self._bookmarks
        while len(bookmarks) > 1 and bookmarks[1].first_sample <= sample:
            bookmarks.popleft()
        if not bookmarks or bookmarks[0].first_sample > sample:
            return None
        # As of now, since the samples between the packet and `first_sample` are not seen again.
        return replace(bookmarks[0], has_invalid_samples=self._has_invalid_samples)

    def _open(self) -> None:
        self._source = self._open_source()
        self._packets = Packets(self._source)
        self._frames = Frames(self._source, self._packets)

    def _decoded(self, packets: Iterable[Packet]) -> Iterator[Timed]:
        return self._frames.decode(packets, self._add_bookmark)

    def _add_bookmark(self, packet: Packet, last: Timed) -> None:
        if self._blocks.whole_seconds < self._next_bookmark_second:
            return
        (frame, time), stream = last, self._source.stream
        pool = self._blocks.pool_before(frame)
        # An Ogg chain whose format changes goes on in another container, which is not sought.
        if pool is None or packet.stream is not stream:
            return
        place = self._packets.place_of(packet)
        if self._warm_up:
            self._bookmarks.append(
                Bookmark(
                    self._warm_up,
                    place,
                    time,
                    fingerprint(frame, stream),
                    copy(self._packets.state),
                    copy(self._frames.state),
                    copy(self._timeline.state),
                    pool,
                )
            )
        self._warm_up = place
        self._next_bookmark_second = self._blocks.whole_seconds + _BOOKMARK_SECONDS

    def _resume(self, bookmark: Bookmark) -> Iterator[av.AudioFrame | float] | None:
        for go_to in (seeking.by_seeking, seeking.by_skipping):
            arrival = go_to(self._source, self._packets, bookmark.warm_up, bookmark.after)
            if arrival and fingerprint(arrival[0], self._source.stream) == bookmark.fingerprint:
                break
            self._source.close()
            self._open()
        else:
            return None
        frame, unread = arrival
        self._packets.state, self._frames.state = copy(bookmark.packets), copy(bookmark.frames)
        self._timeline.state = copy(bookmark.timeline)
        self._has_invalid_samples = bookmark.has_invalid_samples
        self._bookmarks.append(bookmark)
        self._warm_up, self._next_bookmark_second = bookmark.after, 1 + _BOOKMARK_SECONDS
        self.first_sample = bookmark.first_sample
        frames = chain([(frame, bookmark.time)], self._decoded(unread))
        return chain([self._blocks.resume(bookmark.pool, frame)], self._timeline.place(frames))

    def _decode(self, placed: Iterable[av.AudioFrame | float]) -> Iterator[Samples]:
        try:
            for block in self._blocks.convert(placed):
                if self.seconds > self._limits.max_seconds:
                    raise refusals.too_long(self._limits)
                if (wanted := self._blocks.samples - self.first_sample) > 0:
                    yield self._sanitized(block[:, -wanted:])
        except av.FFmpegError as error:
            raise refusals.unreadable("its sample format or channel layout is invalid") from error
        frames, timeline, counted = self._frames, self._timeline.state, self._counted_seconds
        has_holes = timeline.has_gaps and frames.gaps_are_damage
        if frames.state.damaged or has_holes or timeline.broken or self._has_invalid_samples:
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
