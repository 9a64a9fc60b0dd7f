"""Listing, following, cancelling and replaying a tenant's jobs, and reading its batches."""

from collections.abc import Collection
from dataclasses import replace
from itertools import islice

from earmark.broker import LocalWakeups
from earmark.db import Store
from earmark.domain.errors import InvalidRequest, NotFound
from earmark.domain.jobs import Accepted, Job, JobFilter, Status, Story, Tombstone
from earmark.domain.overview import DeadLetterFilter
from earmark.domain.tasks import TaskKind
from earmark.jobs.recordings import Recordings
from earmark.jobs.replay import Replayed, failed_jobs, replay, replay_each


class JobTracker:
    def __init__(self, store: Store, recordings: Recordings, wakeups: LocalWakeups) -> None:
        self._store, self._recordings, self._wakeups = store, recordings, wakeups
        self.get = store.jobs.get
        self.batch, self.batches = store.batches.get, store.batches.page
        self.batch_items, self.refusals = store.batches.items, store.refusals.page
        self.failed_tasks = store.tasks.with_errors

    def page(
        self, tenant: str, only: JobFilter, ids: list[str] | None, before: str | None, limit: int
    ) -> list[Accepted]:
        """List jobs, newest first, each with its latest submission that fits the filter."""
        if ids is None:
            jobs = self._store.jobs.page(tenant, only, before=before, limit=limit)
        elif only == JobFilter():
            found = self._store.jobs.get_many(tenant, [i for i in ids if not before or i < before])
            jobs = sorted(found, key=lambda job: job.id, reverse=True)
        else:
            raise InvalidRequest("`id` takes no other filter.")
        latest = self._store.jobs.latest_submissions(tenant, [job.id for job in jobs], only)
        return [Accepted(latest[job.id], job) for job in jobs if job.id in latest]

    def with_submission(self, tenant: str, job: Job) -> Accepted:
        if latest := self._store.jobs.latest_submissions(tenant, [job.id]):
            return Accepted(latest[job.id], job)
        raise NotFound("There is no such job.")  # It has just been erased.

    def refresh(self, tenant: str, jobs: Collection[Job]) -> dict[str, Job]:
        """Read the jobs again, by id. One that has been erased is reported as cancelled."""
        erased = {job.id: replace(job, status=Status.CANCELLED) for job in jobs}
        return erased | {job.id: job for job in self._store.jobs.get_many(tenant, erased)}

    def story(self, tenant: str, job: str) -> Story | Tombstone:
        return self._store.erasure.tombstone(tenant, job) or self._store.jobs.story(tenant, job)

    def cancel(self, tenant: str, job: str) -> Accepted:
        return self.with_submission(tenant, self._store.control.cancel(tenant, job))

    def replay(self, tenant: str, job: str) -> Accepted:
        queued = replay(self._store, self._recordings, tenant, job)
        self._wakeups.signal()
        return self.with_submission(tenant, queued)

    def replay_failed(
        self, only: DeadLetterFilter, past: str | None, limit: int, actor: str
    ) -> Replayed:
        """Replay the oldest failed jobs that match, for the operator."""
        found = list(islice(failed_jobs(self._store, only, past), limit + 1))
        if only.job and not found:
            raise NotFound("There is no such failed job.")
        page = found[:limit]
        outcomes = replay_each(self._store, self._recordings, page, dry_run=False, actor=actor)
        refused = sum(outcome.refusal is not None for outcome in outcomes)
        self._wakeups.signal()
        return Replayed(len(page) - refused, refused, page[-1][1] if found[limit:] else None)

    def retry_tasks(self, tenant: str, job: str | None, kind: TaskKind | None) -> int:
        return self._store.tasks.retry(tenant, job and self.get(tenant, job).id, kind)
