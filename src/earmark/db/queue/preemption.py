"""Deciding when a running job is preempted, and for which tenant."""

from datetime import timedelta
from functools import lru_cache

from sqlalchemy import Select, bindparam, func, or_, select

from earmark.db.database import ONE, Transaction
from earmark.db.queue import fairness
from earmark.db.schema import attempts, installation, jobs, tenants
from earmark.domain.jobs import AttemptOutcome
from earmark.domain.leases import Lease, Scope

# An idle worker on any machine polls several times within this time. If a job has waited longer,
# no worker is idle, and that is known without a list of workers.
IDLE_WORKER_WAIT = timedelta(seconds=2)
# A tenant's only running job is preempted later, so that a tenant with several loses one first.
ONLY_WORKER_WAIT = timedelta(seconds=15)
# For this long, only a job queued after the claim can preempt. Resuming fetches and hashes the
# whole file again, so long files must not swap at every step.
TIME_SLICE = timedelta(seconds=60)

_IS_IDLE = (tenants.c.running == 0, tenants.c.name != bindparam("holder"))


def waiting_tenant(tx: Transaction, lease: Lease, scope: Scope) -> str | None:
    """Find the first tenant with nothing running whose job should preempt this lease's."""
    if not tx.execute(_any_idle(scope), {"now": tx.now, "holder": lease.tenant}).first():
        return None  # The usual case.
    idle = fairness.eligible(tx.now, scope).where(*_IS_IDLE)
    holder = tx.execute(select(tenants).where(tenants.c.name == lease.tenant)).one()
    clock = tx.execute(select(installation.c.fair_clock)).scalar_one()
    attempt = (attempts.c.job == lease.job) & (attempts.c.number == lease.attempt)
    started_at = tx.execute(select(attempts.c.started_at).where(attempt)).scalar_one()
    most_running = tx.execute(select(func.max(tenants.c.running))).scalar_one()
    wait = ONLY_WORKER_WAIT if holder.running == 1 < most_running else IDLE_WORKER_WAIT

    first, done = jobs.alias("first"), jobs.alias("done")
    next_job = fairness.first_job(tx.now, scope, tenants.c.name)
    its_first = next_job.correlate(tenants).scalar_subquery()
    since = select(first.c.available_at).where(first.c.id == its_first).scalar_subquery()
    finishes = select(func.max(done.c.finished_at)).where(done.c.tenant == tenants.c.name)
    last_finish = finishes.scalar_subquery()
    waiting = idle.where(
        tenants.c.served <= max(holder.served, clock),
        since <= tx.now - wait,
        # The worker that has just finished this tenant's job is about to look for its next.
        or_(last_finish.is_(None), last_finish <= tx.now - IDLE_WORKER_WAIT),
    )
    if tx.now - started_at < TIME_SLICE:
        last_outcome = (
            select(attempts.c.outcome)
            .join(first, (attempts.c.job == first.c.id) & (attempts.c.number == first.c.attempts))
            .where(first.c.id == its_first)
            .scalar_subquery()
        )
        # A job that was just preempted is not new. Otherwise it would preempt the next in turn.
        is_new = last_outcome.is_distinct_from(AttemptOutcome.HANDED_BACK)
        waiting = waiting.where(since > started_at, is_new)
    return tx.execute(waiting.limit(ONE), {"holder": lease.tenant}).scalar()


@lru_cache
def _any_idle(scope: Scope) -> Select[str, float]:
    return fairness.eligible(fairness.NOW, scope).where(*_IS_IDLE).limit(ONE)
