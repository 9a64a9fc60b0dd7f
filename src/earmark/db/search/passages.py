"""Writing the search index. All of it can be made again from the transcripts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import Select, delete, func, insert, select, update

from earmark.db.database import Database, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import (
    index_queue,
    indexed_jobs,
    jobs,
    passage_terms,
    passages,
    transcripts,
)
from earmark.db.search import words as search_words
from earmark.domain.ids import new_id
from earmark.domain.jobs import Accepted, Status
from earmark.domain.search import Line, Passage

_RETRY_AFTER = timedelta(minutes=1)

Said = Mapping[str, Sequence[str]]
"""The folded words of a passage, by folded speaker."""


@dataclass(frozen=True)
class Work:
    """Each request to index a job has a new token, so work on an older text is never saved."""

    tenant: str
    job: str
    token: str


@dataclass(frozen=True)
class Passages:
    database: Database

    def waiting(self, tenant: str | None, limit: int = 100) -> list[Work]:
        """For None, every tenant's in turn."""
        queue = index_queue.c
        turn = func.row_number().over(partition_by=queue.tenant, order_by=queue.job)
        query = select(queue.tenant, queue.job, queue.token).order_by(turn).limit(limit)
        if tenant is not None:
            query = query.where(queue.tenant == tenant)
        with self.database.read() as tx:
            return [Work(*row) for row in tx.execute(query.where(queue.due_at <= tx.now))]

    def save(self, work: Work, language: str | None, cut: Sequence[tuple[Passage, Said]]) -> None:
        """Replace what is indexed for the job's recording, unless that is of a newer job."""
        terms = [
            {who: search_words.terms(work.tenant, words) for who, words in said.items()}
            for _, said in cut
        ]
        with self.database.write() as tx:
            lock_tenant(tx, work.tenant)
            if not tx.execute(delete(index_queue).where(*_is(work))).rowcount:
                return
            job = tx.execute(_transcribed(work.tenant).where(jobs.c.id == work.job)).first()
            if job is None:
                return
            sha256 = job.sha256
            newer = select(indexed_jobs.c.job).where(
                indexed_jobs.c.tenant == work.tenant,
                indexed_jobs.c.sha256 == sha256,
                indexed_jobs.c.job > work.job,
            )
            if tx.execute(newer).first():
                return
            _remove(tx, work.tenant, indexed_jobs.c.sha256 == sha256)
            about = {"sha256": sha256, "language": language, "passages": len(cut), "embedder": ""}
            tx.execute(insert(indexed_jobs), vars(work) | about)
            if cut:
                _add(tx, work, [passage for passage, _ in cut], terms)

    def postpone(self, work: Work) -> None:
        with self.database.write() as tx:
            tx.execute(update(index_queue).where(*_is(work)), {"due_at": tx.now + _RETRY_AFTER})

    def queue_all(self, tenant: str) -> int:
        """Search goes on working meanwhile: each job's rows are replaced in one transaction."""
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            found = tx.execute(_transcribed(tenant)).scalars().all()
            _queue(tx, [(tenant, job) for job in found], again=True)
        return len(found)

    def follow_names(self, accepted: Iterable[Accepted]) -> None:
        """A duplicate submission may give the speakers of a finished job other names."""
        renamed = {
            (one.job.tenant, one.job.id)
            for one in accepted
            if one.job.status is Status.SUCCEEDED and one.submission.details.speakers
        }
        if renamed:
            with self.database.write() as tx:
                _queue(tx, list(renamed), again=True)

    def scrub(self) -> None:
        with self.database.read() as tx:
            if not search_words.needs_scrubbing(tx):
                return
        with self.database.write() as tx:
            search_words.scrub(tx)

    def count_waiting(self, tenant: str) -> int:
        with self.database.read() as tx:
            query = select(func.count()).where(index_queue.c.tenant == tenant)
            return int(tx.execute(query).scalar_one())

    def of_job(self, tenant: str, job: str) -> dict[int, Passage]:
        query = select(passages).where(passages.c.tenant == tenant, passages.c.job == job)
        with self.database.read() as tx:
            return {row.id: read_passage(row.lines) for row in tx.execute(query)}


def queue_job(tx: Transaction, tenant: str, job: str) -> None:
    """Ask for a job to be indexed again. Call it in the transaction that changes its text."""
    _queue(tx, [(tenant, job)], again=True)


def queue_finished(tx: Transaction, finished: Sequence[tuple[str, str]]) -> None:
    _queue(tx, finished, again=False)


def forget_job(tx: Transaction, tenant: str, job: str) -> None:
    """Call it under the tenant's lock. A large FTS5 index is left for an indexer to scrub."""
    tx.execute(delete(index_queue).where(index_queue.c.tenant == tenant, index_queue.c.job == job))
    for sha256 in _remove(tx, tenant, indexed_jobs.c.job == job):
        # An older transcript of the recording now stands for it.
        others = tx.execute(_transcribed(tenant).where(jobs.c.sha256 == sha256, jobs.c.id != job))
        _queue(tx, [(tenant, other.id) for other in others], again=True)
    if search_words.is_quick_to_scrub(tx):
        search_words.scrub(tx)


def read_passage(lines: Sequence[Sequence[Any]]) -> Passage:
    return Passage(
        tuple(
            Line(start, end, speaker, text, tuple(map(tuple, marks)))
            for start, end, speaker, text, marks in lines
        )
    )


def _is(work: Work) -> list[Any]:
    return [index_queue.c[name] == value for name, value in vars(work).items()]


def _transcribed(tenant: str) -> Select[str, str]:
    finished = select(jobs.c.id, jobs.c.sha256).join(transcripts, transcripts.c.job == jobs.c.id)
    return finished.where(jobs.c.tenant == tenant, jobs.c.erased_at.is_(None))


def _queue(tx: Transaction, wanted: Sequence[tuple[str, str]], *, again: bool) -> None:
    if not wanted:
        return
    new = tx.insert(index_queue)
    renewed = {"token": new.excluded.token, "due_at": new.excluded.due_at}
    statement = (
        new.on_conflict_do_update(index_elements=["job"], set_=renewed)
        if again
        else new.on_conflict_do_nothing()
    )
    request = {"token": new_id("idx"), "due_at": tx.now}
    # In one order, so that two such statements cannot wait for each other.
    tx.execute(statement, [request | {"tenant": t, "job": job} for t, job in sorted(wanted)])


def _remove(tx: Transaction, tenant: str, which: Any) -> Sequence[str]:
    """Passages, terms and vectors follow by cascade."""
    gone = delete(indexed_jobs).where(indexed_jobs.c.tenant == tenant, which)
    return tx.execute(gone.returning(indexed_jobs.c.sha256)).scalars().all()


def _add(
    tx: Transaction, work: Work, cut: Sequence[Passage], terms: Sequence[Mapping[str, str]]
) -> None:
    owner = {"tenant": work.tenant, "job": work.job}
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
