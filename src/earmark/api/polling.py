"""Long polling for job changes, with one query for each tenant however many requests wait."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from contextvars import Context

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request

from earmark.domain.errors import Unavailable
from earmark.domain.jobs import Job
from earmark.jobs.tracking import JobTracker

_POLL_SECONDS = 0.1


class Watcher:
    """Polls the database, since the worker that changes a job may be on any machine."""

    def __init__(self, jobs: JobTracker, draining: threading.Event) -> None:
        self._jobs, self._draining = jobs, draining
        self._waiting: dict[asyncio.Future[Job], Job] = {}
        self._task: asyncio.Task[None] | None = None

    async def changed(self, job: Job, timeout: float) -> Job:
        """Return the job when its status, progress or attempts change, or at the timeout.

        Returns at once for a job that has ended, and when the server is draining.
        """
        if job.status.is_final or self._draining.is_set():
            return job
        future: asyncio.Future[Job] = asyncio.get_running_loop().create_future()
        self._waiting[future] = job
        if self._task is None or self._task.done():
            # It serves every request, so it must not inherit the access limit of this one.
            self._task = asyncio.create_task(self._watch(), context=Context())
        try:
            return await asyncio.wait_for(future, timeout)
        except TimeoutError:
            return job
        finally:
            del self._waiting[future]

    async def until_final(self, request: Request, job: Job) -> AsyncIterator[Job]:
        """Yield the job at each change and each second, until it ends or the client leaves."""
        yield job
        while not job.status.is_final:
            if self._draining.is_set():
                raise Unavailable("The server is stopping.", code="server_stopping")
            if await request.is_disconnected():
                raise ClientDisconnect
            yield (job := await self.changed(job, timeout=1))

    async def _watch(self) -> None:
        while self._waiting:
            await asyncio.sleep(_POLL_SECONDS)
            waiting = dict(self._waiting)
            fresh = await run_in_threadpool(self._read, list(waiting.values()))
            for future, seen in waiting.items():
                job = fresh.get(seen.id, seen)
                if not future.done() and (_state(job) != _state(seen) or self._draining.is_set()):
                    future.set_result(job)

    def _read(self, jobs: list[Job]) -> dict[str, Job]:
        fresh: dict[str, Job] = {}
        with suppress(Unavailable):  # Keep waiting until the database is back.
            for tenant in {job.tenant for job in jobs}:
                fresh |= self._jobs.refresh(tenant, [job for job in jobs if job.tenant == tenant])
        return fresh


def _state(job: Job) -> tuple[object, ...]:
    return job.status, job.progress, job.attempts
