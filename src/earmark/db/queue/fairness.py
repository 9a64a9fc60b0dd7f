"""Whose turn it is: start-time fair queuing over seconds of audio.

`served` is the audio that a tenant has been given, divided by its weight, and the tenant with the
least goes next. The fair clock follows the lowest `served` among those who want a worker. A tenant
that was idle or held back starts from the clock, so it has banked no credit. Of two who are
level, the one whose last turn is longer ago goes first.
"""

from datetime import datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Double,
    Select,
    Update,
    bindparam,
    func,
    literal_column,
    or_,
    select,
    update,
)

from earmark.db.columns import Moment
from earmark.db.database import ONE, Transaction
from earmark.db.queue.transitions import FAIR_CLOCK, THE_TENANT, has_status
from earmark.db.rows import Row
from earmark.db.schema import installation, jobs, submissions, tenants
from earmark.domain.jobs import Status
from earmark.domain.leases import Lease, Scope

# A claim pays in advance for at most this much; the rest is charged as it is done. Otherwise one
# ten-hour file would cost its tenant every turn for hours before any of it had been served.
MAX_ADVANCE_SECONDS = 300.0
# No job is free, or a flood of empty ones would never lose its turn.
MIN_CHARGE_SECONDS = 1.0

NOW = bindparam("now", type_=Moment)
_REACHED = bindparam("reached", type_=Double)
_CHANGE_TENANT = update(tenants).where(THE_TENANT)
_CATCH_UP = _CHANGE_TENANT.where(tenants.c.served < FAIR_CLOCK).values(served=FAIR_CLOCK)
_ADVANCE_CLOCK = (
    update(installation).where(installation.c.fair_clock < _REACHED).values(fair_clock=_REACHED)
)


def first_job(tx: Transaction, scope: Scope, tenant: str | ColumnElement[str]) -> Select[str]:
    """The job that a worker with this scope would take from this tenant now."""
    return first_job_at(tx.now, scope, tenant)


def first_job_at(
    now: datetime | ColumnElement[datetime], scope: Scope, tenant: str | ColumnElement[str]
) -> Select[str]:
    ready = [jobs.c.available_at <= now]
    if scope.runners is not None:
        ready.append(jobs.c.runner.in_(sorted(scope.runners)))
    if scope.paused:
        ready.append(jobs.c.runner.not_in(sorted(scope.paused)))
    if scope.batch is None:
        queue = select(jobs.c.id).where(jobs.c.tenant == tenant, has_status(Status.QUEUED), *ready)
        return queue.order_by(jobs.c.priority.desc(), jobs.c.id).limit(ONE)
    its_job = select(jobs.c.id).where(jobs.c.id == submissions.c.job, *ready)
    queue = select(submissions.c.job).where(
        submissions.c.tenant == tenant,
        submissions.c.batch == scope.batch,
        submissions.c.queued_priority.is_not(None),
        its_job.correlate(submissions).scalar_subquery().is_not(None),
    )
    return queue.order_by(submissions.c.queued_priority.desc(), submissions.c.job).limit(ONE)


def eligible(tx: Transaction, scope: Scope) -> Select[str, float]:
    """The tenants that a worker could serve now, in turn order. Flat in the queue's length."""
    return eligible_at(tx.now, scope)


def next_in_turn(tx: Transaction, scope: Scope) -> str | None:
    return tx.execute(_next_in_turn(scope), {"now": tx.now}).scalar()


@lru_cache
def _next_in_turn(scope: Scope) -> Select[str, float]:
    return eligible_at(NOW, scope).limit(ONE)


def eligible_at(now: datetime | ColumnElement[datetime], scope: Scope) -> Select[str, float]:
    query = select(tenants.c.name, tenants.c.served).where(
        tenants.c.queued > literal_column("0"),
        ~tenants.c.suspended,
        or_(tenants.c.max_running.is_(None), tenants.c.running < tenants.c.max_running),
        # Not EXISTS, which PostgreSQL may turn into a join over every queued job.
        first_job_at(now, scope, tenants.c.name).scalar_subquery().is_not(None),
    )
    if scope.tenant is not None:
        query = query.where(tenants.c.name == scope.tenant)
    return query.order_by(tenants.c.served, tenants.c.last_claim_at)


def catch_up(tx: Transaction, tenant: str) -> None:
    tx.execute(_CATCH_UP, {"tenant_name": tenant})


def charge_claim(tx: Transaction, tenant: Row, seconds: float) -> dict[str, Any]:
    """Begin a locked tenant's turn. Returns its new columns, for `move` to write."""
    if tenant.served > tenant.fair_clock:
        tx.execute(_ADVANCE_CLOCK, {"reached": tenant.served})
    start = max(tenant.served, tenant.fair_clock)
    return {"served": start + seconds / tenant.weight, "last_claim_at": tx.now}


def correct(tx: Transaction, tenant: Row, lease: Lease, seconds: float) -> None:
    """Charge for more audio than was paid for, or give some back."""
    served = tenant.served + seconds / tenant.weight
    if seconds < 0:
        # Or a tenant that hands its job back would go ahead of the newcomer that it made way for.
        served = max(served, tenant.fair_clock)
    if served != tenant.served:
        tx.execute(_CHANGE_TENANT, {"tenant_name": tenant.name, "served": served})
    if served > tenant.fair_clock:
        tx.execute(_follow_the_last(lease.runners), {"now": tx.now, "reached": served})


@lru_cache
def _follow_the_last(runners: frozenset[str] | None) -> Update:
    """Advance the clock to `reached`, or only as far as a waiting tenant who is behind that."""
    # What nobody else was waiting for leaves no debt. A job that this worker cannot run was not
    # waiting for it, and one that no worker can run would otherwise stop the clock.
    behind = _next_in_turn(Scope(runners)).where(tenants.c.served < _REACHED)
    to = func.coalesce(behind.with_only_columns(tenants.c.served).scalar_subquery(), _REACHED)
    return update(installation).where(installation.c.fair_clock < to).values(fair_clock=to)
