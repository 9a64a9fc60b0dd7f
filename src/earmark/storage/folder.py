"""Recordings in a folder, which may be shared between machines."""

import filecmp
import hashlib
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from earmark.domain.disks import writing_to
from earmark.domain.errors import Unavailable

_PLACE = "the recordings"
_ABANDONED_AFTER_SECONDS = 24 * 3600


class Upload:
    """Bytes on their way in, hashed and counted as they are written."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self._file = path, file
        self.size = 0
        self._digest = hashlib.sha256()

    def write(self, chunk: bytes) -> None:
        with writing_to(_PLACE):
            self._file.write(chunk)
            self._file.flush()
        self._digest.update(chunk)
        self.size += len(chunk)

    def close(self) -> None:
        """All is written. A batch holds more uploads than a process may have files open."""
        with suppress(OSError):  # Closing repeats a write that has failed and been reported.
            self._file.close()

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()


class FolderStorage:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._incoming = root / ".incoming"
        self._was_reachable = False

    def key_for(self, tenant: str, sha256: str) -> str:
        # The digest keeps "Acme" and "acme" apart on a file system that ignores case.
        owner = hashlib.sha256(tenant.encode()).hexdigest()[:12]
        return f"{tenant}-{owner}/{sha256[:2]}/{sha256}"

    def path(self, key: str) -> Path:
        return self.root / key

    def is_reachable(self) -> bool:
        """False when a shared folder is not mounted, which says nothing about any one file."""
        reachable = self._incoming.is_dir()
        self._was_reachable |= reachable
        return reachable

    @contextmanager
    def receive(self) -> Iterator[Upload]:
        """Nothing is left of an upload that is not passed to `keep` within the block."""
        path = self._incoming / secrets.token_hex(16)
        with writing_to(_PLACE):
            self._prepare()
            upload = Upload(path, path.open("xb"))
        try:
            yield upload
        finally:
            upload.close()
            path.unlink(missing_ok=True)

    def _prepare(self) -> None:
        if self._was_reachable:
            # Made again in a bare mount point, the folder would take uploads that the mount then
            # hides, and workers would fail every job for its missing file.
            if not self.is_reachable():
                raise Unavailable("The folder of recordings cannot be reached.")
        else:
            self._incoming.mkdir(parents=True, exist_ok=True)
            self._was_reachable = True

    def keep(self, tenant: str, upload: Upload) -> str:
        """Make the upload durable, as it must be before the database points to it."""
        key = self.key_for(tenant, upload.sha256)
        target = self.path(key)
        upload.close()
        with writing_to(_PLACE):
            with upload.path.open("r+b") as file:
                os.fsync(file.fileno())
            target.parent.mkdir(parents=True, exist_ok=True)
            # A worker may be reading the twin that is there, and would have to hash a new one.
            if not (target.is_file() and filecmp.cmp(upload.path, target, shallow=False)):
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
