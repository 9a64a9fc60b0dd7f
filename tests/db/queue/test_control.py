from dataclasses import replace

import pytest

from earmark.domain.errors import (
    Conflict,
)
from earmark.domain.jobs import EventType, Status
from earmark.domain.leases import Checkpoint
from tests.support.queue import (
    CRASH,
    OPTIONS,
    accept,
    bill,
    checkpoint,
    claim,
    complete,
    expire,
    submit,
)


def test_cancelled_job_is_not_claimed_and_a_second_cancel_changes_nothing(store):
    job = submit(store)
    assert store.control.cancel("acme", job) == store.control.cancel("acme", job)
    assert [event.type for event in store.jobs.story("acme", job).events] == [EventType.CANCELLED]
    assert claim(store) is None
    with pytest.raises(Conflict, match="it is cancelled"):
        store.jobs.transcript("acme", job)


def test_submitting_a_cancelled_jobs_file_carries_on_from_its_checkpoint(store):
    job = submit(store, content="call")
    checkpoint(store, claim(store), 20)
    store.control.cancel("acme", job)

    assert submit(store, content="call") == job

    lease = claim(store)
    assert (lease.attempt, store.leases.saved_work(lease).seconds) == (2, 20)


def test_failed_job_needs_a_replay_and_then_starts_afresh_with_three_tries(store, clock):
    job = submit(store, content="call")
    lease = claim(store)
    checkpoint(store, lease, 20)
    store.leases.fail(lease, CRASH, terminal=True)
    assert accept(store, content="call").job.status is Status.FAILED
    with pytest.raises(Conflict, match="already failed"):
        store.control.cancel("acme", job)

    assert store.control.replay("acme", job).error is None

    for _ in range(2):
        assert store.leases.saved_work(claim(store)) == Checkpoint()
        expire(store, clock)
    complete(store, claim(store))
    assert [entry.attempt for entry in bill(store)] == [4]


def test_succeeded_job_is_done_again_only_under_a_new_revision(store):
    job = submit(store, content="call")
    complete(store, claim(store), "first")
    for refused in (store.control.replay, store.control.cancel):
        with pytest.raises(Conflict):
            refused("acme", job)
    assert submit(store, content="call") == job
    assert claim(store) is None

    again = submit(store, content="call", options=replace(OPTIONS, revision=2))
    lease = claim(store)
    complete(store, lease, "second")

    assert lease.options.revision == 2
    assert [store.jobs.transcript("acme", each).text for each in (job, again)] == [
        "first",
        "second",
    ]
    assert len(bill(store)) == 2
