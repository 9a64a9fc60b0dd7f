"""Fetching an object to this machine, for as long as a job needs it."""

import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from earmark.domain.disks import writing_to
from earmark.storage.protocol import Chunks
from earmark.storage.spool import PLACE, Upload, spooling

_PULSE_SECONDS = 0.1


@contextmanager
def fetched(chunks: Chunks, folder: Path, pulse: Callable[[], None]) -> Iterator[Path]:
    done: Future[None] = Future()
    cancelled = threading.Event()

    def fetch(copy: Upload) -> None:
        try:
            with closing(chunks), closing(copy):
                for chunk in chunks:
                    if cancelled.is_set():
                        break
                    copy.write(chunk)
            done.set_result(None)
        except Exception as error:
            done.set_exception(error)

    with _scratch_file(folder) as path:
        with writing_to(PLACE):
            copy = Upload(path, path.open("wb"))
        # In a thread, because a stalled server can hold one request for longer than a lease, and
        # a lease that expires counts against the job.
        threading.Thread(target=fetch, args=(copy,), daemon=True).start()
        try:
            while not wait([done], _PULSE_SECONDS).done:
                pulse()
        finally:
            cancelled.set()
        done.result()
        yield path


@contextmanager
def _scratch_file(folder: Path) -> Iterator[Path]:
    """Make a temporary file. On Linux it is unlinked, so even a killed process leaves none."""
    with ExitStack() as held:
        if sys.platform == "linux":
            with writing_to(PLACE):
                file = held.enter_context(tempfile.TemporaryFile(dir=folder))
            yield Path("/proc/self").resolve() / "fd" / str(file.fileno())
        else:
            yield held.enter_context(spooling(folder)).path
