"""Running tasks: claim one, call the handler of its kind under the lease, and record the result."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from earmark.background.loop import Stopping
from earmark.db.tasks import MAX_ATTEMPTS, Tasks
from earmark.domain.errors import LeaseLost, NotFound, Unavailable, Unusable
from earmark.domain.jobs import Failure
from earmark.domain.tasks import Handler, TaskLease
from earmark.worker.messages import wordless_trace

log = logging.getLogger(__name__)


class TaskRunner:
    """Serves tenants in turn. Threads that share it never work for the same tenant at once."""

    def __init__(self, tasks: Tasks, handler: Handler, lease_time: timedelta) -> None:
        self.kind = handler.kind
        self._tasks, self._handler, self._lease_time = tasks, handler, lease_time
        self._claiming = threading.Lock()
        self._serving: set[str] = set()
        self._last = ""

    def run_all(self, tenant: str | None) -> None:
        """Run what is due, for a command that needs the results now."""
        if self._handler.is_ready():
            while self.run_next(tenant=tenant):
                pass
            # Their holders may be dead. If one is not, the first result to be saved counts.
            for lease in self._tasks.leased(self.kind, tenant):
                self._attempt(lease, lambda: False)

    def run_next(self, stopping: Stopping = lambda: False, tenant: str | None = None) -> bool:
        """Run one task, and tell whether there was one."""
        if not self._handler.is_ready():
            return False
        with self._claiming:
            lease = self._tasks.claim(
                self.kind, self._lease_time, tenant, after=self._last, excluding=[*self._serving]
            )
            if lease is None:
                return False
            self._serving.add(lease.tenant)
            self._last = lease.tenant
        try:
            self._attempt(lease, stopping)
        finally:
            with self._claiming:
                self._serving.remove(lease.tenant)
        return True

    def _attempt(self, lease: TaskLease, stopping: Stopping) -> None:
        try:
            if lease.attempts > MAX_ATTEMPTS:
                message = f"The work was interrupted {MAX_ATTEMPTS} times."
                raise Unusable(message, code="interrupted")
            self._handler.run(lease, self._pulse(lease, stopping))
        except NotFound:  # The job or its audio is gone, so nothing is left to derive.
            with suppress(LeaseLost):
                self._tasks.finish(lease)
        except LeaseLost:  # Or this process is stopping, and still holds the lease.
            self._tasks.hand_back(lease)
        except Unavailable as error:
            self._tasks.hand_back(lease, Failure.of(error))
            raise
        except Exception as error:
            failure = Failure.of(error)
            self._tasks.fail(lease, failure, terminal=isinstance(error, Unusable))
            about = {"tenant": lease.tenant, "job": lease.job, "kind": lease.kind}
            cause = {"code": failure.code, "trace": wordless_trace(error)}
            log.warning("task failed", extra=about | cause)

    def _pulse(self, lease: TaskLease, stopping: Stopping) -> Callable[[], None]:
        renewed = time.monotonic()

        def pulse() -> None:
            nonlocal renewed
            if stopping():
                raise LeaseLost("This process is stopping.")
            if time.monotonic() - renewed > self._lease_time.total_seconds() / 3:
                renewed = time.monotonic()
                self._tasks.renew(lease, self._lease_time)

        return pulse
