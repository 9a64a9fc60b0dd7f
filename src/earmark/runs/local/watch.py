"""Following the jobs that a run waits for."""

import math
import time
from queue import Empty, SimpleQueue

from earmark.domain.jobs import Job
from earmark.jobs.tracking import JobTracker

_MIN_SWEEP_SECONDS = 1.0
_SWEEP_SECONDS_A_JOB = 0.005  # So that asking after a long queue costs little of the time.


class Watch:
    """This process's workers report at once; what other processes do is found by asking."""

    def __init__(self, jobs: JobTracker, tenant: str) -> None:
        self._jobs, self._tenant = jobs, tenant
        self._news: SimpleQueue[str | Exception] = SimpleQueue()
        self._waiting: dict[str, Job] = {}
        self._swept_at = -math.inf
        self.seconds_done = self.seconds_total = 0.0

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, job: Job) -> None:
        if job.id not in self._waiting:
            self._waiting[job.id] = job
            self.seconds_total += job.estimated_seconds - _seconds_done(job)

    def tell(self, news: str | Exception) -> None:
        """From any thread: a job whose attempt has settled, or an error that ends the run."""
        self._news.put(news)

    def ended(self, timeout: float) -> list[Job]:
        """The jobs that have come to an end, waiting up to `timeout` for news."""
        ids = self._read_news(timeout)
        now = time.monotonic()
        pause = max(_MIN_SWEEP_SECONDS, len(self._waiting) * _SWEEP_SECONDS_A_JOB)
        if now - self._swept_at >= pause:
            ids, self._swept_at = list(self._waiting), now
        stale = [self._waiting[job] for job in ids]
        fresh = list(self._jobs.refresh(self._tenant, stale).values()) if stale else []
        for job in fresh:
            self.seconds_done += _seconds_done(job) - _seconds_done(self._waiting.pop(job.id))
            if not job.status.is_final:
                self._waiting[job.id] = job
        return [job for job in fresh if job.status.is_final]

    def _read_news(self, timeout: float) -> list[str]:
        ids: set[str] = set()
        while True:
            try:
                news = self._news.get(timeout=0 if ids else timeout)
            except Empty:
                return [job for job in ids if job in self._waiting]
            if isinstance(news, Exception):
                raise news
            ids.add(news)


def _seconds_done(job: Job) -> float:
    if job.status.is_final:
        return job.estimated_seconds
    return min(job.seconds_done, job.estimated_seconds)
