"""Erasing jobs, recordings and tenants, on request or when their retention ends."""

from collections.abc import Callable, Iterable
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
        self._clean_up(self.store.erasure.job(tenant, job))

    def recording(self, tenant: str, recording: str) -> None:
        self._clean_up(self.store.erasure.recording(tenant, recording))

    def tenant(self, name: str) -> None:
        """Erase a tenant. Another call, or the background loop, finishes an interrupted one."""
        self.store.retention.begin_erasing(name)
        while (keys := self.store.retention.step(name)) is not None:
            self._delete(keys)
        self.store.database.scrub()

    def apply_retention(self, stopping: Callable[[], bool] = lambda: False) -> None:
        """Erase what has expired. Tenants take turns, so that no backlog delays another."""
        waiting = self.store.retention.tenants()
        erased = False
        while waiting := [name for name in waiting if not stopping() and self._step(name)]:
            erased = True
        if erased:
            self.store.database.scrub()

    def _step(self, tenant: str) -> bool:
        keys = self.store.retention.step(tenant)
        with suppress(Unavailable):  # If storage is down, the sweeper deletes the audio later.
            self._delete(keys or ())
        return keys is not None

    def _clean_up(self, keys: Iterable[str]) -> None:
        with suppress(Unavailable):  # The erasure has committed, and the sweeper does the rest.
            self.store.database.scrub()
            self._delete(keys)

    def _delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.storage.delete(key)
            self.store.objects.deleted(key, State.DISCARDED)
