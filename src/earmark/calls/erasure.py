"""Erasing calls, jobs, recordings and tenants, on request or when their retention ends.

Every write goes through the database's reserve, since erasing is how a full disk is cleared.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from earmark.db import Store
from earmark.db.calls.idempotency import NO_KEY, Progress
from earmark.db.calls.objects import State
from earmark.domain.calls import Call, CallFilter, Receipt
from earmark.domain.errors import InvalidRequest, Unavailable
from earmark.storage import Storage

Step = Callable[[str], list[str] | None]
"""Erases one item of a tenant and returns the freed storage keys, or None if none is left."""

_EXAMPLES = 5
_ROUNDS_A_LISTING = 100  # Each listing asks every tenant that has a retention period again.


@dataclass(frozen=True)
class Eraser:
    store: Store
    storage: Storage

    def call(self, tenant: str, call: str) -> str:
        """Erase a call, and those of its jobs that no other call has.

        Return the call's own id, since `call` may be that of a later submission.
        """
        while not (taken := self.store.reserve.run(self.store.erasure.call, tenant, call)).was_last:
            call = taken.call
        self._clean_up(taken.keys)  # The audio can only go with the last job.
        return taken.call

    def preview(self, tenant: str, only: CallFilter) -> tuple[int, list[Call]]:
        """Return the number of calls that `begin` would take, and the newest few."""
        calls = self.store.calls
        return calls.count(tenant, _narrow(only)), calls.page(tenant, only, limit=_EXAMPLES)

    def begin(
        self,
        tenant: str,
        only: CallFilter,
        expected: int | None = None,
        progress: Progress = NO_KEY,
        author: str | None = None,
    ) -> str:
        """Fix the calls to erase and return the erasure's id. From here on, it will be finished."""
        return progress.results.get("erasure") or self.store.reserve.run(
            self.store.erasures.begin,
            tenant,
            _narrow(only),
            expected,
            progress.recorder("erasure"),
            author,
        )

    def advance(self, tenant: str, erasure: str, seconds: float) -> Receipt:
        """Work on an erasure for about this long at most."""
        step, deadline = (
            partial(self.store.erasures.step, erasure=erasure),
            time.monotonic() + seconds,
        )
        while time.monotonic() < deadline and self._step(step, tenant):
            pass
        self._clean_up([])
        return self.receipt(tenant, erasure)

    def receipt(self, tenant: str, erasure: str) -> Receipt:
        return self.store.erasures.get(tenant, erasure)

    def receipts(self, tenant: str, before: str | None, limit: int) -> list[Receipt]:
        return self.store.erasures.page(tenant, before=before, limit=limit)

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
        """Erase what has expired."""
        self._in_turns(self.store.retention.tenants, self.store.retention.step, stopping)

    def finish_erasures(self, stopping: Callable[[], bool] = lambda: False) -> None:
        """Go on with the erasures that outlasted their requests, or were interrupted."""
        self._in_turns(self.store.erasures.tenants, self.store.erasures.step, stopping)

    def _in_turns(
        self, tenants: Callable[[], list[str]], step: Step, stopping: Callable[[], bool]
    ) -> None:
        """Let the tenants take turns, so that no backlog delays another, even one that is newer."""
        waiting, rounds = tenants(), 0
        while waiting := [name for name in waiting if not stopping() and self._step(step, name)]:
            if (rounds := rounds + 1) % _ROUNDS_A_LISTING == 0:
                waiting = tenants()
        if rounds:
            self._scrub()

    def _step(self, step: Step, tenant: str) -> bool:
        keys = self.store.reserve.run(step, tenant)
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


def _narrow(only: CallFilter) -> CallFilter:
    if not only.given:
        raise InvalidRequest(
            "An erasure needs a filter, such as metadata, an external id or dates."
        )
    return only
