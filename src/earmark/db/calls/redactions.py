"""Redacting stored transcripts, and what playback must know of them.

This is the only code that changes a stored transcript or an earlier revision.
"""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import CompoundSelect, Text, func, insert, literal, select, union, update

from earmark.db import tasks
from earmark.db.accounts.tenants import read_tenant
from earmark.db.calls.corrections import add_edit, current_revision, require_revision
from earmark.db.calls.derived import transcript_changed
from earmark.db.calls.selection import Position, selected
from earmark.db.calls.visibility import visible_job
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.rows import Row
from earmark.db.schema import (
    corrections,
    jobs,
    redacted_jobs,
    revisions,
    submissions,
    tenants,
    transcripts,
)
from earmark.db.schema import tasks as task_rows
from earmark.db.search import passages
from earmark.domain.calls import CallFilter
from earmark.domain.corrections import Edit
from earmark.domain.errors import NotFound
from earmark.domain.jobs import Status
from earmark.domain.redaction import Redaction, RedactionSettings, expanded, in_order
from earmark.domain.speakers.roster import SpeakerChanges, SpeakerId
from earmark.domain.tasks import TaskKind, TaskLease
from earmark.domain.transcript import Notice, Segment, Transcript
from earmark.domain.versions import require_version

_CALLS_A_TRANSACTION = 200


@dataclass(frozen=True)
class Cover:
    """The redactions that a job's audio needs: its own, and those of its calls' other jobs.

    `version` changes whenever they do. While `is_pending`, no audio may be served.
    """

    jobs: tuple[str, ...]
    version: str
    kinds: frozenset[str]
    is_pending: bool


@dataclass(frozen=True)
class Rewrite:
    """New text for the segments that change, by revision and index. `based_on` is the latest."""

    based_on: int
    segments: Mapping[int, Mapping[int, Segment]]
    redactions: Sequence[Redaction]
    warnings: Sequence[Notice] = ()
    author: str | None = None


class Redactions(Queries):
    def settings(self, tenant: str) -> RedactionSettings:
        """The built-in tenant has the defaults before it exists."""
        with self.database.read() as tx:
            row = tx.execute(select(tenants).filter_by(name=tenant)).first()
        return settings_of(row) if row else RedactionSettings()

    def change_settings(
        self, tenant: str, changes: Mapping[str, Any], version: int | None = None
    ) -> RedactionSettings:
        with self.database.write() as tx:
            old = settings_of(lock_tenant(tx, tenant))
            require_version("redaction settings", old.version, version)
            if (new := replace(old, **changes)) == old:
                return old
            stored = {name: value for name, value in vars(new).items() if name != "version"}
            values = {"redaction": stored, "redaction_version": old.version + 1}
            tx.execute(update(tenants).filter_by(name=tenant), values)
            return settings_of(read_tenant(tx, tenant))

    def kinds(self, tenant: str, job: str) -> frozenset[str]:
        """Return the kinds that have been redacted in a job, or that are about to be."""
        with self.database.read() as tx:
            row = tx.execute(select(redacted_jobs).filter_by(tenant=tenant, job=job)).first()
        return frozenset([*row.kinds, *(row.wanted or ())] if row else ())

    def cover(self, tenant: str, job: str) -> Cover | None:
        with self.database.read() as tx:
            return read_cover(tx, tenant, job)

    def jobs_of_its_calls(self, tenant: str, job: str) -> list[str]:
        """List the other jobs of a job's calls that have a transcript."""
        query = select(transcripts.c.job).where(transcripts.c.job.in_(related(job)))
        with self.database.read() as tx:
            found = tx.execute(query.filter_by(tenant=tenant)).scalars()
            return [other for other in found if other != job]

    def backlog(self, tenant: str) -> tuple[int, int]:
        """Count the stored jobs that wait for redaction, and those whose last try at it failed."""
        its_task = (task_rows.c.job == jobs.c.id) & (task_rows.c.kind == TaskKind.REDACT)
        has_failed = tasks.HAS_ERROR
        query = (
            select(func.count().filter(~has_failed), func.count().filter(has_failed))
            .select_from(redacted_jobs.join(jobs).outerjoin(task_rows, its_task))
            .where(redacted_jobs.c.tenant == tenant, redacted_jobs.c.wanted.is_not(None))
            .where(jobs.c.status.not_in([Status.FAILED, Status.CANCELLED]))
            .where(*visible_job(jobs.c.id))
        )
        with self.database.read() as tx:
            pending, failed = tx.execute(query).one()
            return pending, failed

    def request(self, tenant: str, only: CallFilter, kinds: Collection[str]) -> tuple[int, int]:
        """Have every job of these calls redacted. Return the numbers of calls and of jobs."""
        after: Position | None = None
        chosen, their_jobs = 0, set[str]()
        while True:
            with self.database.read() as tx:
                query = selected(tx, tenant, only, after=after).limit(_CALLS_A_TRANSACTION)
                dated = query.add_columns(query.selected_columns[0].table.c.recorded_at)
                if not (page := tx.execute(dated).all()):
                    return chosen, len(their_jobs)
            with self.database.write() as tx:
                their_jobs.update(_want(tx, tenant, [call for call, _ in page], kinds))
            chosen, after = chosen + len(page), (page[-1][1], page[-1][0])

    def save(self, tenant: str, job: str, rewrite: Rewrite, lease: TaskLease | None = None) -> None:
        """Store a redaction. With the `lease` of its task, the wanted kinds count as applied.

        A change of text adds a revision, so that an edit of the earlier text is refused.
        """
        with self.database.write() as tx:
            _rewrite(tx, locked_transcript(tx, tenant, job), rewrite, lease)
            if rewrite.segments:
                marker = {"tenant": tenant, "job": job, "revision": rewrite.based_on + 1}
                nothing = {
                    "segments": [],
                    "speakers": [],
                    "characters": 0,
                    "author": rewrite.author,
                }
                tx.execute(insert(corrections), marker | nothing | {"created_at": tx.now})

    def save_with_edit(
        self,
        tenant: str,
        job: str,
        rewrite: Rewrite,
        segments: Mapping[int, Segment],
        speakers: Mapping[SpeakerId, str],
        changes: SpeakerChanges,
    ) -> Edit:
        """Store a correction and the redaction that it caused, or neither if it is refused."""
        with self.database.write() as tx:
            _rewrite(tx, locked_transcript(tx, tenant, job), rewrite)
            return add_edit(
                tx, tenant, job, rewrite.based_on, segments, speakers, changes, rewrite.author
            )


def settings_of(tenant: Row) -> RedactionSettings:
    stored = tenant.redaction or {}
    lists = {name: tuple(value) for name, value in stored.items() if isinstance(value, list)}
    return RedactionSettings(**stored | lists, version=tenant.redaction_version)


def related(job: str) -> CompoundSelect[str]:
    """Select the id of a job, and those of its calls' other jobs."""
    own = submissions.alias()
    its_calls = select(own.c.call).where(own.c.job == job)
    others = select(submissions.c.job).where(submissions.c.call.in_(its_calls))
    return union(select(literal(job, Text)), others)


def read_cover(tx: Transaction, tenant: str, job: str) -> Cover | None:
    state = (redacted_jobs.c[name] for name in ("kinds", "wanted", "version"))
    query = (
        select(jobs.c.id, jobs.c.status, revisions.c.options, *state)
        .select_from(jobs.join(revisions).outerjoin(redacted_jobs))
        .where(jobs.c.id.in_(related(job)), revisions.c.tenant == tenant)
        .order_by(jobs.c.id)
    )
    found = [row for row in tx.execute(query) if row.kinds is not None or "redact" in row.options]
    if not found:
        return None
    versions = repr([(row.id, row.version) for row in found])
    kinds = frozenset(kind for row in found for kind in row.kinds or ())
    return Cover(
        jobs=tuple(row.id for row in found if row.status == Status.SUCCEEDED),
        version=hashlib.sha256(versions.encode()).hexdigest()[:20],
        kinds=kinds,
        is_pending=any(_is_awaited(row, kinds) for row in found),
    )


def _is_awaited(job: Row, applied: frozenset[str]) -> bool:
    """A failed or cancelled job may never run, so the call's other jobs can stand in for it."""
    if job.status in (Status.FAILED, Status.CANCELLED):
        return not expanded([*job.options.get("redact", ()), *(job.wanted or ())]) <= applied
    return bool(job.wanted) or job.status != Status.SUCCEEDED


def record_completed(tx: Transaction, job: Row, kinds: Collection[str]) -> None:
    """Note that a job has redacted these kinds by its own options."""
    _put(tx, _state(tx, job.tenant, job.id) | {"kinds": sorted(kinds), "version": 1})


def queue_wanted(tx: Transaction, finished: Collection[str]) -> None:
    """Queue the redactions that were asked for before these jobs had their transcripts."""
    waiting = select(redacted_jobs.c.tenant, redacted_jobs.c.job).where(
        redacted_jobs.c.job.in_(finished), redacted_jobs.c.wanted.is_not(None)
    )
    if finished:
        tasks.queue(tx, TaskKind.REDACT, [(tenant, job) for tenant, job in tx.execute(waiting)])


def _want(tx: Transaction, tenant: str, ids: Sequence[str], kinds: Collection[str]) -> list[str]:
    lock_tenant(tx, tenant)
    theirs = jobs.c.id.in_(select(submissions.c.job).where(submissions.c.call.in_(ids)))
    found = tx.execute(select(jobs.c.id, jobs.c.status).where(theirs)).all()
    for job, _ in found:
        row = _state(tx, tenant, job)
        _put(tx, row | {"wanted": sorted({*kinds, *(row["wanted"] or ())})})
    done = [(tenant, job) for job, status in found if status == Status.SUCCEEDED]
    tasks.queue(tx, TaskKind.REDACT, done)
    return [job for job, _ in found]


def _state(tx: Transaction, tenant: str, job: str) -> dict[str, Any]:
    row = tx.execute(select(redacted_jobs).filter_by(job=job)).first()
    if row:
        return row._asdict()
    return {"job": job, "tenant": tenant, "kinds": [], "wanted": None, "version": 0}


def _put(tx: Transaction, row: Mapping[str, Any]) -> None:
    changing = {name: row[name] for name in ("kinds", "wanted", "version")}
    upsert = tx.insert(redacted_jobs).values(row)
    tx.execute(upsert.on_conflict_do_update(index_elements=["job"], set_=changing))


def locked_transcript(tx: Transaction, tenant: str, job: str) -> Transcript:
    lock_tenant(tx, tenant)
    # The full lock first, as in an erasure: the publisher holds the job's key.
    tx.execute(select(jobs.c.id).filter_by(id=job).with_for_update())
    its_row = select(transcripts.c.document).filter_by(tenant=tenant, job=job)
    if not (document := tx.execute(its_row.where(*visible_job(transcripts.c.job))).scalar()):
        raise NotFound("There is no such job.")
    return Transcript.from_json(document)


def _rewrite(
    tx: Transaction, original: Transcript, rewrite: Rewrite, lease: TaskLease | None = None
) -> None:
    tenant, job = original.tenant, original.job
    require_revision(current_revision(tx, job), rewrite.based_on)
    row = _state(tx, tenant, job)
    if lease:
        tasks.finish(tx, lease)
        row |= {"kinds": sorted({*row["kinds"], *(row["wanted"] or ())}), "wanted": None}
    _put(tx, row | {"version": row["version"] + 1})
    _replace_text(tx, original, rewrite)
    transcript_changed(tx, tenant, [job], reindex=bool(rewrite.segments))
    affected = tx.execute(related(job)).scalars().all()
    tasks.queue(tx, TaskKind.PLAYBACK, [(tenant, each) for each in affected])


def _replace_text(tx: Transaction, original: Transcript, rewrite: Rewrite) -> None:
    tenant, job, first = original.tenant, original.job, rewrite.segments.get(0, {})
    redacted = replace(
        original,
        segments=tuple(first.get(index, old) for index, old in enumerate(original.segments)),
        redactions=in_order([*original.redactions, *rewrite.redactions]),
        warnings=tuple(dict.fromkeys([*original.warnings, *rewrite.warnings])),
    )
    tx.execute(update(transcripts).filter_by(job=job), {"document": redacted.to_json()})
    if not rewrite.segments:
        return
    for revision in rewrite.segments.keys() - {0}:
        new, its_row = rewrite.segments[revision], {"job": job, "revision": revision}
        old = tx.execute(select(corrections.c.segments).filter_by(**its_row)).scalar_one()
        segments = [[index, new[index].to_json() if index in new else was] for index, was in old]
        tx.execute(update(corrections).filter_by(**its_row), {"segments": segments})
    tasks.cancel(tx, jobs.c.id == job, TaskKind.EMBED)
    passages.forget_job(tx, tenant, job)
