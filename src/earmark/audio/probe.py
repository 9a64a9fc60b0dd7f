"""Accept or refuse a file by its header and its first packets, with a bounded amount of work."""

import os
import time
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from typing import BinaryIO, cast

from earmark.audio import length, refusals
from earmark.audio.packets import Packets
from earmark.audio.source import Source
from earmark.domain.errors import Unusable
from earmark.domain.options import AudioInfo, FileLimits

_OPENING_PACKETS = 128
_BUDGET_BYTES = 32 * 2**20
# Bytes alone are not enough: FFmpeg's time grows with the square of the number of tags or cues.
_BUDGET_CPU_SECONDS = 1.0
# Higher than nearly any recording's rate, so that no quota refuses a file because of a guess.
_GUESSED_BYTES_PER_SECOND = 1_000_000


class _BudgetSpent(Exception):
    pass


class _BudgetedFile:
    """The first `size` bytes of a file. Reading raises once the budget is spent."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size = file, size
        self._bytes_left = _BUDGET_BYTES
        self._deadline = time.thread_time() + _BUDGET_CPU_SECONDS

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(self._size + offset if whence == os.SEEK_END else offset)

    def read(self, count: int) -> bytes:
        self._bytes_left -= count
        if self._bytes_left < 0 or time.thread_time() > self._deadline:
            raise _BudgetSpent
        return self._file.read(count)


def probe(file: BinaryIO, limits: FileLimits) -> AudioInfo:
    """Describe a seekable file, or raise `Unusable` with the reason that it is refused.

    A file that cannot be judged within the budget is accepted, with a length that is estimated
    from its first part or guessed from its size. Its job finds out the rest.
    """
    size = file.seek(0, os.SEEK_END)
    with suppress(_BudgetSpent):
        return _describe(_BudgetedFile(file, size), limits)
    part = min(size, _BUDGET_BYTES // 8)
    try:
        found = _describe(_BudgetedFile(file, part), limits)
    except (_BudgetSpent, Unusable):
        found = AudioInfo("unknown", "unknown", 0, 0, part / _GUESSED_BYTES_PER_SECOND)
    return replace(found, seconds=min(found.seconds * size / part, limits.max_seconds))


def _describe(file: _BudgetedFile, limits: FileLimits) -> AudioInfo:
    with closing(Source(cast(BinaryIO, file), limits)) as source:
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
