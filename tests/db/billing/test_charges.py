"""Streamed text is charged however its job ends, and no second is charged twice."""

from decimal import Decimal

import pytest

from earmark.domain.engine import Finished
from earmark.domain.errors import LimitReached, Unusable
from earmark.domain.jobs import Details, Failure
from earmark.domain.options import Profile
from tests.support.queue import (
    CRASH,
    OPTIONS,
    bill,
    claim,
    complete,
    expire,
    race,
    recording,
    submit,
)


def charges(store):
    entries = sorted(bill(store), key=lambda entry: entry.already_billed_seconds)
    assert store.audit.breaches() == []
    return [(e.outcome, e.already_billed_seconds, e.billable_seconds) for e in entries]


def test_every_way_of_stopping_bills_the_furthest_stream(store, clock):
    def lose_every_lease(lease):
        while expire(store, clock):
            claim(store)

    def erase_tenant(lease):
        store.retention.begin_erasing("acme")
        while store.retention.step("acme") is not None:
            pass

    def cancel_and_erase(lease):
        store.control.cancel("acme", lease.job)
        store.erasure.job("acme", lease.job)

    stops = [
        ("cancelled", lambda lease: store.control.cancel("acme", lease.job)),
        ("cancelled", lambda lease: store.erasure.job("acme", lease.job)),
        ("cancelled", cancel_and_erase),
        ("failed", lambda lease: store.leases.fail(lease, CRASH, terminal=True)),
        ("failed", lose_every_lease),
        ("cancelled", erase_tenant),
    ]
    store.tenants.create("acme")
    priced, expected = Profile(OPTIONS, "default", Decimal("0.06")), {}
    for outcome, stop in stops:
        job = store.intake.accept(recording(), priced, Details("call.wav")).job.id
        lease = claim(store)
        for seconds in (20, 50.5, 30):
            assert store.charges.record_streamed("acme", job, seconds)
        stop(lease)
        assert not store.charges.record_streamed("acme", job, 55)
        expected[job] = (outcome, 50.5, Decimal("0.0505"))

    entries = bill(store)
    assert {e.job: (e.outcome, e.billable_seconds, e.amount) for e in entries} == expected
    assert len(entries) == len(stops)
    assert store.tenants.quota("acme").used_seconds == 50.5 * len(stops)
    assert store.audit.breaches() == []


def test_job_that_is_streamed_to_its_end_has_one_charge(store):
    job = submit(store)
    store.tenants.ensure("zenith")
    assert not store.charges.record_streamed("zenith", job, 40)
    store.charges.record_streamed("acme", job, 40)
    store.leases.hand_back(claim(store))
    complete(store, claim(store))
    assert charges(store) == [("succeeded", 0, 60)]


def test_job_that_stops_and_goes_on_pays_for_each_second_once(store):
    store.tenants.create("acme", monthly_minutes=1)
    job = submit(store, content="call")
    for seconds in (20, 15):  # The second stream brings nothing new.
        store.charges.record_streamed("acme", job, seconds)
        store.control.cancel("acme", job)
        with pytest.raises(LimitReached):
            submit(store, seconds=41)
        assert submit(store, content="call") == job
        assert store.tenants.quota("acme").reserved_seconds == 40
        assert store.audit.breaches() == []
    store.charges.record_streamed("acme", job, 45)
    store.leases.fail(claim(store), CRASH, terminal=True)
    store.control.replay("acme", job)
    complete(store, claim(store))

    assert charges(store) == [("cancelled", 0, 20), ("failed", 20, 25), ("succeeded", 45, 15)]
    assert store.tenants.quota("acme").used_seconds == 60


@pytest.mark.parametrize(("reported", "rest"), [(3600, 3570), (10, 0), (None, None)])
def test_the_rest_goes_by_the_true_length_and_its_own_month(store, clock, reported, rest):
    job = submit(store, content="call", seconds=10)
    store.charges.record_streamed("acme", job, 30)
    store.control.cancel("acme", job)
    clock.advance(31 * 86_400)
    submit(store, content="call", seconds=10)
    store.leases.complete(claim(store), [], Finished("en", 3600, reported))

    assert charges(store) == [("cancelled", 0, 30), ("succeeded", 30, rest)]
    assert store.tenants.quota("acme").used_seconds == 3570


def test_file_that_outgrew_the_quota_needs_room_only_for_its_rest(store):
    store.tenants.create("acme", monthly_minutes=10)
    job, lease = submit(store, seconds=10), claim(store)
    store.leases.reserve(lease, 700)
    store.charges.record_streamed("acme", job, 690)
    with pytest.raises(Unusable) as refusal:
        store.leases.reserve(lease, 1200)
    store.leases.fail(lease, Failure.of(refusal.value), terminal=True)
    store.tenants.update("acme", monthly_minutes=20)
    store.control.replay("acme", job)
    store.leases.reserve(lease := claim(store), 1200)
    assert store.tenants.quota("acme").reserved_seconds == 510
    store.leases.complete(lease, [], Finished("en", 1200, 1200))
    assert charges(store) == [("failed", 0, 690), ("succeeded", 690, 510)]


def test_text_that_races_a_cancel_is_either_billed_or_withheld(store):
    sent = 0
    for job in [submit(store) for _ in range(8)]:
        runners = [
            lambda job=job: store.charges.record_streamed("acme", job, 10),
            lambda job=job: store.control.cancel("acme", job),
        ]
        sent += race(lambda run: run(), runners)[0]
    assert charges(store) == [("cancelled", 0, 10)] * sent
