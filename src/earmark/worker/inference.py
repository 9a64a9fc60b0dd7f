"""A worker's end of its inference process."""

import pickle
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Protocol

from earmark.domain.children import start_child
from earmark.domain.engine import Request, Step
from earmark.domain.errors import Unavailable
from earmark.domain.jobs import Failure
from earmark.worker.messages import FORGET, NEXT_STEP, EngineSpec, Failed

_PULSE_SECONDS = 0.1


class Inference(Protocol):
    """Runs requests step by step. Each step is asked for, so none is computed and thrown away."""

    threads: int

    def prepare(self, threads: int) -> None: ...
    def begin(self, request: Request) -> None: ...
    def next_step(self) -> None: ...
    def receive(self, pulse: Callable[[], None]) -> Step | Failed: ...
    def abandon(self) -> None: ...
    def close(self) -> None: ...


class InferenceProcess:
    """A long-lived child process: the model loads once, and a hung engine can be killed."""

    def __init__(self, spec: EngineSpec, stall_seconds: float, niceness: int = 0) -> None:
        self.spec, self._stall_seconds, self._niceness = spec, stall_seconds, niceness
        self._child: subprocess.Popen[bytes] | None = None
        self._replies: SimpleQueue[Step | Failed | None] = SimpleQueue()
        self._in_step = False
        self.threads = 0

    def prepare(self, threads: int) -> None:
        """Start a child with this many threads, unless an idle one is already running."""
        alive = self._child is not None and self._child.poll() is None
        if alive and threads == self.threads and not self._in_step:
            return
        self.close()
        self._child = _start_child(threads, self._niceness)
        self.threads, self._replies = threads, SimpleQueue()
        threading.Thread(
            target=_read, args=(self._child.stdout, self._replies), daemon=True
        ).start()
        self._send((self.spec, threads))

    def begin(self, request: Request) -> None:
        self._in_step = True
        self._send(request)

    def next_step(self) -> None:
        self._in_step = True
        self._send(NEXT_STEP)

    def receive(self, pulse: Callable[[], None]) -> Step | Failed:
        """Wait for the step that was asked for. `pulse` is called meanwhile, and may raise."""
        deadline = time.monotonic() + self._stall_seconds
        while True:
            try:
                reply = self._replies.get(timeout=_PULSE_SECONDS)
            except Empty:
                pulse()
                if time.monotonic() > deadline:
                    stall = f"The engine made no progress for {self._stall_seconds:g} s."
                    return self._kill(Failure("engine_stalled", "EngineStalled", stall))
            else:
                self._in_step = False
                return reply or self._kill(self._crash())

    def abandon(self) -> None:
        """Stop work on the request. In the middle of a step, that means killing the child."""
        if self._in_step:
            self.close()
        elif self._child:
            self._send(FORGET)

    def close(self) -> None:
        if self._child is None:
            return
        # It holds nothing but memory, so there is nothing for it to finish.
        self._child.kill()
        self._child.wait()
        with suppress(OSError):
            if self._child.stdin:
                self._child.stdin.close()
        self._child, self._in_step = None, False

    def _send(self, message: object) -> None:
        assert self._child is not None
        assert self._child.stdin is not None
        with suppress(OSError):  # A dead child shows when its replies end.
            self._child.stdin.write(pickle.dumps(message))
            self._child.stdin.flush()

    def _crash(self) -> Failure:
        assert self._child is not None
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(timeout=1)
        status = self._child.returncode
        hint = " It may have run out of memory." if status == -9 else ""
        message = f"The engine's process ended with status {status}.{hint}"
        return Failure("engine_crashed", "EngineCrashed", message)

    def _kill(self, failure: Failure) -> Failed:
        self.close()
        return Failed(failure, terminal=False)


def _start_child(threads: int, niceness: int) -> subprocess.Popen[bytes]:
    try:
        return start_child("earmark.worker.child", _environment(threads), niceness)
    except OSError as error:
        raise Unavailable(f"Cannot start the engine's process: {error.strerror}.") from error


def _environment(threads: int) -> dict[str, str]:
    """Return the variables that must be set before the child starts."""
    return {
        "OMP_NUM_THREADS": str(threads),
        # NumPy's share of the work is small, and its idle threads would spin beside the model's.
        "OPENBLAS_NUM_THREADS": "1",
        "TOKENIZERS_PARALLELISM": "false",
        # Every encoder layer frees and allocates large buffers. By default glibc returns each to
        # the kernel, and the next layer pays for the page faults. Other allocators ignore these.
        "MALLOC_ARENA_MAX": "1",
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_TRIM_THRESHOLD_": str(2 << 30),
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # Huge pages: fewer faults still.
    }


def _read(pipe: IO[bytes], replies: SimpleQueue[Step | Failed | None]) -> None:
    with pipe, suppress(Exception):
        while True:
            replies.put(pickle.load(pipe))
    replies.put(None)
