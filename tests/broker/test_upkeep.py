"""What the database tells the broker and the operator."""

from datetime import timedelta

import pytest

from earmark.background.broker_upkeep import TURN, park_some, take_turn
from earmark.broker.rabbit import Rabbit
from earmark.db.processes import ALIVE_FOR
from earmark.domain.errors import Unavailable
from tests.support.queue import CRASH, claim, submit


def fail_one(store):
    submit(store)
    lease = claim(store)
    store.leases.fail(lease, CRASH, terminal=True)
    return lease.job


def test_processes_take_turns_so_none_is_special(store, open_store, clock, queues):
    other, first = open_store(), fail_one(store)
    with queues.rabbit.session() as session:
        take_turn(session, store)
        second = fail_one(store)
        take_turn(session, other)
        assert queues.count(queues.rabbit.dead) == 1

        clock.now += TURN
        take_turn(session, other)

    assert [letter["job"] for letter in queues.dead_letters()] == [first, second]


def test_a_letter_that_was_not_confirmed_is_sent_again(store, proxy, queues):
    jobs = [fail_one(store) for _ in range(3)]

    def lose_the_broker_after_one_letter():
        with Rabbit(proxy.url).session() as session:
            park = session.park
            session.park = lambda *letter: (park(*letter), proxy.cut())
            park_some(session, store)

    with pytest.raises(Unavailable):
        lose_the_broker_after_one_letter()
    with queues.rabbit.session() as session:
        assert park_some(session, store) == 2

    assert [letter["job"] for letter in queues.dead_letters()] == jobs


def test_only_the_latest_failure_of_a_job_still_failed_is_parked_again(store, clock):
    twice = fail_one(store)
    clock.advance(1)
    store.control.replay("acme", twice)
    store.leases.fail(claim(store), CRASH, terminal=True)
    store.control.replay("acme", fail_one(store))
    store.broker_upkeep.mark_parked([event.id for event in store.broker_upkeep.unparked(10)])

    store.broker_upkeep.unpark()

    assert [(e.job, e.payload["attempt"]) for e in store.broker_upkeep.unparked(10)] == [(twice, 2)]


def test_only_jobs_that_could_be_claimed_are_signalled_again(store):
    submit(store, "retrying")
    store.leases.fail(claim(store), CRASH)
    for tenant, limit in {"suspended": {"suspended": True}, "full": {"max_running": 0}}.items():
        submit(store, tenant)
        store.tenants.update(tenant, **limit)
    due = {submit(store), submit(store, "other")}

    assert set(store.broker_upkeep.due_jobs(10)) == due
    assert len(store.broker_upkeep.due_jobs(1)) == 1


def test_a_process_that_falls_silent_is_forgotten(store, clock):
    store.processes.report("silent", 2)
    store.processes.report("working", 4)
    submit(store)
    claim(store, "working")
    seen = [(p.name, p.slots, p.running) for p in store.overview.snapshot().processes]
    assert seen == [("silent", 2, 0), ("working", 4, 1)]

    clock.now += ALIVE_FOR + timedelta(seconds=1)
    assert store.overview.snapshot().processes == []
    store.processes.report("working", 4)

    clock.now -= ALIVE_FOR  # It would show again, had its row been left.
    assert [process.name for process in store.overview.snapshot().processes] == ["working"]


def test_idle_workers_show_in_the_metrics_until_they_leave(api, start_node):
    operator, node = api.client(None), start_node()
    with node.pool("worker", 3, node.what_runs_here):
        metrics = operator.get("/metrics").text
    assert "earmark_idle_worker_slots 3.0" in metrics
    assert "earmark_broker" not in metrics
    assert "earmark_worker_slots 0.0" in operator.get("/metrics").text
