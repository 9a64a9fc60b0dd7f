from datetime import UTC, datetime, timedelta, timezone

from earmark.domain.engine import Finished
from earmark.domain.usage import AcceptedUsage, BillableUsage, CompletedUsage, Period, Usage
from tests.support.queue import (
    bill,
    claim,
    complete,
    submit,
)


def test_duplicates_are_accepted_but_free_and_the_decoded_length_is_billed(store):
    for _ in range(3):
        submit(store, content="call", seconds=60)
    store.leases.complete(claim(store), [], Finished("en", 58.25, 58.25))
    assert store.ledger.usage("acme").billable == BillableUsage()
    store.outbox.publish()
    assert store.ledger.usage("acme") == Usage(
        AcceptedUsage(3, 3000, 180), CompletedUsage(1, 58.25), BillableUsage(58.25)
    )


def test_unreported_usage_is_null_and_not_zero(store, clock):
    for reported in (None, 0.0, 0.1, 0.2):
        submit(store)
        store.leases.complete(claim(store), [], Finished("en", 60, reported))
        clock.advance(1)
    assert [entry.billable_seconds for entry in bill(store)] == [None, 0.0, 0.1, 0.2]
    assert store.ledger.usage("acme").billable == BillableUsage(0.3, unreported_jobs=1)


def test_job_is_billed_in_the_period_of_its_completion_however_late_it_is_published(store, clock):
    # Midnight UTC, as a caller in another zone might write it.
    midnight = datetime(2030, 2, 1, 9, tzinfo=timezone(timedelta(hours=9)))
    submit(store)
    clock.now = midnight.astimezone(UTC)
    complete(store, claim(store))
    clock.advance(40 * 86_400)
    store.outbox.publish()

    january, february = Period(end=midnight), Period(midnight, midnight + timedelta(days=28))
    assert store.ledger.usage("acme", january) == Usage(
        AcceptedUsage(1, 1000, 60), CompletedUsage(), BillableUsage()
    )
    assert store.ledger.usage("acme", february) == Usage(
        AcceptedUsage(), CompletedUsage(1, 60), BillableUsage(60)
    )
    assert [len(store.ledger.entries("acme", month)) for month in (january, february)] == [0, 1]
