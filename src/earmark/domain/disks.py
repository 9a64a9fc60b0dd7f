"""Explaining a failed write to disk, comparing paths as file systems do, and locking files."""

import errno
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath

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
        raise Unavailable(f"Cannot write to {place}: {error.strerror}.") from error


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
