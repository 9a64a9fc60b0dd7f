"""The workers of one process."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from earmark.db.processes import REPORT_EVERY
from earmark.domain.errors import DiskFull, Unavailable
from earmark.worker.context import Context
from earmark.worker.inference import Inference
from earmark.worker.messages import wordless_trace
from earmark.worker.presence import Presence
from earmark.worker.worker import Worker

if TYPE_CHECKING:
    from earmark.broker.link import Link

log = logging.getLogger(__name__)

FOREGROUND_ROLE = "transcribe"


def log_trouble(error: Exception) -> None:
    about = {"during": threading.current_thread().name}
    if isinstance(error, Unavailable):
        log.warning("pausing", extra=about | {"code": error.code, "error": error.message})
    else:
        about["trace"] = wordless_trace(error)
        log.error("pausing after an unexpected error", extra=about)


class Pool:
    def __init__(
        self,
        context: Context,
        presence: Presence,
        inferences: Sequence[Inference],
        on_settled: Callable[[str], None] = lambda job: None,
        on_trouble: Callable[[Exception], None] = log_trouble,
        broker: "Link | None" = None,
    ) -> None:
        self._context, self._presence, self._wakeups = context, presence, context.wakeups
        self._broker, self._on_trouble = broker, on_trouble
        # A command takes only its own jobs, so it is no worker that others can count on.
        self._is_service = not presence.name.startswith(f"{FOREGROUND_ROLE}.")
        self._reported: tuple[float, bool | None] | None = None
        self._threads: list[threading.Thread] = []
        for inference in inferences:
            worker = Worker(presence.name, context, inference, on_settled)
            arguments = (self._wakeups.listen(to_all=self._is_service), on_trouble)
            self._threads.append(threading.Thread(None, worker.run, "work", arguments, daemon=True))

    def __enter__(self) -> Self:
        self._presence.arrive()
        try:
            with suppress(DiskFull):  # The service must start, or nothing could be erased.
                self.recover()
            for thread in self._threads:
                thread.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def is_transcribing(self) -> bool:
        return self._context.cores.in_use

    def stop(self) -> None:
        """Tell the workers to hand back their jobs, without waiting for them."""
        self._context.stopping.set()
        self._wakeups.wake_own()

    def drain(self) -> None:
        """Stop the workers, and wait until they have handed back their jobs."""
        self.stop()
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join()

    def __exit__(self, *_: object) -> None:
        self.drain()
        holding_jobs = True
        try:
            self._context.store.recovery.release_dead(self._presence.name, blame=False)
            holding_jobs = False
            if self._is_service:
                self._context.store.processes.leave(self._presence.name)
        except Unavailable as error:
            self._on_trouble(error)
        finally:
            self._presence.leave(holding_jobs=holding_jobs)

    def recover(self) -> None:
        """Report this process as alive, and requeue jobs of dead processes and expired leases."""
        if self._is_service:
            self._report()
        self._presence.release_dead(self._release)
        if self._context.store.recovery.expire_leases():
            self._wakeups.signal()

    def _report(self) -> None:
        now, connected = time.monotonic(), self._broker.is_up if self._broker else None
        last = self._reported
        if not last or now - last[0] >= REPORT_EVERY.total_seconds() or connected != last[1]:
            self._context.store.processes.report(self._presence.name, len(self._threads), connected)
            self._reported = now, connected

    def _release(self, dead: str) -> None:
        # A service is restarted by a supervisor, so a job that takes it down must run out of
        # tries. A command in the foreground was killed by its user, which is no fault of the job.
        blame = not dead.startswith(f"{FOREGROUND_ROLE}.")
        if self._context.store.recovery.release_dead(dead, blame=blame):
            self._wakeups.signal()
