"""Wake-ups within one process."""

import threading
from datetime import timedelta


class Listener:
    """One worker's ear. A turn is `ready`, a claim, `busy` if that gave a job, and `settled`."""

    def __init__(self) -> None:
        self._woken = threading.Event()

    def wake(self) -> None:
        self._woken.set()

    def wait(self, seconds: float) -> bool:
        return self._woken.wait(seconds)

    def ready(self) -> None:
        """Called before looking for work, so that no signal is missed."""
        self._woken.clear()

    def busy(self) -> None:
        """The worker has a job, and further signals are better sent to others."""

    def settled(self) -> None:
        """The attempt's outcome is committed, or there was nothing to claim."""

    def step_aside(self) -> None:
        """The worker is in trouble, and another should answer its signal."""

    def close(self) -> None:
        """The worker has ended."""


class LocalWakeups:
    """Wakes the workers of this process. Those of other processes find the job by polling."""

    def __init__(self) -> None:
        self._listeners: list[Listener] = []

    def listen(self, *, to_all: bool = True) -> Listener:
        """`to_all` is off for a worker that would not take just any tenant's job."""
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
        """Nothing more will be signalled."""
