"""Erasing jobs, recordings and tenants, on request or when their retention ends.

Every write goes through the database's reserve, since erasing is how a full disk is cleared.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from earmark.db import Store
from earmark.db.calls.objects import State
from earmark.domain.errors import Unavailable
from earmark.storage import Storage


@dataclass(frozen=True)
class Eraser:
    store: Store
    storage: Storage

    def job(self, tenant: str, job: str) -> None:
        self._clean_up(self.store.reserve.run(self.store.erasure.job, tenant, job))

    def recording(self, tenant: str, recording: str) -> None:
        self._clean_up(self.store.reserve.run(self.store.erasure.recording, tenant, recording))

    def tenant(self, name: str) -> None:
        """Erase a tenant. Another call, or the background loop, finishes an interrupted one."""
        retention, run = self.store.retention, self.store.reserve.run
        run(retention.begin_erasing, name)
        while (keys := run(retention.step, name)) is not None:
            self._delete(keys)
        self._scrub()

    def apply_retention(self, stopping: Callable[[], bool] = lambda: False) -> None:
        """Erase what has expired. Tenants take turns, so that no backlog delays another."""
        waiting = self.store.retention.tenants()
        erased = False
        while waiting := [name for name in waiting if not stopping() and self._step(name)]:
            erased = True
        if erased:
            self._scrub()

    def _step(self, tenant: str) -> bool:
        keys = self.store.reserve.run(self.store.retention.step, tenant)
        with suppress(Unavailable):  # If storage is down, the sweeper deletes the audio later.
            self._delete(keys or ())
        return keys is not None

    def _clean_up(self, keys: Sequence[str]) -> None:
        # The erasure has committed, and the background routines do whatever fails here.
        with suppress(Unavailable):
            self._delete(keys)
        with suppress(Unavailable):
            self._scrub()

    def _delete(self, keys: Sequence[str]) -> None:
        if keys and self.store.holds.exist():  # The sweeper deletes them after the backup.
            return
        for key in keys:
            self.storage.delete(key)
            self.store.reserve.run(self.store.objects.deleted, key, State.DISCARDED)

    def _scrub(self) -> None:
        self.store.reserve.run(self.store.database.scrub)
        self.store.reserve.top_up()
