"""Whose turn it is: start-time fair queuing over seconds of audio.

`served` is the audio that a tenant has been given, divided by its weight, and the tenant with the
least goes next. The fair clock follows the lowest `served` among those who want a worker. A tenant
that was idle or held back starts from the clock, so it has banked no credit. Of two who are
level, the one whose last turn is longer ago goes first.
"""

from sqlalchemy import ColumnElement, Select, case, literal_column, or_, select, update

from earmark.domain.jobs import Status
from earmark.domain.leases import Lease, Scope
from earmark.store.database import Transaction
from earmark.store.rows import Row
from earmark.store.schema import installation, jobs, submissions, tenants
from earmark.store.transitions import has_status

# A claim pays in advance for at most this much; the rest is charged as it is done. Otherwise one
# ten-hour file would cost its tenant every turn for hours before any of it had been served.
MAX_ADVANCE_SECONDS = 300.0
# No job is free, or a flood of empty ones would never lose its turn.
MIN_CHARGE_SECONDS = 1.0


def first_job(tx: Transaction, scope: Scope, tenant: str | ColumnElement[str]) -> Select[str]:
    """The job that a worker with this scope would take from this tenant now."""
    ready = [jobs.c.available_at <= tx.now]
    if scope.runners is not None:
        ready.append(jobs.c.runner.in_(sorted(scope.runners)))
    if scope.paused:
        ready.append(jobs.c.runner.not_in(sorted(scope.paused)))
    if scope.batch is None:
        queue = select(jobs.c.id).where(jobs.c.tenant == tenant, has_status(Status.QUEUED), *ready)
        return queue.order_by(jobs.c.priority.desc(), jobs.c.id).limit(1)
    its_job = select(jobs.c.id).where(jobs.c.id == submissions.c.job, *ready)
    queue = select(submissions.c.job).where(
        submissions.c.tenant == tenant,
        submissions.c.batch == scope.batch,
        submissions.c.queued_priority.is_not(None),
        its_job.correlate(submissions).scalar_subquery().is_not(None),
    )
    return queue.order_by(submissions.c.queued_priority.desc(), submissions.c.job).limit(1)


def eligible(tx: Transaction, scope: Scope) -> Select[str, float]:
    """The tenants that a worker could serve now, in turn order. Flat in the queue's length."""
    query = select(tenants.c.name, tenants.c.served).where(
        tenants.c.queued > literal_column("0"),
        ~tenants.c.suspended,
        or_(tenants.c.max_running.is_(None), tenants.c.running < tenants.c.max_running),
        # Not EXISTS, which PostgreSQL may turn into a join over every queued job.
        first_job(tx, scope, tenants.c.name).scalar_subquery().is_not(None),
    )
    if scope.tenant is not None:
        query = query.where(tenants.c.name == scope.tenant)
    return query.order_by(tenants.c.served, tenants.c.last_claim_at)


def catch_up(tx: Transaction, tenant: str) -> None:
    clock = select(installation.c.fair_clock).scalar_subquery()
    behind = (tenants.c.name == tenant) & (tenants.c.served < clock)
    tx.execute(update(tenants).where(behind).values(served=clock))


def charge_claim(tx: Transaction, tenant: Row, seconds: float) -> None:
    clock = select(installation.c.fair_clock).scalar_subquery()
    start = case((tenants.c.served < clock, clock), else_=tenants.c.served)
    turn = {"served": start + seconds / tenant.weight, "last_claim_at": tx.now}
    tx.execute(update(tenants).where(tenants.c.name == tenant.name).values(turn))
    _advance_clock(tx, tenant.served)


def correct(tx: Transaction, tenant: Row, lease: Lease, seconds: float) -> None:
    """Charge for more audio than was paid for, or give some back."""
    served = tenant.served + seconds / tenant.weight
    tx.execute(update(tenants).where(tenants.c.name == tenant.name), {"served": served})
    if seconds < 0:
        # Or a tenant that hands its job back would go ahead of the newcomer that it made way for.
        catch_up(tx, tenant.name)
    # What nobody else was waiting for leaves no debt. A job that this worker cannot run was not
    # waiting for it, and one that no worker can run would otherwise stop the clock.
    next_up = tx.execute(eligible(tx, Scope(lease.runners)).limit(1)).first()
    _advance_clock(tx, min(served, next_up.served) if next_up else served)


def _advance_clock(tx: Transaction, to: float) -> None:
    tx.execute(update(installation).where(installation.c.fair_clock < to), {"fair_clock": to})
