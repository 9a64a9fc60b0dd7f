"""The workers of one process, and the upkeep that any process may do."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self

from earmark.background.sweeping import keep_sweeping
from earmark.billing.publisher import publish
from earmark.calls.erasure import Eraser
from earmark.db.processes import REPORT_EVERY
from earmark.domain.errors import Unavailable
from earmark.worker.context import Context
from earmark.worker.inference import Inference
from earmark.worker.messages import wordless_trace
from earmark.worker.presence import Presence
from earmark.worker.worker import Worker

if TYPE_CHECKING:
    from earmark.broker.link import Link

log = logging.getLogger(__name__)

FOREGROUND_ROLE = "transcribe"
_UPKEEP_SECONDS = 0.5


def log_trouble(error: Exception) -> None:
    if isinstance(error, Unavailable):
        log.warning("pausing", extra={"code": error.code, "error": error.message})
    else:
        log.error("pausing after an unexpected error", extra={"trace": wordless_trace(error)})


class Pool:
    def __init__(
        self,
        context: Context,
        presence: Presence,
        inferences: Sequence[Inference],
        on_settled: Callable[[str], None] = lambda job: None,
        on_trouble: Callable[[Exception], None] = log_trouble,
        relay: "Link | None" = None,
    ) -> None:
        self._context, self._presence, self._wakeups = context, presence, context.wakeups
        self._relay, self._slots = relay, len(inferences)
        # A command takes only its own jobs, so it is no worker that others can count on.
        self._is_service = not presence.name.startswith(f"{FOREGROUND_ROLE}.")
        self._reported: tuple[float, bool | None] | None = None
        self._on_trouble = on_trouble
        self._threads = [threading.Thread(target=self._keep_up, daemon=True)]
        sweeping = (context.store.objects, context.recordings.storage, context.stopping)
        self._threads.append(threading.Thread(target=keep_sweeping, args=sweeping, daemon=True))
        retain = Eraser(context.store, context.recordings.storage).keep_applying_retention
        self._threads.append(threading.Thread(target=retain, args=[context.stopping], daemon=True))
        for inference in inferences:
            worker = Worker(presence.name, context, inference, on_settled)
            arguments = (self._wakeups.listen(to_all=self._is_service), on_trouble)
            self._threads.append(threading.Thread(target=worker.run, args=arguments, daemon=True))

    def __enter__(self) -> Self:
        self._presence.arrive()
        try:
            if self._relay:
                self._relay.start()
            self.upkeep()
            for thread in self._threads:
                thread.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def stop(self) -> None:
        """Tell the workers to hand back their jobs, without waiting for them."""
        self._context.stopping.set()
        self._wakeups.wake_own()

    def __exit__(self, *_: object) -> None:
        """Hand back the jobs in hand, end the children, and publish what was finished."""
        self.stop()
        for thread in self._threads:
            if thread.ident is not None:
                thread.join()
        if self._relay:
            self._relay.close()
        holding_jobs = True
        try:
            self._context.store.recovery.release_dead(self._presence.name, blame=False)
            holding_jobs = False
            publish(self._context.store)
            if self._is_service:
                self._context.store.registry.leave(self._presence.name)
        except Unavailable as error:
            self._on_trouble(error)
        finally:
            self._presence.leave(holding_jobs=holding_jobs)

    def upkeep(self) -> None:
        if self._is_service:
            self._report()
        self._presence.bury_the_dead(self._release)
        if self._context.store.recovery.expire_leases():
            self._wakeups.signal()
        publish(self._context.store)

    def _report(self) -> None:
        now, connected = time.monotonic(), self._relay.is_up if self._relay else None
        last = self._reported
        if not last or now - last[0] >= REPORT_EVERY.total_seconds() or connected != last[1]:
            self._context.store.registry.report(self._presence.name, self._slots, connected)
            self._reported = now, connected

    def _keep_up(self) -> None:
        while not self._context.stopping.wait(_UPKEEP_SECONDS):
            try:
                self.upkeep()
            except Exception as error:
                self._on_trouble(error)
                self._context.stopping.wait(4 * _UPKEEP_SECONDS)

    def _release(self, dead: str) -> None:
        # A service is restarted by a supervisor, so a job that takes it down must run out of
        # tries. A command in the foreground was killed by its user, which is no fault of the job.
        blame = not dead.startswith(f"{FOREGROUND_ROLE}.")
        if self._context.store.recovery.release_dead(dead, blame=blame):
            self._wakeups.signal()
