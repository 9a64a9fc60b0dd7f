"""Writing durably, explaining a failed write, comparing paths, and locking files."""

import errno
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from earmark.domain.errors import DiskFull, LockTimeout, Unavailable

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def writing_to(place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            message = f"The disk that holds {place} is full. Free some space and run again."
            raise DiskFull(message) from error
        reason = error.strerror
        if error.errno == errno.EEXIST:  # Only making a folder fails in this way.
            reason = "it is a file, or holds one where a folder belongs"
        raise Unavailable(f"Cannot write to {place}: {reason}.") from error


def write_durably(path: Path, text: str) -> None:
    """Write a file that only its owner can read. A crash leaves all of it or nothing."""
    part = path.with_name(f"{path.name}.part")
    part.touch(mode=0o600)
    with part.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    part.replace(path)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def folded_path(path: str | PurePath) -> str:
    """Fold case and accents' encodings, which some file systems do not tell apart."""
    return unicodedata.normalize("NFD", str(path)).casefold()


@contextmanager
def file_lock(path: str | PurePath, seconds: float) -> Iterator[None]:
    """Hold a lock among processes, waiting for it no longer than `seconds`."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(str(path)).acquire(timeout=seconds)
    except Timeout as error:
        raise LockTimeout(f"{path} is locked by another process, which may be paused.") from error
    with held:
        yield
