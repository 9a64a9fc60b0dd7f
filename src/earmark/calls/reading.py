"""Transcripts as a tenant reads them."""

from earmark.db import Store
from earmark.domain.transcript import Transcript


def named_transcript(
    store: Store, tenant: str, job: str, revision: int | None = None
) -> Transcript:
    """Speakers that no correction named have the names of the latest submission that gave any."""
    transcript = store.jobs.transcript(tenant, job, revision)
    return transcript.with_speakers(store.jobs.speakers(tenant, job))
