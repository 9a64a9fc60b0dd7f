"""Uploads are spooled to a file, since probing their type needs to seek.

A process keeps touching the files that it is using, so a file that is not touched was left by a
dead one. Unlike a lock, that can be seen from every machine on any shared file system.
"""

import hashlib
import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import BinaryIO

from earmark.domain.disks import writing_to

PLACE = "the recordings"
ABANDONED_AFTER = timedelta(minutes=5)
_TOUCH_SECONDS = 30

_in_use: set[Path] = set()


class Upload:
    """An incoming file, which is hashed and counted as it is written."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self._file = path, file
        self.size = 0
        self._digest = hashlib.sha256()

    def write(self, chunk: bytes) -> None:
        with writing_to(PLACE):
            self._file.write(chunk)
            self._file.flush()
        self._digest.update(chunk)
        self.size += len(chunk)

    def close(self) -> None:
        """Close the file early, since a batch may have more uploads than the open-file limit."""
        with suppress(OSError):  # Closing repeats a write that has failed and been reported.
            self._file.close()

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()


@contextmanager
def spooling(folder: Path) -> Iterator[Upload]:
    path = folder / secrets.token_hex(16)
    with writing_to(PLACE):
        upload = Upload(path, path.open("xb"))
    try:
        _in_use.add(path)
        _start_touching()
        yield upload
    finally:
        _in_use.discard(path)
        upload.close()
        with suppress(PermissionError):  # Windows deletes no open file. The sweeper will, later.
            path.unlink(missing_ok=True)


def sweep_spool(folder: Path) -> None:
    before = datetime.now(UTC) - ABANDONED_AFTER
    for path in folder.glob("*"):
        with suppress(OSError):  # Another process was quicker, or the file is not ours to delete.
            if path.stat().st_mtime < before.timestamp():
                path.unlink()


def touch_files_in_use() -> None:
    for path in _in_use.copy():
        with suppress(OSError):  # It has just been kept.
            os.utime(path)


@cache
def _start_touching() -> None:
    def keep_touching() -> None:
        while True:
            time.sleep(_TOUCH_SECONDS)
            touch_files_in_use()

    threading.Thread(target=keep_touching, name="spool", daemon=True).start()
