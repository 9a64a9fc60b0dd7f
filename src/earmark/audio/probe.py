"""Accept or refuse a file by its header and its first packets, with a bounded amount of work."""

import os
import time
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from typing import BinaryIO, cast

from earmark.audio import length, refusals
from earmark.audio.formats import legs
from earmark.audio.packets import Packets
from earmark.audio.reader import Reader
from earmark.audio.source import Source, whole_file
from earmark.domain.errors import Unusable
from earmark.domain.options import AudioInfo, FileLimits
from earmark.domain.raw import RawFormat

_OPENING_PACKETS = 128
_BUDGET_BYTES = 32 * 2**20
# Bytes alone are not enough: FFmpeg's time grows with the square of the number of tags or cues.
_BUDGET_CPU_SECONDS = 1.0
# Higher than nearly any recording's rate, so that no quota refuses a file because of a guess.
_GUESSED_BYTES_PER_SECOND = 1_000_000


class BudgetSpent(Exception):
    pass


class BudgetedFile:
    """The first `size` bytes of a file. Reading raises once the budget is spent."""

    def __init__(self, file: Reader, size: int) -> None:
        self._file, self._size, self._position = file, size, 0
        self._bytes_left = _BUDGET_BYTES
        self._deadline = time.thread_time() + _BUDGET_CPU_SECONDS

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = self._size + offset if whence == os.SEEK_END else offset
        return self._position

    def read(self, count: int) -> bytes:
        self._bytes_left -= count
        if self._bytes_left < 0 or time.thread_time() > self._deadline:
            raise BudgetSpent
        data = self._file.at(self._position, count)
        self._position += len(data)
        return data


def probe(file: BinaryIO, limits: FileLimits, raw_format: RawFormat | None = None) -> AudioInfo:
    """Describe a seekable file, or raise `Unusable` with the reason that it is refused.

    A file that cannot be judged within the budget is accepted, with a length that is estimated
    from its first part or guessed from its size. Its job finds out the rest.
    """
    whole = whole_file(file, limits)
    if not (joined := legs.split(whole)):
        return _probe(whole, limits, raw_format)
    longest = max((_probe(leg, limits, raw) for leg, raw in joined), key=lambda leg: leg.seconds)
    return replace(longest, container="legs", channels=len(joined), tracks=len(joined))


def _probe(file: Reader, limits: FileLimits, raw_format: RawFormat | None) -> AudioInfo:
    size = file.size
    with suppress(BudgetSpent):
        return _describe(BudgetedFile(file, size), limits, raw_format)
    part = min(size, _BUDGET_BYTES // 8)
    try:
        found = _describe(BudgetedFile(file, part), limits, raw_format)
    except (BudgetSpent, Unusable):
        found = AudioInfo("unknown", "unknown", 0, 0, part / _GUESSED_BYTES_PER_SECOND)
    return replace(found, seconds=min(found.seconds * size / part, limits.max_seconds))


def _describe(file: BudgetedFile, limits: FileLimits, raw_format: RawFormat | None) -> AudioInfo:
    with closing(Source(whole_file(cast(BinaryIO, file), limits), raw_format)) as source:
        opening = list(islice(Packets(source), _OPENING_PACKETS))
        if not opening and source.raw_format:
            raise refusals.unreadable("it is shorter than one frame of its codec")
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
            channels=codec.channels * source.tracks,
            tracks=source.tracks,
            sample_rate=codec.sample_rate,
            seconds=min(seconds or length.estimated_seconds(source, opening), limits.max_seconds),
        )
