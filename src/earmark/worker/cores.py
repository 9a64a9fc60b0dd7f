"""Sharing a machine's cores among its workers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Cores:
    """Single-threaded engines outperform one multi-threaded engine, but only if all are busy."""

    def __init__(self, cores: int, workers: int) -> None:
        self._cores = cores
        self._busy = 0
        self._lock = threading.Lock()
        self.even_share = max(1, cores // workers)

    @property
    def in_use(self) -> bool:
        return self._busy > 0

    @contextmanager
    def working(self) -> Iterator[None]:
        with self._lock:
            self._busy += 1
        try:
            yield
        finally:
            with self._lock:
                self._busy -= 1

    def threads_for(self, current: int) -> int:
        """Choose a busy worker's threads. They grow only by doubling: a change reloads a model."""
        share = max(self.even_share, self._cores // max(1, self._busy))
        return current if current <= share < 2 * current else share
