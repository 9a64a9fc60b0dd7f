"""Wake-ups within one process."""

import threading
from datetime import timedelta


class Listener:
    """Wakes one worker, which calls `ready`, claims, calls `busy` on success, then `settled`."""

    def __init__(self) -> None:
        self._woken = threading.Event()

    def wake(self) -> None:
        self._woken.set()

    def wait(self, seconds: float) -> bool:
        return self._woken.wait(seconds)

    def ready(self) -> None:
        """Clear the wake-up. Call this before looking for work, so that no signal is missed."""
        self._woken.clear()

    def busy(self) -> None:
        """Note that the worker has a job, so that further signals go to other workers."""

    def settled(self) -> None:
        """Note that the attempt's outcome is committed, or that there was nothing to claim."""

    def decline(self) -> None:
        """Give the signal back for another worker, because this one has met an error."""

    def close(self) -> None:
        """Note that the worker has ended."""


class LocalWakeups:
    """Wakes the workers of this process. Those of other processes find the job by polling."""

    def __init__(self) -> None:
        self._listeners: list[Listener] = []

    def listen(self, *, to_all: bool = True) -> Listener:
        """Add a listener. `to_all` is off for a worker that claims only some tenants' jobs."""
        self._listeners.append(listener := Listener())
        return listener

    def signal(self, *jobs: str) -> None:
        """Say that there is work. It never waits and never fails."""
        self.wake_own()

    def signal_later(self, job: str, delay: timedelta) -> None:
        """Say that a retry will be due. Without a broker, polling finds it."""

    def wake_own(self) -> None:
        for listener in self._listeners:
            listener.wake()

    def close(self) -> None:
        """Stop sending signals."""
