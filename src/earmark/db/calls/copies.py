"""The playable copies of a job's audio, and the redacted copy that replaces a deleted original.

A playable copy is an object derived from the job's recording, and can always be made again. A
*kept* copy cannot, so it is a recording of its own, which backups, quotas and retention include.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, Select, exists, or_, select, update

from earmark.db import rows, tasks
from earmark.db.accounts.tenants import read_tenant
from earmark.db.calls.erasure import erase_unused
from earmark.db.calls.jobs import read_recording
from earmark.db.calls.objects import HAS_AUDIO, attach, discard_all, save_made, with_audio
from earmark.db.calls.redactions import Cover, read_cover, related, settings_of
from earmark.db.calls.visibility import visible_job
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.rows import Row
from earmark.db.schema import jobs, objects, recordings, redacted_jobs, revisions
from earmark.db.schema import tasks as task_rows
from earmark.domain.errors import LeaseLost, NotFound
from earmark.domain.jobs import Recording, Status
from earmark.domain.options import Options
from earmark.domain.tasks import TaskKind, TaskLease

AUDIO, WAVEFORM = "playback.mp3", "playback.json"
KEPT_WAVEFORM = "kept.json"
_REDACTED = "redacted/"

_ITS_JOBS = jobs.c.recording == recordings.c.id
_WITH_STATE = jobs.outerjoin(redacted_jobs)
_KEPT = recordings.alias("kept")
_HAS_KEPT_AUDIO = (
    exists()
    .where(_KEPT.c.id == redacted_jobs.c.kept_audio, _KEPT.c.storage_key.is_not(None))
    .correlate_except(_KEPT)
)
IS_KEPT = (
    exists().where(redacted_jobs.c.kept_audio == recordings.c.id).correlate_except(redacted_jobs)
)


@dataclass(frozen=True)
class Kept:
    """`version` is that of the cover which it was made with, and `tones` are its covered spans."""

    recording: Recording
    version: str
    tones: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class JobAudio:
    """What there is of a job's audio. If `must_keep`, its copy is or will be the only audio."""

    job: str
    original: Recording
    options: Options
    cover: Cover | None
    kept: Kept | None
    must_keep: bool

    @property
    def source(self) -> Recording | None:
        if self.original.storage_key or self.original.link:
            return self.original
        return self.kept.recording if self.kept else None

    @property
    def current_kept(self) -> Recording | None:
        is_current = self.kept and self.cover and self.kept.version == self.cover.version
        return self.kept.recording if self.kept and is_current else None

    @property
    def is_withheld(self) -> bool:
        return self.options.mask_cards and not (self.cover and "card" in self.cover.kinds)

    @property
    def file_names(self) -> tuple[str, str]:
        """Name the audio and the waveform, which the jobs of a recording share if they sound alike.

        A raised revision gets files of its own, since older ones may come from a faulty reading.
        """
        prefix = f"{_REDACTED}{self.cover.version}/" if self.cover else ""
        prefix += f"{self.original.raw_format}/" if self.original.raw_format else ""
        prefix += f"{self.options.revision}/" if self.options.revision > 1 else ""
        return prefix + AUDIO, prefix + WAVEFORM


class Copies(Queries):
    def of_job(self, tenant: str, job: str) -> JobAudio:
        with self.database.read() as tx:
            return _read(tx, tenant, job)

    def is_stuck(self, tenant: str, job: str) -> bool:
        """Tell whether nothing is under way that would end a job's wait for redaction."""
        has_failed_task = exists().where(
            task_rows.c.job == jobs.c.id,
            task_rows.c.kind == TaskKind.REDACT,
            task_rows.c.due_at.is_(None),
        )
        is_under_way = jobs.c.status.in_([Status.QUEUED, Status.RUNNING]) | (
            (jobs.c.status == Status.SUCCEEDED)
            & redacted_jobs.c.wanted.is_not(None)
            & ~has_failed_task
        )
        with self.database.read() as tx:
            if _any_redacts(tx, tenant, jobs.c.id.in_(related(job)), is_under_way):
                return False
            cover = read_cover(tx, tenant, job)  # The wait may just have ended.
            return bool(cover and cover.is_pending)

    def is_redacted(self, recording: Recording) -> bool:
        """Tell whether any job of a recording is redacted, or is going to be."""
        with self.database.read() as tx:
            return _any_redacts(tx, recording.tenant, jobs.c.recording == recording.id)

    def is_only_a_copy(self, recording: Recording) -> bool:
        query = select(recordings.c.id).where(IS_KEPT, ~exists().where(_ITS_JOBS))
        with self.database.read() as tx:
            return bool(tx.execute(query.where(recordings.c.id == recording.id)).first())

    def discard_stale(self, recording: Recording) -> None:
        """Discard the playable copies of a recording that none of its jobs may be served."""
        tenant, made_from_it = recording.tenant, objects.c.recording == recording.id
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            its_jobs = tx.execute(select(jobs.c.id).filter_by(recording=recording.id)).scalars()
            served = [_read(tx, tenant, job) for job in its_jobs.all()]
            names = {
                name
                for audio in served
                if not (audio.is_withheld or audio.current_kept)
                for name in audio.file_names
            }
            is_playable = objects.c.name.endswith(AUDIO) | objects.c.name.endswith(WAVEFORM)
            discard_all(tx, made_from_it, is_playable, objects.c.name.not_in(names))

    def save(
        self, audio: JobAudio, of: Recording, keys: Mapping[str, str], lease: TaskLease | None
    ) -> None:
        """Attach reserved objects by their names, unless the job's redactions have changed."""
        with self.database.write() as tx:
            _require_current(tx, audio, lease)
            for name, key in keys.items():
                attach(tx, of.tenant, of.id, name, key)

    def keep(self, audio: JobAudio, made: Kept, waveform_key: str, lease: TaskLease | None) -> None:
        """Save a job's kept copy in place of its earlier one, unless its redactions changed."""
        tenant, source = audio.original.tenant, audio.source
        with self.database.write() as tx:
            _require_current(tx, audio, lease)
            if not (source and with_audio(tx, tenant, [source.id])):
                raise NotFound("There is no such recording.")
            # Retention counts from the day on which the original came.
            came = tx.execute(select(recordings.c.stored_at).filter_by(id=source.id)).scalar()
            saved = save_made(tx, made.recording, came or tx.now)
            attach(tx, tenant, saved, KEPT_WAVEFORM, waveform_key)
            its_row = redacted_jobs.c.job == audio.job
            earlier = tx.execute(select(redacted_jobs.c.kept_audio).where(its_row)).scalar()
            new = {"kept_audio": saved, "kept_version": made.version, "kept_tones": made.tones}
            tx.execute(update(redacted_jobs).where(its_row), new)
            erase_unused(tx, tenant, earlier)


def replaceable(tenant: str) -> Select[str]:
    """Select the originals whose jobs are all redacted."""
    is_not_redacted = or_(
        redacted_jobs.c.job.is_(None),
        redacted_jobs.c.wanted.is_not(None),
        jobs.c.status != Status.SUCCEEDED,
    )
    return select(recordings.c.id).where(
        recordings.c.tenant == tenant, HAS_AUDIO, ~IS_KEPT, _has_job(), ~_has_job(is_not_redacted)
    )


def replaced(tenant: str) -> Select[str]:
    """Select the originals that no job needs, since each has an up-to-date kept copy."""
    is_unready = ~_HAS_KEPT_AUDIO | tasks.exists(jobs.c.id, TaskKind.PLAYBACK)
    return replaceable(tenant).where(~_has_job(is_unready))


def jobs_to_copy(tenant: str) -> Select[str]:
    """Select the jobs that need a kept copy, and have no task that makes it."""
    return (
        select(jobs.c.id)
        .select_from(_WITH_STATE)
        .where(jobs.c.recording.in_(replaceable(tenant)), ~_HAS_KEPT_AUDIO)
        .where(~tasks.exists(jobs.c.id, TaskKind.PLAYBACK))
    )


def renew_earlier(tx: Transaction, job: Row) -> None:
    """Have the copies replaced that were made before this job redacted its calls."""
    has_copies = exists().where(objects.c.recording == job.recording)
    outdated = has_copies | redacted_jobs.c.kept_audio.is_not(None)
    query = select(jobs.c.id).select_from(_WITH_STATE).where(jobs.c.id.in_(related(job.id)))
    found = tx.execute(query.where(outdated)).scalars()
    tasks.queue(tx, TaskKind.PLAYBACK, [(job.tenant, each) for each in found])


def _has_job(*which: ColumnElement[bool]) -> ColumnElement[bool]:
    its_jobs = select(jobs.c.id).select_from(_WITH_STATE).where(_ITS_JOBS, *which)
    return its_jobs.correlate(recordings).exists()


def _any_redacts(tx: Transaction, tenant: str, *which: ColumnElement[bool]) -> bool:
    query = select(revisions.c.options, redacted_jobs.c.job).select_from(
        jobs.join(revisions).outerjoin(redacted_jobs)
    )
    found = tx.execute(query.where(jobs.c.tenant == tenant, *which)).all()
    return any(has_state or "redact" in options for options, has_state in found)


def _read(tx: Transaction, tenant: str, job: str) -> JobAudio:
    state = (redacted_jobs.c[name] for name in ("kept_audio", "kept_version", "kept_tones"))
    query = (
        select(jobs.c.recording, jobs.c.raw_format, revisions.c.options, *state)
        .select_from(jobs.join(revisions).outerjoin(redacted_jobs))
        .where(jobs.c.tenant == tenant, jobs.c.id == job, jobs.c.erased_at.is_(None))
        .where(*visible_job(jobs.c.id))
    )
    if not (row := tx.execute(query).first()):
        raise NotFound("There is no such job.")
    original = read_recording(tx, tenant, row.recording)
    original = replace(original, raw_format=row.raw_format or original.likely_format)
    cover, kept = read_cover(tx, tenant, job), None
    stored = select(recordings).where(recordings.c.id == row.kept_audio)
    if row.kept_audio and (found := tx.execute(stored).first()) and found.storage_key:
        kept = Kept(rows.build(Recording, found), row.kept_version, [*map(tuple, row.kept_tones)])
    must_keep = bool(kept) or bool(
        cover
        and settings_of(read_tenant(tx, tenant)).delete_originals
        and tx.execute(replaceable(tenant).where(recordings.c.id == original.id)).first()
    )
    return JobAudio(job, original, Options.from_json(row.options), cover, kept, must_keep)


def _require_current(tx: Transaction, audio: JobAudio, lease: TaskLease | None) -> None:
    lock_tenant(tx, audio.original.tenant)
    if lease:
        tasks.finish(tx, lease)
    if _read(tx, audio.original.tenant, audio.job).cover != audio.cover:
        raise LeaseLost("The job was redacted further while its audio was encoded.")
