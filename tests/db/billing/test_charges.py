"""Streamed text is charged however its job ends, and no job is charged twice."""

from contextlib import suppress
from decimal import Decimal

import pytest

from earmark.domain.errors import Conflict
from earmark.domain.jobs import Details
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
    entries = bill(store)
    assert store.audit.breaches() == []
    return [(e.outcome, e.billable_seconds) for e in entries]


def test_every_way_of_stopping_bills_the_furthest_stream(store, clock):
    def lose_every_lease(lease):
        while expire(store, clock):
            claim(store)

    def erase_tenant(lease):
        store.retention.begin_erasing("acme")
        while store.retention.step("acme") is not None:
            pass

    def fail_and_erase(lease):
        store.leases.fail(lease, CRASH, terminal=True)
        store.erasure.job("acme", lease.job)

    stops = [
        ("cancelled", lambda lease: store.erasure.job("acme", lease.job)),
        ("failed", fail_and_erase),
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
    assert charges(store) == [("succeeded", 60)]


def test_a_streamed_job_cannot_be_cancelled_and_finishes_with_one_charge(store):
    job, lease = submit(store), claim(store)
    store.charges.record_streamed("acme", job, 58)
    with pytest.raises(Conflict, match="has been streamed") as refusal:
        store.control.cancel("acme", job)
    complete(store, lease)

    assert refusal.value.code == "not_cancellable"
    assert charges(store) == [("succeeded", 60)]


def test_a_job_that_was_charged_as_it_failed_never_runs_again(store):
    job = submit(store, content="call")
    store.charges.record_streamed("acme", job, 45)
    store.leases.fail(claim(store), CRASH, terminal=True)
    with pytest.raises(Conflict, match="billed only once"):
        store.control.replay("acme", job)

    assert submit(store, content="call") == job
    assert claim(store) is None
    assert charges(store) == [("failed", 45)]


def test_text_that_races_a_cancel_is_either_withheld_or_keeps_its_job_going(store):
    def cancel(job):
        with suppress(Conflict):
            store.control.cancel("acme", job)

    for job in [submit(store) for _ in range(8)]:
        runners = [lambda job: store.charges.record_streamed("acme", job, 10), cancel]
        sent, _ = race(lambda run, job=job: run(job), runners)
        assert store.jobs.get("acme", job).status == ("queued" if sent else "cancelled")
    assert charges(store) == []
