"""A transcript's edits. The model's original is never changed, and nothing here is billed."""

from collections.abc import Collection, Mapping

from sqlalchemy import bindparam, delete, func, insert, select

from earmark.db.accounts.authors import authors_of
from earmark.db.calls.derived import transcript_changed
from earmark.db.calls.visibility import visible_job
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.rows import Row
from earmark.db.schema import corrections, jobs, transcripts
from earmark.domain.calls import CorrectedJob
from earmark.domain.corrections import MAX_CHARACTERS_A_JOB, MAX_REVISIONS, Edit
from earmark.domain.errors import Conflict, NotFound
from earmark.domain.speakers.roster import SpeakerChanges, SpeakerId
from earmark.domain.transcript import Segment
from earmark.domain.users import Author

_EDITS = (
    select(corrections)
    .where(corrections.c.tenant == bindparam("tenant"), corrections.c.job == bindparam("job"))
    .where(corrections.c.revision > bindparam("after"))
    .order_by(corrections.c.revision)
)
_CORRECTED_JOBS = (
    select(jobs.c.recording, jobs.c.id, jobs.c.profile_name, func.max(corrections.c.revision))
    .join(corrections)
    .where(jobs.c.recording.in_(bindparam("recordings", expanding=True)))
    .group_by(jobs.c.recording, jobs.c.id)
)


class Corrections(Queries):
    def add(
        self,
        tenant: str,
        job: str,
        based_on: int,
        segments: Mapping[int, Segment],
        speakers: Mapping[SpeakerId, str],
        changes: SpeakerChanges | None = None,
        author: str | None = None,
    ) -> Edit:
        """Make the revision after `based_on`, unless another edit or an erasure came first."""
        changes = changes or SpeakerChanges()
        with self.database.write() as tx:
            return add_edit(tx, tenant, job, based_on, segments, speakers, changes, author)


def add_edit(
    tx: Transaction,
    tenant: str,
    job: str,
    based_on: int,
    segments: Mapping[int, Segment],
    speakers: Mapping[SpeakerId, str],
    changes: SpeakerChanges,
    author: str | None,
) -> Edit:
    characters = sum(len(segment.text) for segment in segments.values())
    row = {
        "segments": [[index, segment.to_json()] for index, segment in segments.items()],
        "speakers": list(speakers.items()),
        # As pairs, because JSON would turn a channel or an index into a string.
        "speaker_changes": {kind: list(made.items()) for kind, made in vars(changes).items()},
        "characters": characters,
        "revision": based_on + 1,
    }
    readable = select(jobs.c.id).join(transcripts).where(jobs.c.erased_at.is_(None))
    readable = readable.where(*visible_job(jobs.c.id))
    used = select(func.sum(corrections.c.characters)).where(corrections.c.job == job)
    lock_tenant(tx, tenant)  # Erasure, the indexer and other edits take it too.
    if not tx.execute(readable.where(jobs.c.tenant == tenant, jobs.c.id == job)).first():
        raise NotFound("There is no such job.")
    require_revision(current_revision(tx, job), based_on)
    characters += tx.execute(used).scalar() or 0
    if based_on >= MAX_REVISIONS or characters > MAX_CHARACTERS_A_JOB:
        limits = f"{MAX_REVISIONS:,} edits, with {MAX_CHARACTERS_A_JOB:,} characters in all"
        raise Conflict(f"A transcript takes at most {limits}.", code="too_many_edits")
    mark = {"tenant": tenant, "job": job, "created_at": tx.now, "author": author}
    tx.execute(insert(corrections), row | mark)
    transcript_changed(tx, tenant, [job])
    named = authors_of(tx, tenant, [author]).get(author)
    return Edit(based_on + 1, segments, speakers, tx.now, changes, author=named)


def require_revision(current: int, based_on: int) -> None:
    if current != based_on:
        message = f"The transcript is at revision {current}, not {based_on}. Read it again."
        raise Conflict(message, code="stale_revision")


def current_revision(tx: Transaction, job: str) -> int:
    query = select(func.max(corrections.c.revision)).where(corrections.c.job == job)
    return tx.execute(query).scalar() or 0


def corrected_jobs(tx: Transaction, recordings: Collection[str]) -> dict[str, list[CorrectedJob]]:
    """Return the jobs that hold corrections, oldest first, by recording."""
    found: dict[str, list[CorrectedJob]] = {}
    query = _CORRECTED_JOBS.where(*seen) if (seen := visible_job(jobs.c.id)) else _CORRECTED_JOBS
    for recording, *job in sorted(tx.execute(query, {"recordings": list(recordings)})):
        found.setdefault(recording, []).append(CorrectedJob(*job))
    return found


def read_edits(tx: Transaction, tenant: str, job: str, after: int = 0) -> list[Edit]:
    found = tx.execute(_EDITS, {"tenant": tenant, "job": job, "after": after}).all()
    authors = authors_of(tx, tenant, (row.author for row in found))
    return [edit_of(row, authors.get(row.author)) for row in found]


def edit_of(row: Row, author: Author | None = None) -> Edit:
    return Edit(
        row.revision,
        {index: Segment.from_json(segment) for index, segment in row.segments},
        dict(row.speakers),
        row.created_at,
        SpeakerChanges(**{k: dict(pairs) for k, pairs in (row.speaker_changes or {}).items()}),
        is_redaction=row.speaker_changes is None and not (row.segments or row.speakers),
        author=author,
    )


def forget_job(tx: Transaction, tenant: str, job: str) -> None:
    tx.execute(delete(corrections).where(corrections.c.tenant == tenant, corrections.c.job == job))
