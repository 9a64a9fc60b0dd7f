"""The queue of tasks.

A task's row exists until the task is done. It can be claimed from `due_at` on. A lease moves that
time forward, so the task of a dead process comes due again, and a final failure clears it.
"""

from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, delete, select, update

from earmark.db import rows
from earmark.db.calls.visibility import visible_job
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import jobs, tasks
from earmark.domain.errors import LeaseLost
from earmark.domain.ids import new_id
from earmark.domain.jobs import Failure
from earmark.domain.tasks import Task, TaskKind, TaskLease

MAX_ATTEMPTS = 3
RETRY_DELAY = timedelta(minutes=1)
HAS_ERROR = tasks.c.error_code.is_not(None)
_FRESH = {"token": None, "attempts": 0, "error_code": None, "error_message": None}


class Tasks(Queries):
    def request(self, tenant: str, job: str, kind: TaskKind) -> Task | None:
        """Queue a task unless it is under way. Return it if it failed within `RETRY_DELAY`."""
        its_job = select(jobs.c.id).filter_by(tenant=tenant, id=job, erased_at=None)
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            task = next(iter(read_tasks(tx, tenant=tenant, job=job, kind=kind)), None)
            if task and task.failed and tx.now < task.updated_at + RETRY_DELAY:
                return task
            if (task is None or task.failed) and tx.execute(its_job).first():
                queue(tx, kind, [(tenant, job)])
        return None

    def claim(
        self,
        kind: TaskKind,
        lease_time: timedelta,
        tenant: str | None = None,
        *,
        after: str = "",
        excluding: Collection[str] = (),
    ) -> TaskLease | None:
        """Lease the oldest due task of the next tenant `after` this one, in a circle by name."""
        while True:
            with self.database.read() as tx:  # An idle process takes no write lock.
                due = select(tasks.c.job).where(
                    *_matching(kind=kind, tenant=tenant),
                    tasks.c.due_at <= tx.now,
                    tasks.c.tenant.not_in(excluding),
                )
                first = due.order_by(tasks.c.tenant, tasks.c.due_at).limit(1)
                later = after and tx.execute(first.where(tasks.c.tenant > after)).scalar()
                if not (job := later or tx.execute(first).scalar()):
                    return None
            with self.database.write() as tx:
                lease = {"token": new_id("lease"), "due_at": tx.now + lease_time}
                still_due = (*_matching(job=job, kind=kind), tasks.c.due_at <= tx.now)
                taken = update(tasks).where(*still_due).values(attempts=tasks.c.attempts + 1)
                if row := tx.execute(taken.returning(tasks), lease).first():
                    return rows.build(TaskLease, row, kind=kind)

    def renew(self, lease: TaskLease, lease_time: timedelta) -> None:
        with self.database.write() as tx:
            if not _change(tx, _held(lease), due_at=tx.now + lease_time):
                raise _lost()

    def finish(self, lease: TaskLease) -> None:
        with self.database.write() as tx:
            finish(tx, lease)

    def fail(self, lease: TaskLease, failure: Failure, *, terminal: bool) -> None:
        with self.database.write() as tx:
            due_at = None if terminal or lease.attempts >= MAX_ATTEMPTS else tx.now + RETRY_DELAY
            _change(tx, _held(lease), token=None, due_at=due_at, **_error(failure))

    def hand_back(self, lease: TaskLease, cause: Failure | None = None) -> None:
        """End a lease without counting its attempt. A `cause` is shown as the task's error."""
        error = _error(cause) if cause else {}
        with self.database.write() as tx:
            _change(
                tx, _held(lease), token=None, due_at=tx.now, attempts=lease.attempts - 1, **error
            )

    def leased(self, kind: TaskKind, tenant: str | None) -> list[TaskLease]:
        held = select(tasks).where(tasks.c.token.is_not(None), *_matching(kind=kind, tenant=tenant))
        with self.database.read() as tx:
            return [rows.build(TaskLease, row, kind=kind) for row in tx.execute(held)]

    def retry(self, tenant: str, job: str | None = None, kind: TaskKind | None = None) -> int:
        """Queue the tasks whose last attempt failed, and return how many there were."""
        failed = [HAS_ERROR, tasks.c.token.is_(None), *_matching(tenant=tenant, job=job, kind=kind)]
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            return _change(tx, failed + visible_job(tasks.c.job), due_at=tx.now, **_FRESH)

    def with_errors(self, tenant: str, limit: int | None = None) -> list[Task]:
        """List the tasks whose last attempt failed, those of the newest jobs first."""
        with self.database.read() as tx:
            return read_tasks(tx, HAS_ERROR, *visible_job(tasks.c.job), limit=limit, tenant=tenant)


def read_tasks(
    tx: Transaction, *conditions: ColumnElement[bool], limit: int | None = None, **which: str
) -> list[Task]:
    query = select(tasks).where(*conditions, *_matching(**which))
    return [
        rows.build(Task, row, kind=TaskKind(row.kind), failed=row.due_at is None)
        for row in tx.execute(query.order_by(tasks.c.job.desc(), tasks.c.kind).limit(limit))
    ]


def queue(tx: Transaction, kind: TaskKind, wanted: Iterable[tuple[str, str]]) -> None:
    """Queue a task for each (tenant, job). One that is running loses its lease and starts over."""
    # Sorted, so that two such statements cannot deadlock.
    if new := [{"tenant": tenant, "job": job} for tenant, job in sorted(set(wanted))]:
        fresh = _FRESH | {"due_at": tx.now, "updated_at": tx.now}
        insert = tx.insert(tasks).values(kind=kind, **fresh)
        tx.execute(insert.on_conflict_do_update(index_elements=["job", "kind"], set_=fresh), new)


def finish(tx: Transaction, lease: TaskLease) -> None:
    """Remove a task in the transaction that stores its result, which a stale lease aborts."""
    if not tx.execute(delete(tasks).where(*_held(lease))).rowcount:
        raise _lost()


def cancel(tx: Transaction, of_jobs: ColumnElement[bool], kind: TaskKind | None = None) -> None:
    theirs = tasks.c.job.in_(select(jobs.c.id).where(of_jobs))
    tx.execute(delete(tasks).where(theirs, *_matching(kind=kind)))


def exists(
    job: ColumnElement[str], kind: TaskKind, *conditions: ColumnElement[bool]
) -> ColumnElement[bool]:
    return select(tasks).where(tasks.c.job == job, tasks.c.kind == kind, *conditions).exists()


def _matching(**columns: str | None) -> list[ColumnElement[bool]]:
    return [tasks.c[name] == value for name, value in columns.items() if value is not None]


def _held(lease: TaskLease) -> list[ColumnElement[bool]]:
    return _matching(job=lease.job, token=lease.token)


def _change(tx: Transaction, which: list[ColumnElement[bool]], **values: Any) -> int:
    return tx.execute(update(tasks).where(*which).values(updated_at=tx.now, **values)).rowcount


def _error(failure: Failure) -> dict[str, str]:
    return {"error_code": failure.code, "error_message": failure.message}


def _lost() -> LeaseLost:
    return LeaseLost("The task was queued again, taken over or erased.")
