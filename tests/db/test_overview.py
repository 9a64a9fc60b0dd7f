from datetime import timedelta

from earmark.domain.overview import Backlog, DeadLetterFilter, Queue
from earmark.domain.usage import Period
from tests.support.queue import CRASH, LEASE, claim, complete, expire, submit


def test_queue_leaves_a_suspended_tenants_jobs_out_of_its_depth_and_age(store, clock):
    assert store.overview.snapshot().queue == Queue(0, 0, 0, 0)
    submit(store, "dormant")
    store.tenants.update("dormant", suspended=True)
    for _ in range(3):
        clock.advance(100)
        submit(store)
    claim(store, "far.away")

    seen = store.overview.snapshot()

    assert seen.queue == Queue(queued=2, held=1, running=1, oldest_age_seconds=100)
    [worker] = seen.workers
    assert (worker.name, worker.running) == ("far.away", 1)
    assert worker.lease_expires_at == clock.now + LEASE


def test_totals_follow_a_job_through_an_expiry_a_failure_and_a_replay(store, clock):
    job = submit(store, seconds=120)
    claim(store)
    expire(store, clock)
    store.leases.fail(claim(store), CRASH, terminal=True)
    assert store.overview.snapshot().dead_letters == {"engine_crashed": 1}
    store.control.replay("acme", job)
    store.outbox.publish()
    lease = claim(store)
    clock.advance(10)
    complete(store, lease)
    clock.advance(7)

    seen = store.overview.snapshot()

    totals = seen.totals
    assert (seen.dead_letters, seen.workers, seen.events) == ({}, [], Backlog(1, 7))
    ended = {outcome: number for outcome, number in totals.attempts.items() if number}
    assert ended == {"expired": 1, "failed": 1, "succeeded": 1}
    assert totals.failures == {"lease_expired": 1, "engine_crashed": 1}
    assert (totals.latency_seconds, totals.work_seconds, totals.audio_seconds) == (40, 40, 120)
    assert [totals.transcripts_within[bound] for bound in ("30", "60", "+Inf")] == [0, 1, 1]


def test_dead_letters_filter_by_tenant_batch_code_and_time_of_failure(store, clock):
    store.tenants.ensure("acme")
    batch, start = store.intake.open_batch("acme"), clock.now
    first, second = submit(store, batch=batch), submit(store, "zenith")
    for tenant in ("acme", "zenith"):
        store.leases.fail(claim(store, tenant=tenant), CRASH, terminal=True)
        clock.advance(60)
    submit(store, batch=batch)
    complete(store, claim(store))

    def found(**only):
        return [letter.job for letter in store.overview.dead_letters(DeadLetterFilter(**only))]

    between = start + timedelta(seconds=60)
    assert found() == found(error_code=CRASH.code) == [second, first]
    assert found(tenant="zenith") == found(failed=Period(start=between)) == [second]
    assert found(batch=batch) == found(failed=Period(end=between)) == [first]
    assert found(error_code="other") == found(tenant="zenith", batch=batch) == []
