"""The operator's view across tenants: ids, codes and figures, and no speech or file names.

No read here grows with the number of queued or succeeded jobs.
"""

from collections.abc import Iterator, Mapping
from itertools import accumulate

from sqlalchemy import ColumnElement, func, select

from earmark.db import rows
from earmark.db.broker_upkeep import IS_UNPARKED
from earmark.db.calls.jobs import within
from earmark.db.database import Queries, Transaction
from earmark.db.processes import ALIVE_FOR
from earmark.db.queue.transitions import has_status
from earmark.db.schema import attempts, broker_survey, events, jobs, submissions, tenants, workers
from earmark.db.tallies import LATENCY_BOUNDS, UNBOUNDED, Tally, read_tallies, seconds_since
from earmark.db.tasks import HAS_ERROR
from earmark.domain.jobs import AttemptOutcome, Status
from earmark.domain.overview import (
    Backlog,
    BrokerQueue,
    BrokerStatus,
    BusyWorker,
    DeadLetter,
    DeadLetterFilter,
    Process,
    Queue,
    Snapshot,
    Totals,
)


class Overview(Queries):
    def snapshot(self) -> Snapshot:
        with self.database.read() as tx:
            failed = {row.error_code: row.jobs for row in tx.execute(_FAILED_BY_CODE)}
            unpublished, oldest = tx.execute(_UNPUBLISHED).one()
            busy = [rows.build(BusyWorker, row) for row in tx.execute(_BUSY_WORKERS)]
            backlog = Backlog(unpublished, seconds_since(tx, oldest))
            alive = _processes(tx, {worker.name: worker.running for worker in busy})
            broker = _broker(tx, alive)
            queue, totals, broken = _queue(tx), _totals(tx), tx.execute(_FAILED_TASKS).scalar_one()
            return Snapshot(tx.now, queue, busy, alive, broker, failed, broken, backlog, totals)

    def broker(self) -> BrokerStatus:
        with self.database.read() as tx:
            return _broker(tx, _processes(tx, {}))

    def dead_letters(
        self,
        only: DeadLetterFilter,
        *,
        past: str | None = None,
        limit: int = 50,
        newest_first: bool = True,
    ) -> list[DeadLetter]:
        """List failed jobs. Pass the last job as `past` for the next page."""
        query = select(jobs).where(has_status(Status.FAILED), *_matching(only))
        if past is not None:
            query = query.where(jobs.c.id < past if newest_first else jobs.c.id > past)
        query = query.order_by(jobs.c.id.desc() if newest_first else jobs.c.id).limit(limit)
        with self.database.read() as tx:
            found = tx.execute(query)
            return [rows.build(DeadLetter, r, job=r.id, failed_at=r.finished_at) for r in found]


_FAILED_BY_CODE = (
    select(jobs.c.error_code, func.count().label("jobs"))
    .where(has_status(Status.FAILED))
    .group_by(jobs.c.error_code)
)
_FAILED_TASKS = select(func.count()).where(HAS_ERROR)
_UNPUBLISHED = select(func.count(), func.min(events.c.created_at)).where(
    events.c.published_at.is_(None)
)
_BUSY_WORKERS = (
    select(
        attempts.c.worker.label("name"),
        func.count().label("running"),
        func.min(attempts.c.started_at).label("busy_since"),
        func.max(jobs.c.lease_expires_at).label("lease_expires_at"),
    )
    .join_from(
        jobs, attempts, (attempts.c.job == jobs.c.id) & (attempts.c.number == jobs.c.attempts)
    )
    # The second condition is redundant, but makes SQLite use the index of running jobs.
    .where(has_status(Status.RUNNING), jobs.c.lease_expires_at.is_not(None))
    .group_by(attempts.c.worker)
    .order_by(attempts.c.worker)
)
_OLDEST_QUEUED = (
    select(jobs.c.created_at)
    # Use a range, since with `=` PostgreSQL may scan every finished job by id.
    .where(jobs.c.tenant == tenants.c.name, jobs.c.status.between(Status.QUEUED, Status.QUEUED))
    .order_by(jobs.c.status, jobs.c.id)
    .limit(1)
    .scalar_subquery()
)
_BUSY_TENANTS = select(
    tenants.c.suspended, tenants.c.queued, tenants.c.running, _OLDEST_QUEUED.label("oldest")
).where(tenants.c.queued + tenants.c.running > 0)


def _queue(tx: Transaction) -> Queue:
    busy = tx.execute(_BUSY_TENANTS).all()
    served = [tenant for tenant in busy if not tenant.suspended]
    return Queue(
        queued=sum(tenant.queued for tenant in served),
        held=sum(tenant.queued for tenant in busy if tenant.suspended),
        running=sum(tenant.running for tenant in busy),
        oldest_age_seconds=max((seconds_since(tx, t.oldest) for t in served), default=0.0),
    )


def _processes(tx: Transaction, running: Mapping[str, int]) -> list[Process]:
    alive = select(workers).where(workers.c.last_seen_at >= tx.now - ALIVE_FOR)
    found = tx.execute(alive.order_by(workers.c.name))
    return [rows.build(Process, row, running=running.get(row.name, 0)) for row in found]


def _broker(tx: Transaction, alive: list[Process]) -> BrokerStatus:
    links = [process.broker_connected for process in alive if process.broker_connected is not None]
    if not links:
        return BrokerStatus(configured=False, reachable=False, seen_at=None, queues=[], unparked=0)
    survey = tx.execute(select(broker_survey)).first()
    counts = sorted(survey.queues.items()) if survey else []
    return BrokerStatus(
        configured=True,
        reachable=any(links),
        seen_at=survey.seen_at if survey else None,
        queues=[BrokerQueue(name, **found) for name, found in counts],
        unparked=tx.execute(select(func.count()).where(IS_UNPARKED)).scalar_one(),
    )


def _totals(tx: Transaction) -> Totals:
    tallies = read_tallies(tx)
    bounds = [*map(str, LATENCY_BOUNDS), UNBOUNDED]
    so_far = accumulate(tallies[Tally.LATENCIES][bound] for bound in bounds)
    milliseconds = tallies[Tally.MILLISECONDS]
    return Totals(
        attempts={str(outcome): tallies[Tally.ATTEMPTS][outcome] for outcome in AttemptOutcome},
        failures=dict(tallies[Tally.FAILURES]),
        transcripts_within=dict(zip(bounds, so_far, strict=True)),
        latency_seconds=milliseconds["latency"] / 1000,
        audio_seconds=milliseconds["audio"] / 1000,
        work_seconds=milliseconds["work"] / 1000,
    )


def _matching(only: DeadLetterFilter) -> Iterator[ColumnElement[bool]]:
    if only.tenant is not None:
        yield jobs.c.tenant == only.tenant
    if only.job is not None:
        yield jobs.c.id == only.job
    if only.batch is not None:
        yield jobs.c.id.in_(select(submissions.c.job).where(submissions.c.batch == only.batch))
    if only.error_code is not None:
        yield jobs.c.error_code == only.error_code
    yield from within(jobs.c.finished_at, only.failed)
