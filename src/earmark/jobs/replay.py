"""Replaying failed jobs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial

from earmark.accounts.access_log import AccessLog
from earmark.db import Store
from earmark.domain.access_log import Action, Activity
from earmark.domain.errors import Conflict, EarmarkError, Forbidden, LimitReached, Unusable
from earmark.domain.jobs import Job, require_replayable
from earmark.domain.overview import DeadLetterFilter
from earmark.domain.users import command_actor
from earmark.jobs.paging import paged
from earmark.jobs.recordings import Recordings

_PAGE = 500


@dataclass(frozen=True)
class ReplayOutcome:
    """Without a `refusal` the job was queued, or in a dry run would have been."""

    tenant: str
    job: str
    refusal: EarmarkError | None = None


@dataclass(frozen=True)
class Replayed:
    """The outcome of replaying a page of failed jobs. `next_cursor` leads to the next, if any."""

    replayed: int
    refused: int
    next_cursor: str | None


def replay(store: Store, recordings: Recordings, tenant: str, job: str) -> Job:
    """Queue a failed job again, if its recording would be accepted today."""
    _checked(store, recordings, tenant, job)
    return store.control.replay(tenant, job)


def replay_each(
    store: Store,
    recordings: Recordings,
    jobs: Iterable[tuple[str, str]],
    *,
    dry_run: bool,
    actor: str | None = None,
) -> Iterator[ReplayOutcome]:
    """Replay (tenant, job) pairs. One that is refused stays as it is, and stops no other."""
    allowance = cache(store.control.allowance)
    for tenant, job in jobs:
        try:
            if dry_run:
                seconds = _checked(store, recordings, tenant, job).estimated_seconds
                allowance(tenant).take(seconds)
            else:
                replay(store, recordings, tenant, job)
                replayed = Activity(Action.SUBMITTED, job=job, details={"operation": "replay_job"})
                AccessLog(store).record(tenant, actor or command_actor(), replayed)
        except (Conflict, Forbidden, LimitReached, Unusable) as refusal:
            yield ReplayOutcome(tenant, job, refusal)
        else:
            yield ReplayOutcome(tenant, job)


def failed_jobs(
    store: Store, only: DeadLetterFilter, past: str | None = None
) -> Iterator[tuple[str, str]]:
    """Yield each failed job once, oldest first, even if it fails again during the replay."""
    read = partial(store.overview.dead_letters, only, limit=_PAGE, newest_first=False)
    for letter in paged(lambda last: read(past=last or past), lambda letter: letter.job):
        yield letter.tenant, letter.job


def _checked(store: Store, recordings: Recordings, tenant: str, job: str) -> Job:
    found = store.jobs.get(tenant, job)
    require_replayable(found.status, found.streamed_seconds)
    with recordings.verified(store.jobs.recording_of(tenant, found.id)):
        return found
