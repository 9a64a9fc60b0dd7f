"""Writing the search index. All of it can be made again from the transcripts."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any

from sqlalchemy import Select, delete, insert, select

from earmark.db import tasks
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import indexed_jobs, jobs, passage_terms, passages, transcripts
from earmark.db.search import words as search_words
from earmark.domain.search import Line, Passage
from earmark.domain.tasks import TaskKind, TaskLease

Said = Mapping[str, Sequence[str]]
"""The folded words of a passage, by folded speaker."""


class Passages(Queries):
    def save(
        self, lease: TaskLease, language: str | None, cut: Sequence[tuple[Passage, Said]]
    ) -> None:
        """Replace what is indexed for the job's recording, unless that is of a newer job."""
        tenant, owner = lease.tenant, {"tenant": lease.tenant, "job": lease.job}
        terms = [
            {who: search_words.terms(tenant, words) for who, words in said.items()}
            for _, said in cut
        ]
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            tasks.finish(tx, lease)
            job = tx.execute(_transcribed(tenant).where(jobs.c.id == lease.job)).first()
            if job is None:
                return
            same = select(indexed_jobs.c.job).filter_by(tenant=tenant, sha256=job.sha256)
            if tx.execute(same.where(indexed_jobs.c.job > lease.job)).first():
                return
            _remove(tx, tenant, indexed_jobs.c.sha256 == job.sha256)
            about = {"sha256": job.sha256, "language": language, "passages": len(cut)}
            tx.execute(insert(indexed_jobs), owner | about | {"embedder": ""})
            if cut:
                _add(tx, owner, [passage for passage, _ in cut], terms)
            tasks.queue(tx, TaskKind.EMBED, [(tenant, lease.job)])

    def queue_all(self, tenant: str) -> int:
        """Queue every transcript for indexing. Search works meanwhile, job by job."""
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            found = tx.execute(_transcribed(tenant)).scalars().all()
            tasks.queue(tx, TaskKind.INDEX, [(tenant, job) for job in found])
        return len(found)

    def scrub(self) -> None:
        with self.database.read() as tx:
            if not search_words.needs_scrubbing(tx):
                return
        with self.database.write() as tx:
            search_words.scrub(tx)

    def of_job(self, tenant: str, job: str) -> dict[int, Passage]:
        query = select(passages).where(passages.c.tenant == tenant, passages.c.job == job)
        with self.database.read() as tx:
            return {row.id: read_passage(row.lines) for row in tx.execute(query)}


def forget_job(tx: Transaction, tenant: str, job: str) -> None:
    """Remove a job under its tenant's lock. A large FTS5 index is scrubbed in the background."""
    for sha256 in _remove(tx, tenant, indexed_jobs.c.job == job):
        # An older transcript of the recording is indexed in its place.
        others = tx.execute(_transcribed(tenant).where(jobs.c.sha256 == sha256, jobs.c.id != job))
        tasks.queue(tx, TaskKind.INDEX, [(tenant, other.id) for other in others])
    if search_words.is_quick_to_scrub(tx):
        search_words.scrub(tx)


def read_passage(lines: Sequence[Sequence[Any]]) -> Passage:
    return Passage(
        tuple(
            Line(start, end, speaker, text, tuple(map(tuple, marks)))
            for start, end, speaker, text, marks in lines
        )
    )


def _transcribed(tenant: str) -> Select[str, str]:
    finished = select(jobs.c.id, jobs.c.sha256).join(transcripts, transcripts.c.job == jobs.c.id)
    return finished.where(jobs.c.tenant == tenant, jobs.c.erased_at.is_(None))


def _remove(tx: Transaction, tenant: str, which: Any) -> Sequence[str]:
    """Remove indexed jobs. Their passages, terms and vectors are deleted by cascade."""
    gone = delete(indexed_jobs).where(indexed_jobs.c.tenant == tenant, which)
    return tx.execute(gone.returning(indexed_jobs.c.sha256)).scalars().all()


def _add(
    tx: Transaction, owner: dict[str, Any], cut: Sequence[Passage], terms: list[dict[str, str]]
) -> None:
    ids = tx.execute(
        insert(passages).returning(passages.c.id, sort_by_parameter_order=True),
        [owner | {"lines": [astuple(line) for line in passage.lines]} for passage in cut],
    ).scalars()
    spoken = [
        owner | {"passage": passage, "speaker": speaker, "terms": words}
        for passage, said in zip(ids, terms, strict=True)
        for speaker, words in said.items()
    ]
    tx.execute(insert(passage_terms), spoken)
