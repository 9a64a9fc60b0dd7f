"""What the routes work with."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, ParamSpec, TypeVar

import anyio
from fastapi import Depends, Request

from earmark.accounts.profiles import Profiles
from earmark.api.polling import Watcher
from earmark.api.rates import RateLimiter
from earmark.calls.erasure import Eraser
from earmark.db import Store
from earmark.jobs.recordings import Recordings
from earmark.jobs.submitting import Submitter
from earmark.search.ask import Asker
from earmark.search.finder import Finder

P = ParamSpec("P")
T = TypeVar("T")

_SLOW_THREADS_A_TENANT = 4


@dataclass
class Service:
    store: Store
    recordings: Recordings
    profiles: Profiles
    submitter: Submitter
    finder: Finder
    asker: Asker
    max_upload_bytes: int
    stall_seconds: float
    webhook_allow: Sequence[str] = ()
    rates: RateLimiter = field(default_factory=RateLimiter)
    draining: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self.eraser = Eraser(self.store, self.recordings.storage)
        self.watcher = Watcher(self.store, self.draining)
        self._limiters: dict[str, anyio.CapacityLimiter] = {}

    async def slowly(
        self, tenant: str, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Do disk or bulk work in threads of the tenant's own, so that no poll waits for it."""
        if tenant not in self._limiters:
            self._limiters[tenant] = anyio.CapacityLimiter(_SLOW_THREADS_A_TENANT)
        call = partial(work, *args, **kwargs)
        return await anyio.to_thread.run_sync(call, limiter=self._limiters[tenant])


async def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Services = Annotated[Service, Depends(service_of)]
