from earmark.db.calls.playbacks import FAILURE_STANDS
from earmark.domain.errors import Unusable
from tests.support.queue import LEASE, LEASE_SECONDS, accept


def wish(store, tenant="acme"):
    job = accept(store, tenant).job
    assert store.playbacks.wish(tenant, job.recording) is None
    return job


def test_tenants_are_served_in_turn(store, clock):
    for tenant in ("busy", "busy", "busy", "quiet", "quiet"):
        wish(store, tenant)
        clock.advance(1)
    assert store.playbacks.take(LEASE, passing_over=["busy", "quiet"]) is None
    served = []
    while taken := store.playbacks.take(LEASE):
        store.playbacks.settle(taken)
        served.append(taken.recording.tenant)
        clock.advance(1)
    assert served == ["busy", "quiet", "busy", "quiet", "busy"]


def test_a_silent_worker_loses_the_wish_and_a_failure_is_tried_again_later(store, clock):
    playbacks, recording = store.playbacks, wish(store).recording
    stalled = playbacks.take(LEASE)
    playbacks.wish("acme", recording)
    assert playbacks.take(LEASE) is None
    clock.advance(LEASE_SECONDS)
    playbacks.hand_back(playbacks.take(LEASE))
    current = playbacks.take(LEASE)
    assert current.tries == 2
    assert not playbacks.renew(stalled, LEASE)

    playbacks.settle(current, Unusable("It is gone.", code="recording_missing"))
    assert playbacks.wish("acme", recording).code == "recording_missing"
    assert playbacks.take(LEASE) is None
    clock.advance(FAILURE_STANDS.total_seconds())
    assert playbacks.wish("acme", recording) is None
    assert playbacks.take(LEASE).tries == 1


def test_erasure_ends_a_wish_that_a_worker_holds(store):
    job = wish(store)
    held = store.playbacks.take(LEASE)
    store.erasure.job("acme", job.id)
    assert not store.playbacks.renew(held, LEASE)
    store.playbacks.wish("acme", job.recording)
    assert store.playbacks.take(LEASE) is None
