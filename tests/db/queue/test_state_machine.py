from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from earmark.db.calls.objects import State
from earmark.db.schema import installation, metadata
from earmark.domain.errors import (
    Conflict,
    LeaseLost,
    NotFound,
)
from earmark.domain.jobs import Status
from earmark.domain.leases import Lease
from tests.support.queue import (
    CRASH,
    LEASE,
    accept,
    checkpoint,
    claim,
    complete,
)

TENANT_LIMITS = {"acme": 1, "zenith": 2}
# Mostly one of the last few, which are the likeliest to be live.
RECENT = st.sampled_from([0, 0, 0, 1, 2, 5])


@dataclass
class ModelJob:
    id: str
    tenant: str
    due: datetime
    status: Status = Status.QUEUED
    attempts: int = 0
    failures: int = 0
    saved: int = 0
    lease: Lease | None = None
    expires: datetime | None = None
    billed: bool = False

    def leave(self, status):
        self.status, self.lease = status, None

    def fail(self, now, *, terminal=False, wait=True):
        self.failures += 1
        if terminal or self.failures == 3:
            self.leave(Status.FAILED)
            self.saved = 0
        else:
            self.leave(Status.QUEUED)
            self.due = now + timedelta(seconds={1: 10, 2: 30}[self.failures] if wait else 0)


def pick(items, back):
    return list(items)[-1 - back % len(items)]


class Queue(RuleBasedStateMachine):
    """The store beside a plain model of it. Any lease ever granted may be used at any time."""

    def __init__(self, store, clock, seen):
        super().__init__()
        self.store, self.clock, self.seen = store, clock, seen
        self.jobs, self.leases, self.erased = {}, [], []
        with store.database.write() as tx:
            for table in reversed(metadata.sorted_tables):
                if table is not installation:
                    tx.execute(table.delete())
        for tenant, limit in TENANT_LIMITS.items():
            store.tenants.ensure(tenant)
            store.tenants.update(tenant, max_running=limit)

    @initialize()
    def start_with_one_job_failed_one_running_and_one_queued(self):
        self.submit("acme", "a")
        self.claim()
        self.fail(back=0, terminal=True)
        self.submit("acme", "b")
        self.submit("zenith", "a")
        self.claim()

    @rule(tenant=st.sampled_from(list(TENANT_LIMITS)), content=st.sampled_from("abc"))
    def submit(self, tenant, content):
        accepted = accept(self.store, tenant, content)
        assert accepted.submission.duplicate == ((tenant, content) in self.jobs)
        new = ModelJob(accepted.job.id, tenant, self.clock.now)
        job = self.jobs.setdefault((tenant, content), new)
        if job.status is Status.CANCELLED:
            job.status, job.failures, job.due = Status.QUEUED, 0, self.clock.now

    @rule()
    def claim(self):
        running = Counter(job.tenant for job in self.jobs.values() if job.lease)
        first = {}
        for job in self.jobs.values():
            has_room = running[job.tenant] < TENANT_LIMITS[job.tenant] and running.total() < 2
            if job.status is Status.QUEUED and job.due <= self.clock.now and has_room:
                first.setdefault(job.tenant, job)
        lease = claim(self.store, max_running=2)
        assert bool(lease) == bool(first)
        if lease:
            job = first[lease.tenant]
            job.status, job.lease, job.expires = Status.RUNNING, lease, self.clock.now + LEASE
            job.attempts += 1
            assert (lease.job, lease.attempt) == (job.id, job.attempts)
            assert self.store.leases.saved_work(lease).seconds == job.saved
            self.leases.append(lease)

    def fenced(self, back, write):
        """Write under some lease, and return the job if the model says that it is still held."""
        lease = pick(self.leases, back)
        for job in self.jobs.values():
            if job.lease == lease:
                write(lease, job.saved)
                return job
        with pytest.raises(LeaseLost):
            write(lease, 0)
        self.seen.add("stale")
        return None

    @rule(back=RECENT)
    def renew(self, back):
        if job := self.fenced(back, lambda lease, _: self.store.leases.renew(lease, LEASE)):
            job.expires = self.clock.now + LEASE

    @rule(back=RECENT)
    def checkpoint(self, back):
        if job := self.fenced(back, lambda lease, saved: checkpoint(self.store, lease, saved + 5)):
            job.saved, job.failures = job.saved + 5, 0

    @rule(back=RECENT)
    def complete(self, back):
        if job := self.fenced(back, lambda lease, _: complete(self.store, lease)):
            job.leave(Status.SUCCEEDED)

    @rule(back=RECENT, terminal=st.booleans())
    def fail(self, back, terminal):
        def write(lease, _saved):
            self.store.leases.fail(lease, CRASH, terminal=terminal)

        if job := self.fenced(back, write):
            job.fail(self.clock.now, terminal=terminal)

    @rule(back=RECENT)
    def hand_back(self, back):
        if job := self.fenced(back, lambda lease, _: self.store.leases.hand_back(lease)):
            job.leave(Status.QUEUED)

    @rule(seconds=st.sampled_from([30, 10, 20]))
    def wait_expire_and_claim(self, seconds):
        self.clock.advance(seconds)
        overdue = [job for job in self.jobs.values() if job.lease and job.expires <= self.clock.now]
        assert self.store.recovery.expire_leases() == len(overdue)
        for job in overdue:
            job.fail(self.clock.now, wait=False)
            self.seen.add("expired")
        self.claim()

    @rule(back=st.integers(0, 5))
    def cancel(self, back):
        job = pick(self.jobs.values(), back)
        if job.status in (Status.SUCCEEDED, Status.FAILED):
            with pytest.raises(Conflict):
                self.store.control.cancel(job.tenant, job.id)
        else:
            self.store.control.cancel(job.tenant, job.id)
            job.leave(Status.CANCELLED)

    @rule(back=st.integers(0, 5))
    def erase_and_submit_again(self, back):
        tenant, content = pick(self.jobs, back)
        self.erased.append(job := self.jobs.pop((tenant, content)))
        for key in self.store.erasure.job(tenant, job.id):
            self.store.objects.deleted(key, State.DELETED)  # Unlike real keys, a test's repeat.
        with pytest.raises(NotFound):
            self.store.control.cancel(tenant, job.id)
        self.submit(tenant, content)
        self.seen.add("erased")

    @rule()
    def replay(self):
        for job in self.jobs.values():
            if job.status is Status.FAILED:
                self.store.control.replay(job.tenant, job.id)
                job.status, job.failures, job.due = Status.QUEUED, 0, self.clock.now
                self.seen.add("replayed")
            else:
                with pytest.raises(Conflict):
                    self.store.control.replay(job.tenant, job.id)

    @rule()
    def publish(self):
        self.store.outbox.publish()
        for job in (*self.jobs.values(), *self.erased):
            job.billed = job.status is Status.SUCCEEDED

    @invariant()
    def store_agrees_with_the_model(self):
        for tenant in TENANT_LIMITS:
            theirs = [job for job in self.jobs.values() if job.tenant == tenant]
            stored = {job.id: (job.status, job.attempts) for job in self.store.jobs.page(tenant)}
            assert stored == {job.id: (job.status, job.attempts) for job in theirs}
            billed = sorted(entry.job for entry in self.store.ledger.entries(tenant))
            ever = theirs + [job for job in self.erased if job.tenant == tenant]
            assert billed == sorted(job.id for job in ever if job.billed)
            self.seen.update(job.status for job in theirs)
        assert self.store.audit.breaches() == []


@pytest.mark.slow
def test_any_order_of_events_keeps_the_invariants(store, clock):
    seen = set()
    run_state_machine_as_test(
        lambda: Queue(store, clock, seen),
        settings=settings(max_examples=20, stateful_step_count=25),
    )
    assert seen == {*Status, "stale", "expired", "replayed", "erased"}
