"""Transcripts as a tenant reads them."""

from earmark.domain.transcript import Transcript
from earmark.store import Store


def named_transcript(store: Store, tenant: str, job: str) -> Transcript:
    """With the speaker names of the latest submission that gave any."""
    return store.jobs.transcript(tenant, job).with_speakers(store.jobs.speakers(tenant, job))
