import pytest

from earmark.db.tasks import RETRY_DELAY
from earmark.domain.errors import LeaseLost, Unusable
from earmark.domain.jobs import Failure
from earmark.domain.tasks import TaskKind
from tests.support.queue import LEASE, LEASE_SECONDS, accept, race

KIND = TaskKind.PLAYBACK
GONE = Failure.of(Unusable("It is gone.", code="recording_missing"))


def request(store, tenant="acme"):
    job = accept(store, tenant).job
    assert store.tasks.request(tenant, job.id, KIND) is None
    return job.id


def test_tenants_are_served_in_turn(store, clock):
    for tenant in ("busy", "busy", "busy", "quiet", "quiet"):
        request(store, tenant)
        clock.advance(1)
    assert store.tasks.claim(KIND, LEASE, excluding=["busy", "quiet"]) is None
    served = [""]
    while lease := store.tasks.claim(KIND, LEASE, after=served[-1]):
        store.tasks.finish(lease)
        served.append(lease.tenant)
    assert served[1:] == ["busy", "quiet", "busy", "quiet", "busy"]


def test_racing_processes_lease_each_task_once(store):
    jobs = [request(store) for _ in range(4)]
    leases = race(lambda _: store.tasks.claim(KIND, LEASE), range(6))
    assert sorted(lease.job for lease in leases if lease) == jobs


def test_a_silent_process_loses_the_task_and_a_failure_is_tried_again_later(store, clock):
    tasks, job = store.tasks, request(store)
    stalled = tasks.claim(KIND, LEASE)
    tasks.request("acme", job, KIND)
    assert tasks.claim(KIND, LEASE) is None
    clock.advance(LEASE_SECONDS)
    tasks.hand_back(tasks.claim(KIND, LEASE))
    current = tasks.claim(KIND, LEASE)
    assert current.attempts == 2
    with pytest.raises(LeaseLost):
        tasks.renew(stalled, LEASE)
    with pytest.raises(LeaseLost):
        tasks.finish(stalled)

    tasks.fail(current, GONE, terminal=True)
    assert tasks.request("acme", job, KIND).error_code == "recording_missing"
    assert tasks.claim(KIND, LEASE) is None
    clock.advance(RETRY_DELAY.total_seconds())
    assert tasks.request("acme", job, KIND) is None
    assert tasks.claim(KIND, LEASE).attempts == 1


def test_the_third_failure_is_final_until_the_task_is_retried(store, clock):
    tasks, job = store.tasks, request(store)
    for is_final in (False, False, True):
        tasks.fail(tasks.claim(KIND, LEASE), GONE, terminal=False)
        assert [(task.job, task.failed) for task in tasks.with_errors("acme")] == [(job, is_final)]
        assert tasks.claim(KIND, LEASE) is None
        clock.advance(RETRY_DELAY.total_seconds())
    assert tasks.claim(KIND, LEASE) is None
    assert tasks.retry("acme") == 1
    assert tasks.with_errors("acme") == []
    assert tasks.claim(KIND, LEASE).attempts == 1


def test_erasure_ends_a_task_that_a_process_holds(store):
    job = request(store)
    held = store.tasks.claim(KIND, LEASE)
    store.erasure.job("acme", job)
    with pytest.raises(LeaseLost):
        store.tasks.renew(held, LEASE)
    store.tasks.request("acme", job, KIND)
    assert store.tasks.claim(KIND, LEASE) is None
