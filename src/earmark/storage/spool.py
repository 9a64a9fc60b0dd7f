"""Uploads are spooled to a file, since probing their type needs to seek."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from earmark.domain.disks import writing_to

PLACE = "the recordings"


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
        yield upload
    finally:
        upload.close()
        path.unlink(missing_ok=True)


def sweep_spool(folder: Path, before: datetime) -> None:
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < before.timestamp():
                path.unlink()
