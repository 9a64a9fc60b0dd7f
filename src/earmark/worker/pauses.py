"""Pausing claims for a provider until its `Retry-After` has passed."""

import threading


class Pauses:
    """A `Retry-After` applies to the whole provider: each queued job would be refused too."""

    def __init__(self) -> None:
        self._until: dict[str, float] = {}
        self._lock = threading.Lock()

    def pause(self, runner: str, until: float) -> None:
        with self._lock:
            self._until[runner] = max(until, self._until.get(runner, until))

    def at(self, now: float) -> frozenset[str]:
        with self._lock:
            return frozenset(runner for runner, until in self._until.items() if until > now)
