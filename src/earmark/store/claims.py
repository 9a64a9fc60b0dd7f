"""Giving a worker its next job."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import func, insert, select

from earmark.domain.jobs import Recording, Status
from earmark.domain.leases import Lease, Scope
from earmark.domain.options import Options
from earmark.store import fairness, rows
from earmark.store.database import Database, Lock, Transaction
from earmark.store.leases import give_up
from earmark.store.rows import Row
from earmark.store.schema import attempts, jobs, recordings, revisions, tenants
from earmark.store.transitions import lock_job, lock_tenant, move
from earmark.store.waiting import kept_waiting


class _Outrun(Exception):
    """The chosen tenant's job was cancelled, or its limits changed, before we had its lock."""


@dataclass(frozen=True)
class Claims:
    database: Database

    def claim_next(
        self,
        worker: str,
        lease_time: timedelta,
        scope: Scope | None = None,
        max_running: int | None = None,
    ) -> Lease | None:
        """Take the next job in fair order, unless `max_running` jobs run across all workers."""
        scope = scope or Scope()
        while True:
            try:
                with self.database.write() as tx:
                    # Limits are counted and then acted on, so claims must not overlap.
                    tx.lock(Lock.CLAIM)
                    if max_running is not None and _running(tx) >= max_running:
                        return None
                    name = tx.execute(fairness.eligible(tx, scope).limit(1)).scalar()
                    if name is None:
                        return None
                    return _start(tx, *_lock_first(tx, scope, name), worker, lease_time, scope)
            except _Outrun:
                continue  # In a new transaction, which lets go of that tenant's lock.

    def is_in_the_way(self, lease: Lease, scope: Scope) -> bool:
        """Whether `make_way` is worth a checkpoint. It only reads, so it can be asked often."""
        with self.database.read() as tx:
            return kept_waiting(tx, lease, scope) is not None

    def make_way(
        self, lease: Lease, worker: str, lease_time: timedelta, scope: Scope
    ) -> Lease | None:
        """Exchange this job for that of a tenant kept waiting. None, and no change, if none is.

        It is one transaction, so the next worker to ask finds that tenant with a job running.
        """
        with suppress(_Outrun), self.database.write() as tx:
            tx.lock(Lock.CLAIM)
            if name := kept_waiting(tx, lease, scope):
                # Two tenants' locks, both before the fair clock's. The claim lock makes that
                # safe: nobody without it ever holds one tenant and waits for another.
                lock_tenant(tx, lease.tenant)
                tenant, job = _lock_first(tx, scope, name)
                give_up(tx, lease)
                return _start(tx, tenant, job, worker, lease_time, scope)
        return None


def _running(tx: Transaction) -> int:
    # Not a count of running jobs, for which SQLite reads an index of all jobs.
    return tx.execute(select(func.sum(tenants.c.running))).scalar() or 0


def _lock_first(tx: Transaction, scope: Scope, name: str) -> tuple[Row, Row]:
    tenant = lock_tenant(tx, name)
    del tx.now  # The lock may have been slow to come, and the lease must not start in the past.
    at_limit = tenant.max_running is not None and tenant.running >= tenant.max_running
    first = fairness.first_job(tx, scope, name).correlate(None).scalar_subquery()
    job = lock_job(tx, jobs.c.id == first)
    if job is None or at_limit or tenant.suspended:
        raise _Outrun
    return tenant, job


def _start(
    tx: Transaction, tenant: Row, job: Row, worker: str, lease_time: timedelta, scope: Scope
) -> Lease:
    # The attempt is counted now: a file that kills its worker must still run out of attempts.
    number, token = job.attempts + 1, secrets.token_hex(16)
    left = job.estimated_seconds - job.seconds_saved
    advance = max(fairness.MIN_CHARGE_SECONDS, min(left, fairness.MAX_ADVANCE_SECONDS))
    move(
        tx,
        job,
        Status.RUNNING,
        attempts=number,
        lease_token=token,
        lease_expires_at=tx.now + lease_time,
        seconds_charged=job.seconds_saved + advance,
    )
    attempt = {
        "job": job.id,
        "number": number,
        "worker": worker,
        "lease_token": token,
        "started_at": tx.now,
        "resumed_at_second": job.seconds_saved,
    }
    tx.execute(insert(attempts), attempt)
    work = tx.execute(
        select(recordings, revisions.c.options)
        .join(revisions, revisions.c.tenant == recordings.c.tenant)
        .where(recordings.c.id == job.recording, revisions.c.id == job.profile)
    ).one()
    fairness.charge_claim(tx, tenant, advance)
    options, recording = Options.from_json(work.options), rows.build(Recording, work)
    return Lease(job.tenant, job.id, number, token, options, recording, scope.runners)
