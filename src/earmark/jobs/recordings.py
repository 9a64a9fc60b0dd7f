"""Making a recording of a file, and checking later that it is still that file."""

import hashlib
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from earmark.audio import refusals
from earmark.domain.errors import Unavailable, Unusable
from earmark.domain.ids import new_id
from earmark.domain.jobs import Recording
from earmark.domain.options import FileLimits
from earmark.storage import FolderStorage, Upload
from earmark.storage.links import link_to, linked_path

_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Recordings:
    storage: FolderStorage
    limits: FileLimits

    def link(self, tenant: str, path: Path) -> Recording:
        """Describe a file where it lies."""
        with _reading(), _open(path) as file:
            seconds = self._probe(file)  # First, so that a refusal does not wait for the hash.
            sha256 = _hash(file)
            return Recording(
                new_id("rec"), tenant, sha256, file.tell(), seconds, link=link_to(path)
            )

    def copy(self, tenant: str, path: Path) -> Recording:
        """Put a file in storage, where workers on other machines can reach it."""
        linked = self.link(tenant, path)
        key = self.storage.key_for(tenant, linked.sha256)
        if self.storage.path(key).is_file():
            return replace(linked, storage_key=key, link=None)
        with self.storage.receive() as upload, _reading(), _open(path) as file:
            for chunk in _chunks(file):
                upload.write(chunk)
            recording = self.describe(tenant, upload)
            self.storage.keep(tenant, upload)
            return recording

    def describe(self, tenant: str, upload: Upload) -> Recording:
        """What the upload will be once storage keeps it."""
        with upload.path.open("rb") as file:
            seconds = self._probe(file)
        key = self.storage.key_for(tenant, upload.sha256)
        return Recording(new_id("rec"), tenant, upload.sha256, upload.size, seconds, key)

    def check(self, recording: Recording) -> None:
        """Whether it is still there and within the limits, without reading it.

        Its type was probed when it came, and the hash that a worker checks vouches for that.
        """
        with _reading():
            if self._locate(recording).stat().st_size != recording.bytes:
                raise _changed()
        refusals.check_size(recording.bytes, self.limits)
        if recording.estimated_seconds > self.limits.max_seconds:
            raise refusals.too_long(self.limits)

    @contextmanager
    def verified(
        self, recording: Recording, pulse: Callable[[], None] = lambda: None
    ) -> Iterator[Path]:
        """The path of the recording's bytes. Raises if they change before the block ends.

        `pulse` is called often while a large file is read.
        """
        path = self._locate(recording)
        with _reading(), _open(path) as file:
            before = os.fstat(file.fileno())
            if before.st_size != recording.bytes or _hash(file, pulse) != recording.sha256:
                raise _changed()
            self._probe(file)
        yield path
        with _reading():
            after = path.stat()
        if (after.st_size, after.st_mtime_ns) == (before.st_size, before.st_mtime_ns):
            return
        if recording.storage_key is None:
            raise _changed()
        # Of two uploads of one content that race, the slower replaces the file with its twin.
        with _reading(), _open(path) as file:
            if _hash(file, pulse) != recording.sha256:
                raise _changed()

    def _locate(self, recording: Recording) -> Path:
        if recording.storage_key is None:
            return linked_path(recording.link or "")
        if not self.storage.is_reachable():
            raise Unavailable("The folder of recordings cannot be reached.")
        return self.storage.path(recording.storage_key)

    def _probe(self, file: BinaryIO) -> float:
        return probe_seconds(file, self.limits)


def probe_seconds(file: BinaryIO, limits: FileLimits) -> float:
    from earmark.audio.probe import probe  # FFmpeg's libraries are slow to load.

    file.seek(0)
    # Ctrl-C is raised in the main thread, and PyAV drops it if FFmpeg is just then reading.
    with ThreadPoolExecutor(1) as aside:
        return aside.submit(probe, file, limits).result().seconds


def _open(path: Path) -> BinaryIO:
    if path.exists() and not path.is_file():  # Opening a pipe would wait for ever.
        raise Unusable("It is not a regular file.", code="unreadable_file")
    return path.open("rb")


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, _CHUNK_BYTES), b"")


def _hash(file: BinaryIO, pulse: Callable[[], None] = lambda: None) -> str:
    digest = hashlib.sha256()
    for chunk in _chunks(file):
        digest.update(chunk)
        pulse()
    return digest.hexdigest()


def _changed() -> Unusable:
    return Unusable("The file has changed since it was submitted.", code="recording_changed")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError) as error:
        raise Unusable("The file is no longer there.", code="recording_missing") from error
    except PermissionError as error:
        raise Unusable("There is no permission to read it.", code="unreadable_file") from error
