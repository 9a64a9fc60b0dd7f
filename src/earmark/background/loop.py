"""The loop that repeats background work. `schedule` says what it runs."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from earmark.worker.pool import log_trouble

ERROR_PAUSE_SECONDS = 3.0
# A download or a request to silent storage is not waited for any longer. All work can be repeated.
_STOP_SECONDS = 2.0

Stopping = Callable[[], bool]


@dataclass(frozen=True)
class Routine:
    """`run` is called about `every` so many seconds, and at once if it returned true or on `wake`.

    It is given a function that says whether the process is stopping. Without `every` it runs once.
    """

    name: str
    run: Callable[[Stopping], object]
    every: float | None
    first_after: float = 0.0
    on_error: Callable[[Exception], None] = log_trouble
    wake: threading.Event = field(default_factory=threading.Event)


@contextmanager
def running(*routines: Routine) -> Iterator[None]:
    """Run each routine in a thread of its own, so that a slow one delays no other."""
    stopping = threading.Event()
    threads = [
        threading.Thread(target=_repeat, args=(routine, stopping), name=routine.name, daemon=True)
        for routine in routines
    ]
    try:
        for thread in threads:
            thread.start()
        yield
    finally:
        stopping.set()
        for routine in routines:
            routine.wake.set()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(deadline - time.monotonic())


def _repeat(routine: Routine, stopping: threading.Event) -> None:
    stopping.wait(routine.first_after)
    while True:
        routine.wake.clear()
        if stopping.is_set():
            return
        try:
            if not routine.run(stopping.is_set):
                # Processes that started together should not all poll together.
                routine.wake.wait(routine.every and routine.every * random.uniform(0.5, 1.5))
        except Exception as error:
            routine.on_error(error)
            stopping.wait(max(routine.every or 0, ERROR_PAUSE_SECONDS))
