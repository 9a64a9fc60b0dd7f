"""Stream a recording as 16 kHz samples on the player's timeline."""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import BinaryIO, Self

import numpy as np

from earmark.audio import refusals
from earmark.audio.bookmarks import Bookmark
from earmark.audio.formats import legs
from earmark.audio.reader import Reader
from earmark.audio.resample import SAMPLE_RATE, Samples
from earmark.audio.source import Source, whole_file
from earmark.audio.track import TrackDecoder
from earmark.domain.options import FileLimits
from earmark.domain.raw import AudioFile, RawFormat
from earmark.domain.transcript import Notice

# Over four minutes of stereo, within which most calls are recognized as calls.
_MOST_PREVIEWED_BYTES = 2**25


class Decoder:
    """Iterate once for float32 blocks of shape (channels, n), then read `seconds` and `warnings`.

    Joined legs, and mono tracks that each hold a party, give one channel each. Headerless audio
    must be opened as an `AudioFile`.

    Given a `bookmark` of an earlier decoder, the blocks begin at `first_sample`. They lie where
    they lay before, and `seconds` and `warnings` are those of the whole recording. If the bookmark
    cannot be found again, `first_sample` is 0.
    """

    def __init__(
        self, file: BinaryIO, limits: FileLimits, bookmark: Bookmark | None = None
    ) -> None:
        marks = {}
        if bookmark:
            marks = {mark.track: replace(mark, others=()) for mark in (bookmark, *bookmark.others)}
        tracks: list[TrackDecoder] = []
        self._left_out = 0
        with ExitStack() as opened:

            def add(reader: Reader, raw_format: RawFormat | None, track: int) -> TrackDecoder:
                source = partial(Source, reader, raw_format, track)
                decoder = TrackDecoder(source, limits, marks.get(len(tracks)))
                tracks.append(opened.enter_context(closing(decoder)))
                return decoder

            whole = whole_file(file, limits)
            for leg, raw_format in (joined := legs.split(whole)):
                first = add(leg, raw_format, 0)
                self._left_out += first.tracks_left_out + first.tracks - 1
            if not joined:
                first = add(whole, file.raw_format if isinstance(file, AudioFile) else None, 0)
                self._left_out = first.tracks_left_out
                for track in range(1, first.tracks):
                    add(whole, None, track)
            self._opened = opened.pop_all()
        self._tracks, is_one = tracks, len(tracks) == 1
        self.channels: int = first.channels if is_one else len(tracks)
        self.tracks = len(tracks)
        self.channel_names = first.channel_names if is_one else ("NONE",) * len(tracks)
        self.is_repeatable = all(track.is_repeatable for track in tracks)
        self.first_sample = max(track.first_sample for track in tracks)
        self.warnings: tuple[Notice, ...] = ()
        self.has_lost_preview = False
        self._previewed: deque[Samples] = deque()
        self._output = self._decode()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def __iter__(self) -> Iterator[Samples]:
        while self._previewed:
            yield self._previewed.popleft()
        # Not `yield from`, which would end the decoding if a loop over this were left early.
        while (block := next(self._output, None)) is not None:
            yield block

    def preview(self) -> Iterator[Samples]:
        """Yield the blocks, and keep them for the iteration that follows.

        If they grow too many, they are dropped, and `has_lost_preview` says so.
        """
        size = 0
        for block in self._output:
            size += block.nbytes
            self._previewed.append(block)
            if size > _MOST_PREVIEWED_BYTES:
                self._previewed.clear()
                self.has_lost_preview = True
            yield block

    @property
    def seconds(self) -> float:
        """The length decoded so far."""
        return max(track.seconds for track in self._tracks)

    def bookmark_before(self, sample: int) -> Bookmark | None:
        """Return the last bookmark that gives this sample, and forget the earlier ones."""
        marks = [
            replace(mark, track=number)
            for number, track in enumerate(self._tracks)
            if (mark := track.bookmark_before(sample))
        ]
        return replace(marks[0], others=tuple(marks[1:])) if marks else None

    def _decode(self) -> Iterator[Samples]:
        tracks = self._tracks
        yield from tracks[0] if len(tracks) == 1 else self._side_by_side()
        if not self.seconds:
            raise refusals.unreadable("none of its audio can be decoded")
        found = {notice.code: notice for track in tracks for notice in track.warnings}
        self.warnings = tuple(found.values())
        if count := self._left_out + sum(not track.seconds for track in tracks):
            which = "One audio track was" if count == 1 else f"{count} audio tracks were"
            message = f"{which} left out, so some speech may be missing."
            self.warnings += (Notice("track_left_out", message),)

    def _side_by_side(self) -> Iterator[Samples]:
        """Yield the tracks as channels, with silence after those that end early."""
        channels = (_in_seconds(track, self.first_sample) for track in self._tracks)
        for pieces in zip_longest(*channels, fillvalue=np.zeros(0, dtype=np.float32)):
            block = np.zeros((len(pieces), max(map(len, pieces))), dtype=np.float32)
            for row, piece in zip(block, pieces, strict=True):
                row[: len(piece)] = piece
            yield block


def _in_seconds(track: TrackDecoder, first_sample: int) -> Iterator[Samples]:
    """Yield the track's mono mix from a sample on, a second at a time."""
    to_skip, rest = first_sample - track.first_sample, np.zeros(0, dtype=np.float32)
    for block in track:
        rest = np.concatenate([rest, block[:, to_skip:].mean(axis=0)])
        to_skip = max(0, to_skip - block.shape[1])
        while len(rest) >= SAMPLE_RATE:
            yield rest[:SAMPLE_RATE]
            rest = rest[SAMPLE_RATE:]
    if len(rest):
        yield rest
