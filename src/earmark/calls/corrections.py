"""Correcting a transcript's text and renaming its speakers."""

from collections.abc import Mapping

from earmark.db import Store
from earmark.db.calls.corrections import require_revision
from earmark.domain.corrections import Edit, reworded
from earmark.domain.errors import InvalidRequest
from earmark.domain.transcript import Segment
from earmark.jobs.options import resolve_speakers
from earmark.redaction.cards import mask_cards


def correct(
    store: Store,
    tenant: str,
    job: str,
    based_on: int,
    texts: Mapping[int, str],
    speakers: Mapping[int, str],
) -> Edit:
    """Store a new revision. `texts` are keyed by segment index, and `speakers` by channel."""
    transcript = store.jobs.transcript(tenant, job)
    require_revision(transcript.revision, based_on)
    segments = list(transcript.segments)
    for index, text in texts.items():
        if not 0 <= index < len(segments):
            raise InvalidRequest(f"There is no segment {index}. They are counted from 0.")
        segments[index] = reworded(segments[index], " ".join(text.split()))
    if unknown := speakers.keys() - {segment.channel for segment in segments if segment.speaker}:
        raise InvalidRequest(f"No speaker is on channel {min(unknown)}.")
    names = dict(zip(speakers, resolve_speakers(speakers.values()), strict=True))
    if store.jobs.options(tenant, job).mask_cards:
        # Mask all segments again, since an edit may complete a number begun in another.
        segments = list(mask_cards(segments))
        names = {key: mask_cards([Segment(0, 0, name)])[0].text for key, name in names.items()}
    changed = {
        index: segment
        for index, segment in enumerate(segments)
        if segment != transcript.segments[index]
    }
    return store.corrections.add(tenant, job, based_on, changed, names)
