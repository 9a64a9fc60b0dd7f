"""Choosing the next tenant, by start-time fair queuing over seconds of audio.

`served` is the audio that a tenant has been given, divided by its weight, and the tenant with the
least goes next. The fair clock follows the lowest `served` among the tenants with a job ready. A
tenant that was idle or at its limit starts from the clock, so it saves up no credit. A tie goes to
the tenant whose last claim is older.
"""

from collections.abc import Iterable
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

from earmark.db.columns import Moment, has_only_keys
from earmark.db.database import ONE, Transaction
from earmark.db.queue.transitions import FAIR_CLOCK, THE_TENANT, has_status
from earmark.db.rows import Row
from earmark.db.schema import installation, jobs, revisions, submissions, tenants
from earmark.domain.jobs import Status
from earmark.domain.leases import Lease, Scope
from earmark.domain.options import CHANNEL_MODES, OPTION_NAMES

# A claim pays in advance for at most this much; the rest is charged as it is done. Otherwise one
# ten-hour file would cost its tenant every turn for hours before any of it had been served.
MAX_ADVANCE_SECONDS = 300.0
# Without a minimum, a tenant with many empty files would always stay first.
MIN_CHARGE_SECONDS = 1.0

NOW = bindparam("now", type_=Moment)
_REACHED = bindparam("reached", type_=Double)
_CHANGE_TENANT = update(tenants).where(THE_TENANT)
_CATCH_UP = _CHANGE_TENANT.where(tenants.c.served < FAIR_CLOCK).values(served=FAIR_CLOCK)


def _quoted(names: Iterable[str]) -> list[ColumnElement[str]]:
    return [literal_column(f"'{name}'") for name in names]


_known = revisions.alias("known")
# During a rolling upgrade, a newer process may accept options that this one cannot run.
HAS_KNOWN_OPTIONS = (
    select(_known.c.id)
    .where(
        _known.c.tenant == jobs.c.tenant,
        _known.c.id == jobs.c.profile,
        has_only_keys(_known.c.options, *_quoted(OPTION_NAMES)),
        func.coalesce(_known.c.options["channels"].as_string(), "auto").in_(_quoted(CHANNEL_MODES)),
    )
    .correlate(jobs)
    .scalar_subquery()
    .is_not(None)
)


def first_job(
    now: datetime | ColumnElement[datetime], scope: Scope, tenant: str | ColumnElement[str]
) -> Select[str]:
    """Select the job that a worker with this scope would take from this tenant."""
    ready = [jobs.c.available_at <= now, HAS_KNOWN_OPTIONS]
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


def next_tenant(tx: Transaction, scope: Scope) -> str | None:
    return tx.execute(_next_tenant(scope), {"now": tx.now}).scalar()


@lru_cache
def _next_tenant(scope: Scope) -> Select[str, float]:
    return eligible(NOW, scope).limit(ONE)


def eligible(now: datetime | ColumnElement[datetime], scope: Scope) -> Select[str, float]:
    """Select the tenants that a worker could serve, in order, by their first jobs."""
    query = select(tenants.c.name, tenants.c.served).where(
        tenants.c.queued > literal_column("0"),
        ~tenants.c.suspended,
        or_(tenants.c.max_running.is_(None), tenants.c.running < tenants.c.max_running),
        # Not EXISTS, which PostgreSQL may turn into a join over every queued job.
        first_job(now, scope, tenants.c.name).scalar_subquery().is_not(None),
    )
    if scope.locked:
        query = query.where(tenants.c.name.not_in(sorted(scope.locked)))
    if scope.tenant is not None:
        query = query.where(tenants.c.name == scope.tenant)
    return query.order_by(tenants.c.served, tenants.c.last_claim_at)


def catch_up(tx: Transaction, tenant: str) -> None:
    tx.execute(_CATCH_UP, {"tenant_name": tenant})


def charge_claim(tx: Transaction, tenant: Row, seconds: float) -> dict[str, Any]:
    """Charge a locked tenant for a claim, and return its new columns for `move` to write."""
    if tenant.served > tenant.fair_clock:
        tx.execute(_ADVANCE_CLOCK, {"reached": tenant.served})
    start = max(tenant.served, tenant.fair_clock)
    return {"served": start + seconds / tenant.weight, "last_claim_at": tx.now}


def correct_charge(tx: Transaction, tenant: Row, lease: Lease, seconds: float) -> None:
    """Charge for audio beyond what the claim paid for, or refund what was not done."""
    served = tenant.served + seconds / tenant.weight
    if seconds < 0:
        # Otherwise a preempted tenant would go ahead of the tenant that preempted it.
        served = max(served, tenant.fair_clock)
    if served != tenant.served:
        tx.execute(_CHANGE_TENANT, {"tenant_name": tenant.name, "served": served})
    if served > tenant.fair_clock:
        tx.execute(_advance_clock_for(lease.runners), {"now": tx.now, "reached": served})


@lru_cache
def _advance_clock_for(runners: frozenset[str] | None) -> Update:
    """Advance the clock to `reached`, or only as far as a waiting tenant who is behind that."""
    # Work done while no other tenant waited is not held against a tenant later. Only jobs that
    # this worker can run count as waiting, or one that no worker can run would stop the clock.
    behind = _next_tenant(Scope(runners)).where(tenants.c.served < _REACHED)
    to = func.coalesce(behind.with_only_columns(tenants.c.served).scalar_subquery(), _REACHED)
    return _advance_clock(to)


def _advance_clock(to: ColumnElement[float]) -> Update:
    # A paused process may hold this row. The next claim makes up for an advance that is skipped.
    clock = installation.alias("clock")
    free = (
        select(clock.c.id)
        .where(clock.c.fair_clock < to)
        .with_for_update(of=clock, skip_locked=True)
    )
    return update(installation).where(installation.c.id.in_(free)).values(fair_clock=to)


_ADVANCE_CLOCK = _advance_clock(_REACHED)
