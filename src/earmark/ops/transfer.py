"""Copying recordings from one storage to another, checked against their hashes."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from earmark.domain.errors import Unusable
from earmark.domain.jobs import Recording
from earmark.jobs.recordings import explaining_errors, open_regular
from earmark.storage import Storage, moved_key
from earmark.storage.protocol import CHUNK_BYTES, Chunks

OnMissing = Callable[[Path | str, str], None]
"""Called with the place of a recording that cannot be copied, and the reason."""


def key_for(recording: Recording) -> str:
    """Return the recording's key in another storage. It is the same on every run."""
    return recording.storage_key or moved_key(recording.tenant, recording.sha256)


def read_file(path: Path) -> Chunks:
    with open_regular(path) as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def copy_object(chunks: Chunks, storage: Storage, key: str, sha256: str | None) -> None:
    with storage.receive() as upload:
        with _reading(), closing(chunks):
            for chunk in chunks:
                upload.write(chunk)
        _require_same(upload.sha256, sha256)
        storage.keep(key, upload)


def check_file(path: Path, sha256: str) -> None:
    with _reading(), open_regular(path) as file:
        _require_same(hashlib.file_digest(file, "sha256").hexdigest(), sha256)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        with explaining_errors():
            yield
    except OSError as error:  # One bad sector must not stop the other files.
        raise Unusable(f"It cannot be read: {error.strerror}.", code="unreadable_file") from error


def _require_same(found: str, expected: str | None) -> None:
    if expected not in (None, found):
        raise Unusable("The file has changed since it was submitted.", code="recording_changed")
