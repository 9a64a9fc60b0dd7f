"""Recordings in a folder, which may be shared between machines."""

import hashlib
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from earmark.domain.disks import writing_to

_PLACE = "the recordings"
_ABANDONED_AFTER_SECONDS = 24 * 3600


class Upload:
    """Bytes on their way in, hashed and counted as they are written."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self.file = path, file
        self.size = 0
        self._digest = hashlib.sha256()

    def write(self, chunk: bytes) -> None:
        with writing_to(_PLACE):
            self.file.write(chunk)
            self.file.flush()
        self._digest.update(chunk)
        self.size += len(chunk)

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()


class FolderStorage:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._incoming = root / ".incoming"

    def key_for(self, tenant: str, sha256: str) -> str:
        # The digest keeps "Acme" and "acme" apart on a file system that ignores case.
        owner = hashlib.sha256(tenant.encode()).hexdigest()[:12]
        return f"{tenant}-{owner}/{sha256[:2]}/{sha256}"

    def path(self, key: str) -> Path:
        return self.root / key

    def is_reachable(self) -> bool:
        """False when a shared folder is not mounted, which says nothing about any one file."""
        return self._incoming.is_dir()

    @contextmanager
    def receive(self) -> Iterator[Upload]:
        """Nothing is left of an upload that is not passed to `keep` within the block."""
        path = self._incoming / secrets.token_hex(16)
        with writing_to(_PLACE):
            self._incoming.mkdir(parents=True, exist_ok=True)
            file = path.open("x+b")
        try:
            yield Upload(path, file)
        finally:
            with suppress(OSError):  # Closing repeats a write that has failed and been reported.
                file.close()
            path.unlink(missing_ok=True)

    def keep(self, tenant: str, upload: Upload) -> str:
        """Make the upload durable, as it must be before the database points to it."""
        key = self.key_for(tenant, upload.sha256)
        target = self.path(key)
        with writing_to(_PLACE):
            os.fsync(upload.file.fileno())
            upload.file.close()
            target.parent.mkdir(parents=True, exist_ok=True)
            upload.path.replace(target)
            for folder in target.parents[:3]:
                _sync_folder(folder)
        return key

    def sweep(self) -> None:
        """Remove what killed processes left half written."""
        for path in self._incoming.glob("*"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    path.unlink()


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
