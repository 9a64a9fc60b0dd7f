"""The view of a file that FFmpeg is given."""

import os
from typing import BinaryIO


class Reader:
    """A range of a file, with a position of its own.

    It has no name, so FFmpeg judges by content alone, and it keeps the file's own errors, which
    FFmpeg would take for damage or for the end of the recording. A `header` is read as if it came
    before the range.
    """

    def __init__(self, file: BinaryIO, start: int, end: int, header: bytes = b"") -> None:
        self._file, self._start, self._header = file, start - len(header), header
        self.size = end - self._start
        self._position = 0
        self._failure: BaseException | None = None
        # Offsets, and the bytes that FFmpeg reads there in place of the file's.
        self.corrections: dict[int, bytes] = {}

    def part(self, start: int, end: int) -> "Reader":
        return Reader(self._file, self._start + start, self._start + min(end, self.size))

    def behind(self, header: bytes) -> "Reader":
        return Reader(self._file, self._start, self._start + self.size, header)

    def at(self, offset: int, count: int) -> bytes:
        count = min(count, self.size - offset)
        if offset < 0 or count <= 0:
            return b""
        given = self._header[offset : offset + count]
        self._file.seek(self._start + max(offset, len(self._header)))
        return given + self._file.read(count - len(given))

    def tail(self, count: int) -> bytes:
        return self.at(max(0, self.size - count), count)

    def read(self, count: int, /) -> bytes:
        if self._failure:
            return b""
        try:
            data = self.at(self._position, count)
        except BaseException as failure:  # Even Ctrl-C cannot pass through FFmpeg's callback.
            self._failure = failure
            return b""
        for offset, corrected in self.corrections.items():
            if 0 <= (at := offset - self._position) <= len(data) - len(corrected):
                data = data[:at] + corrected + data[at + len(corrected) :]
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        target = offset + (0, self._position, self.size)[whence]
        if not 0 <= target < 2**63:
            return -1
        self._position = target
        return target

    def tell(self) -> int:
        return self._position

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure
