"""Giving a failed job another run."""

from earmark.domain.jobs import Job, require_replayable
from earmark.jobs.recordings import Recordings
from earmark.store import Store


def replay(store: Store, recordings: Recordings, tenant: str, job: str) -> Job:
    """Queue a failed job again, if its recording would be accepted today."""
    found = store.jobs.get(tenant, job)
    require_replayable(found.status)
    with recordings.verified(store.jobs.recording(tenant, found.recording)):
        pass
    return store.control.replay(tenant, job)
