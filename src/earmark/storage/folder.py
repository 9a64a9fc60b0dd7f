"""Recordings in a folder, which may be shared between machines."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from earmark.domain.disks import sync_folder, writing_to
from earmark.domain.errors import Conflict, Unavailable
from earmark.storage.protocol import CHUNK_BYTES, Chunks
from earmark.storage.spool import PLACE, Upload, spooling, sweep_spool


class FolderStorage:
    def __init__(self, root: Path) -> None:
        self.root, self.location = root, str(root)
        self._incoming = root / ".incoming"
        self._was_reachable = False

    def check(self) -> None:
        if self._was_reachable or self._incoming.is_dir():
            with self.receive() as upload:
                upload.write(b"ready")
            return
        # The folder is new or not mounted. A health check must not mark it as the real one.
        with writing_to(PLACE):
            self.root.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.root).close()

    def receive(self) -> AbstractContextManager[Upload]:
        if not self._was_reachable:
            # Only once. Made again in a bare mount point, the folder would take uploads that the
            # mount then hides, and workers would fail every job for its missing file.
            with writing_to(PLACE):
                self._incoming.mkdir(parents=True, exist_ok=True)
        self._require_reachable()
        return spooling(self._incoming)

    def keep(self, key: str, upload: Upload) -> None:
        target = self._path(key)
        upload.close()
        with writing_to(PLACE):
            with upload.path.open("r+b") as file:
                os.fsync(file.fileno())
            target.parent.mkdir(parents=True, exist_ok=True)
            upload.path.replace(target)
            for folder in Path(key).parents:
                sync_folder(self.root / folder)

    def keys(self) -> Iterator[str]:
        files = filter(Path.is_file, self.root.rglob("*"))
        return (file.relative_to(self.root).as_posix() for file in files)

    def size(self, key: str) -> int:
        return self._path(key).stat().st_size

    def read(self, key: str, start: int = 0, stop: int | None = None) -> Chunks:
        with self._path(key).open("rb") as file:
            stop = os.fstat(file.fileno()).st_size if stop is None else stop
            file.seek(start)
            while chunk := file.read(max(0, min(CHUNK_BYTES, stop - file.tell()))):
                yield chunk

    @contextmanager
    def as_file(self, key: str, pulse: Callable[[], None]) -> Iterator[Path]:
        self.size(key)
        try:
            yield self._path(key)
        except Exception:
            self._require_reachable()  # Unmounted meanwhile, which is no fault of the file.
            raise

    def delete(self, key: str) -> None:
        with writing_to(PLACE):
            self._path(key).unlink(missing_ok=True)

    def presign(self, key: str, size: int, lifetime: timedelta) -> str:
        message = "This server's storage takes no direct uploads. Send the file to /v1/recordings."
        raise Conflict(message, code="no_direct_uploads")

    def sweep(self, before: datetime) -> None:
        sweep_spool(self._incoming)

    def _path(self, key: str) -> Path:
        self._require_reachable()
        return self.root / key

    def _require_reachable(self) -> None:
        """Raise `Unavailable` if the folder is not mounted, so no file is reported as missing."""
        if not os.access(self._incoming, os.X_OK):
            raise Unavailable("The folder of recordings cannot be reached.")
        self._was_reachable = True
