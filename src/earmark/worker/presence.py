"""Telling that a process on this machine is dead, without waiting for its leases to expire.

Each process holds an OS lock on a file named after it. The kernel frees the lock however the
process ends, and unlike a process id it cannot come to mean someone else.
"""

import re
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from earmark.domain.disks import file_lock, writing_to
from earmark.domain.errors import LockTimeout

_PLACE = "earmark's home"
_LOCK_SECONDS = 3.0


class Presence:
    def __init__(self, folder: Path, role: str) -> None:
        host = re.sub(r"[^\w-]", "_", socket.gethostname().partition(".")[0])
        self.name = f"{role}.{host}.{secrets.token_hex(4)}"
        self._folder = folder
        self._own = FileLock(folder / f"{self.name}.alive", thread_local=False)

    def arrive(self) -> None:
        with writing_to(_PLACE):
            self._folder.mkdir(parents=True, exist_ok=True)
            with self._folder_lock(or_without=True):
                self._own.acquire()

    def leave(self, *, holding_jobs: bool) -> None:
        """Release the lock. With `holding_jobs` the file stays, so that others requeue the jobs."""
        with self._folder_lock(or_without=True):
            self._own.release()
            path = Path(self._own.lock_file)
            path.touch() if holding_jobs else path.unlink(missing_ok=True)

    def release_dead(self, release: Callable[[str], object]) -> None:
        """Call `release` with the name of each dead process, and then forget that process."""
        dead: list[Path] = []
        with suppress(LockTimeout):  # Leases still expire while a paused process has the lock.
            dead += filter(self._is_dead, self._others())
        for path in dead:
            release(path.stem)
            path.unlink(missing_ok=True)

    def _others(self) -> list[Path]:
        return [path for path in self._folder.glob("*.alive") if path.stem != self.name]

    def _is_dead(self, path: Path) -> bool:
        with self._folder_lock():
            try:
                with FileLock(path, blocking=False):
                    pass
            except Timeout:
                return False
            path.touch()  # Releasing may have removed it, and its jobs are not yet taken back.
            return True

    @contextmanager
    def _folder_lock(self, *, or_without: bool = False) -> Iterator[None]:
        """Lock out the search for dead processes, to which one that is arriving would look dead."""
        with ExitStack() as held:
            try:
                held.enter_context(file_lock(self._folder / "door.lock", _LOCK_SECONDS))
            except LockTimeout:  # Its holder is paused, and keeps every other search out too.
                if not or_without:
                    raise
            yield
