"""Reading the calls that wait for evaluation, a batch at a time."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Any

from sqlalchemy import ColumnElement, Select, Text, cast, literal, select, tuple_

from earmark.db import rows, tasks
from earmark.db.calls.corrections import edit_of
from earmark.db.calls.selection import Position
from earmark.db.columns import Moment
from earmark.db.database import Queries, Transaction
from earmark.db.insights.results import INSIGHTS_VERSION, Slot, is_evaluated
from earmark.db.schema import (
    call_insights,
    calls,
    corrections,
    jobs,
    redacted_jobs,
    submissions,
    transcripts,
)
from earmark.domain.corrections import edited
from earmark.domain.errors import NotFound
from earmark.domain.figures import FIGURES
from earmark.domain.jobs import Status
from earmark.domain.tasks import TaskKind
from earmark.domain.transcript import Transcript

_SECONDS_A_BATCH = 10 * 3600  # Of audio. It bounds the memory that a batch's transcripts take.
_AWAITING_REDACTION = select(redacted_jobs.c.job).where(redacted_jobs.c.wanted.is_not(None))


@dataclass(frozen=True)
class Bits:
    """The results that a row of `call_insights` holds."""

    rules_seen: int = 0
    matched: int = 0
    unknown: int = 0
    deferred: int = 0


@dataclass(frozen=True)
class StoredText:
    """It is parsed only on request, so that a bad transcript fails its own call and no other."""

    document: str | None
    edits: Sequence[rows.Row]
    names: Sequence[str]

    def transcript(self) -> Transcript:
        if self.document is None:  # It was erased between two reads.
            raise NotFound("There is no such job.")
        original = Transcript.from_json(json.loads(self.document))
        return edited(original, [edit_of(row) for row in self.edits]).with_speakers(self.names)


@dataclass(frozen=True)
class PendingCall:
    """A call as of its change number `change`. `earlier` and `figures` are None unless current."""

    id: str
    job: str
    change: int
    recorded_at: datetime
    transcribed_at: datetime
    metadata: Mapping[str, Any]
    unreported_rules: int
    earlier: Bits | None
    figures: Mapping[str, float | None] | None
    text: StoredText


class PendingCalls(Queries):
    """Finds calls that lack a result for `wanted`, except those that wait to be redacted."""

    def of_job(self, tenant: str, job: str, wanted: Slot, limit: int) -> list[PendingCall]:
        # The `+ ""` keeps SQLite on the index of the job's calls.
        theirs = calls.c.tenant + "" == tenant, calls.c.outcome + "" == Status.SUCCEEDED.value
        return self._read(_lacking(wanted).where(calls.c.job == job, *theirs).limit(limit))

    def of_archive(
        self, tenant: str, after: Position | None, wanted: Slot, limit: int
    ) -> list[PendingCall]:
        """List them newest first. A call whose task has failed is left to that task."""
        has_failed = tasks.exists(calls.c.job, TaskKind.EVALUATE, tasks.HAS_ERROR)
        query = _lacking(wanted).where(
            calls.c.tenant == tenant, calls.c.outcome == Status.SUCCEEDED, ~has_failed
        )
        if after:
            last = tuple_(literal(after[0], Moment), after[1])
            query = query.where(tuple_(calls.c.recorded_at, calls.c.id) < last)
        newest_first = calls.c.recorded_at.desc(), calls.c.id.desc()
        return self._read(query.order_by(*newest_first).limit(limit))

    def awaiting_redaction(self, tenant: str, of_jobs: Collection[str]) -> set[str]:
        query = _AWAITING_REDACTION.filter_by(tenant=tenant).where(redacted_jobs.c.job.in_(of_jobs))
        with self.database.read() as tx:
            return set(tx.execute(query).scalars())

    def _read(self, query: Select[*tuple[Any, ...]]) -> list[PendingCall]:
        with self.database.read() as tx:
            # The calls come first, so a change during the other reads outdates their numbers.
            found = tx.execute(query).all()
            before = accumulate((row.seconds for row in found), initial=0)
            found = [
                row for row, so_far in zip(found, before, strict=False) if so_far < _SECONDS_A_BATCH
            ]
            texts = _read_texts(tx, {row.job for row in found}) if found else {}
        return [_pending(row, texts[row.job]) for row in found]


def lacks(wanted: Slot) -> ColumnElement[bool]:
    """Tell whether the enclosing query's call is without this result."""
    row = call_insights.alias()
    return ~select(row.c.call).where(row.c.call == calls.c.id, is_evaluated(wanted, row)).exists()


def _lacking(wanted: Slot) -> Select[*tuple[Any, ...]]:
    finished_at = select(jobs.c.finished_at).where(jobs.c.id == calls.c.job).scalar_subquery()
    bits = (call_insights.c[name] for name in ("version", *Bits.__dataclass_fields__))
    figures = (call_insights.c[name].label(f"figure_{name}") for name in FIGURES)
    is_awaited = _AWAITING_REDACTION.where(redacted_jobs.c.job == calls.c.job).exists()
    return (
        select(calls, finished_at.label("finished_at"), *bits, *figures)
        .outerjoin_from(calls, call_insights)
        .where(~is_evaluated(wanted), ~is_awaited)
    )


def _read_texts(tx: Transaction, of_jobs: Collection[str]) -> dict[str, StoredText]:
    edits = defaultdict(list)
    corrected = select(corrections).where(corrections.c.job.in_(of_jobs))
    for row in tx.execute(corrected.order_by(corrections.c.job, corrections.c.revision)):
        edits[row.job].append(row)
    sent = select(submissions.c.job, submissions.c.speakers).where(submissions.c.job.in_(of_jobs))
    in_order = sent.order_by(submissions.c.job, submissions.c.id)
    names = {job: speakers for job, speakers in tx.execute(in_order) if speakers}
    stored = select(transcripts.c.job, cast(transcripts.c.document, Text))
    documents = dict(tx.execute(stored.where(transcripts.c.job.in_(of_jobs))).all())
    return {job: StoredText(documents.get(job), edits[job], names.get(job, ())) for job in of_jobs}


def _pending(row: rows.Row, text: StoredText) -> PendingCall:
    is_current, columns = (row.version or 0) >= INSIGHTS_VERSION, row._mapping
    return rows.build(
        PendingCall,
        row,
        transcribed_at=max(row.finished_at, row.created_at),
        unreported_rules=row.unreported_rules or 0,
        earlier=rows.build(Bits, row) if is_current else None,
        figures={name: columns[f"figure_{name}"] for name in FIGURES} if is_current else None,
        text=text,
    )
