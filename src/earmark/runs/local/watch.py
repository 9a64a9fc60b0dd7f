"""Following the jobs that a run waits for."""

import math
import time
from queue import Empty, SimpleQueue

from earmark.domain.jobs import Job
from earmark.jobs.tracking import JobTracker

_MIN_SWEEP_SECONDS = 1.0
_SWEEP_SECONDS_A_JOB = 0.005  # Keeps the cost of polling a long queue low.


class Watch:
    """This process's workers report at once; other processes' work is found by polling."""

    def __init__(self, jobs: JobTracker, tenant: str) -> None:
        self._jobs, self._tenant = jobs, tenant
        self._reports: SimpleQueue[str | Exception] = SimpleQueue()
        self._waiting: dict[str, Job] = {}
        self._swept_at = -math.inf

    def add(self, job: Job) -> None:
        self._waiting[job.id] = job

    def notify(self, report: str | Exception) -> None:
        """Take, from any thread, a job whose attempt has settled, or an error that ends the run."""
        self._reports.put(report)

    def poll(self, timeout: float) -> list[Job]:
        """Read the jobs that may have changed, waiting up to `timeout` for a worker's report."""
        ids = self._read_reports(timeout)
        now = time.monotonic()
        pause = max(_MIN_SWEEP_SECONDS, len(self._waiting) * _SWEEP_SECONDS_A_JOB)
        if now - self._swept_at >= pause:
            ids, self._swept_at = list(self._waiting), now
        stale = [self._waiting[job] for job in ids]
        fresh = self._jobs.refresh(self._tenant, stale) if stale else {}
        for job in fresh.values():
            if job.status.is_final:
                del self._waiting[job.id]
        return list(fresh.values())

    def _read_reports(self, timeout: float) -> list[str]:
        ids: set[str] = set()
        while True:
            try:
                report = self._reports.get(timeout=0 if ids else timeout)
            except Empty:
                return [job for job in ids if job in self._waiting]
            if isinstance(report, Exception):
                raise report
            ids.add(report)
