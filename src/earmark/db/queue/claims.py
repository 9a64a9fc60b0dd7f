"""Claiming jobs: a worker's next job, or another tenant's job that preempts its current one."""

import secrets
from contextlib import suppress
from dataclasses import fields, replace
from datetime import timedelta
from functools import lru_cache
from typing import Any

from sqlalchemy import Select, bindparam, func, insert, literal_column, select

from earmark.db.database import ONE, Lock, Queries, Transaction, Waits
from earmark.db.queue import fairness
from earmark.db.queue.leases import hand_back
from earmark.db.queue.preemption import waiting_tenant
from earmark.db.queue.transitions import lock_tenant, move
from earmark.db.rows import Row
from earmark.db.schema import attempts, jobs, recordings, revisions, tenants
from earmark.domain.errors import LockTimeout
from earmark.domain.jobs import Recording, Status
from earmark.domain.leases import Lease, Scope
from earmark.domain.options import Options

_ANY_QUEUED = select(tenants.c.name).where(tenants.c.queued > literal_column("0")).limit(ONE)
# Not a count of running jobs, for which SQLite reads an index of all jobs.
_RUNNING = select(func.coalesce(func.sum(tenants.c.running), literal_column("0")))
_ITS_REVISION = (revisions.c.tenant == jobs.c.tenant) & (revisions.c.id == jobs.c.profile)
_ADD_ATTEMPT = insert(attempts)
_CLAIM_WAITS = Waits(for_lock=15, idle=3)
_TENANT_WAITS = Waits(for_lock=2, idle=3)


class _StaleChoice(Exception):
    """The chosen tenant's job was cancelled, or its limits changed, before it was locked."""


class Claims(Queries):
    def claim_next(
        self,
        worker: str,
        lease_time: timedelta,
        scope: Scope | None = None,
        max_running: int | None = None,
    ) -> Lease | None:
        """Take the next job in fair order, unless `max_running` jobs run across all workers."""
        scope = scope or Scope()
        with self.database.read() as tx:
            if not tx.execute(_ANY_QUEUED).first():
                return None  # An idle worker's poll costs one query, and takes no lock.
        while True:
            name = None
            try:
                with self.database.write(_CLAIM_WAITS) as tx:
                    # Limits are counted and then acted on, so claims must not overlap.
                    tx.lock(Lock.CLAIM)
                    if max_running is not None and tx.execute(_RUNNING).one()[0] >= max_running:
                        return None
                    if name := fairness.next_tenant(tx, scope):
                        return _start(tx, *_lock_first(tx, scope, name), worker, lease_time, scope)
            except _StaleChoice:
                continue  # In a new transaction, which releases that tenant's lock.
            except LockTimeout:
                if name is None:
                    raise
                scope = replace(scope, locked=scope.locked | {name})
                continue
            if not scope.locked or not self._wait_for_tenant(min(scope.locked)):
                return None
            scope = replace(scope, locked=frozenset())

    def _wait_for_tenant(self, name: str) -> bool:
        """Wait for a tenant that was passed over, without the claim lock. Tell if it came free."""
        with suppress(LockTimeout), self.database.write(_TENANT_WAITS) as tx:
            lock_tenant(tx, name)
            return True
        return False

    def should_preempt(self, lease: Lease, scope: Scope) -> bool:
        """Return whether `preempt` would find a job. It only reads, so it can be called often."""
        with self.database.read() as tx:
            return waiting_tenant(tx, lease, scope) is not None

    def preempt(
        self, lease: Lease, worker: str, lease_time: timedelta, scope: Scope
    ) -> Lease | None:
        """Hand this job back and claim a waiting tenant's. If none waits, change nothing.

        It is one transaction, so the next worker to ask finds that tenant with a job running.
        """
        with suppress(_StaleChoice, LockTimeout), self.database.write(_CLAIM_WAITS) as tx:
            tx.lock(Lock.CLAIM)
            if name := waiting_tenant(tx, lease, scope):
                # Both tenants are locked before the fair clock. This cannot deadlock, because
                # only the holder of the claim lock ever locks two tenants.
                lock_tenant(tx, lease.tenant)
                tenant, job = _lock_first(tx, scope, name)
                hand_back(tx, lease)
                return _start(tx, tenant, job, worker, lease_time, scope)
        return None


@lru_cache
def _first_job_to_run(scope: Scope) -> Select[*tuple[Any, ...]]:
    """Build the query that locks a tenant's next job and reads its recording and options."""
    first = fairness.first_job(fairness.NOW, scope, bindparam("tenant"))
    return (
        select(jobs, recordings, revisions.c.options)
        .select_from(jobs.join(recordings).join(revisions, _ITS_REVISION))
        .where(jobs.c.id == first.correlate(None).scalar_subquery())
        .with_for_update(of=jobs, key_share=True)
    )


def _lock_first(tx: Transaction, scope: Scope, name: str) -> tuple[Row, Row]:
    tenant = lock_tenant(tx, name)
    at_limit = tenant.max_running is not None and tenant.running >= tenant.max_running
    job = tx.execute(_first_job_to_run(scope), {"now": tx.now, "tenant": name}).first()
    if job is None or at_limit or tenant.suspended:
        raise _StaleChoice
    return tenant, job


def _start(
    tx: Transaction, tenant: Row, job: Row, worker: str, lease_time: timedelta, scope: Scope
) -> Lease:
    # The attempt is counted now: a file that kills its worker must still run out of attempts.
    number, token = job.attempts + 1, secrets.token_hex(16)
    left = job.estimated_seconds - job.seconds_saved
    recording = Recording(*(job._mapping[recordings.c[f.name]] for f in fields(Recording)))
    if raw_format := job._mapping[jobs.c.raw_format] or recording.likely_format:
        recording = replace(
            recording, raw_format=raw_format, estimated_seconds=job.estimated_seconds
        )
    advance = max(fairness.MIN_CHARGE_SECONDS, min(left, fairness.MAX_ADVANCE_SECONDS))
    move(
        tx,
        job,
        Status.RUNNING,
        fairness.charge_claim(tx, tenant, advance),
        attempts=number,
        raw_format=raw_format,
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
    tx.execute(_ADD_ATTEMPT, attempt)
    options = Options.from_json(job.options)
    return Lease(job.tenant, job.id, number, token, options, recording, scope.runners, job.failures)
