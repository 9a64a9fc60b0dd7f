"""Disk space that is set aside beside an SQLite database, so that erasure works on a full disk.

Deleting rows needs space, because every changed page is first written to the write-ahead log.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import ParamSpec, TypeVar

from earmark.db.database import Database
from earmark.domain.errors import DiskFull

P = ParamSpec("P")
T = TypeVar("T")

_MIB = 1 << 20
_MOST_BYTES = 64 * _MIB
# A little at first, since a running service may take for an upload whatever is released.
_RELEASES = [_MOST_BYTES >> halvings for halvings in range(8, -1, -1)]


class Reserve:
    """With PostgreSQL there is no reserve, and `run` only calls its function."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._path = Path(f"{database.file}.reserve") if database.file else None

    def run(self, action: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `action`. While it finds the disk full, release more space and call it again."""
        if self._path:
            for amount in _RELEASES:
                with suppress(DiskFull):
                    return action(*args, **kwargs)
                with suppress(OSError):
                    os.truncate(self._path, max(0, _size(self._path) - amount))
                with suppress(DiskFull):  # Earlier transactions' space in the log is reused.
                    self._database.scrub()
        return action(*args, **kwargs)

    def top_up(self) -> None:
        """Grow the reserve as far as the disk allows, to the size of the database or 64 MiB."""
        if self._path is None:
            return
        stored = sum(_size(Path(f"{self._database.file}{end}")) for end in ("", "-wal"))
        wanted = min(_MOST_BYTES, (stored // _MIB + 2) * _MIB)
        with suppress(OSError), self._path.open("ab", buffering=0) as file:
            while (lacking := wanted - os.fstat(file.fileno()).st_size) > 0:
                file.write(os.urandom(min(lacking, _MIB)))  # Zeros could be compressed away.


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
