import pytest
from sqlalchemy import insert, select

from earmark.db.queue.transitions import recount
from earmark.db.schema import jobs, submissions
from earmark.domain.ids import new_id
from earmark.domain.leases import Scope
from earmark.domain.options import Options
from tests.support.queue import LEASE, checkpoint, claim, complete, race, submit

HOURS = 36_000
TINY = frozenset({"whisper:tiny"})


def occupy(store, clock, workers, tenant="acme"):
    for _ in range(workers):
        submit(store, tenant, seconds=HOURS)
    leases = [claim(store, tenant=tenant, runners=TINY) for _ in range(workers)]
    clock.advance(1)
    return leases


def preempt(store, lease):
    scope = Scope(TINY)
    return store.claims.preempt(lease, "worker", LEASE, scope)


def queue_copies(store, job, count):
    """Submitting so many would take a minute."""
    ids = [new_id("job") for _ in range(count)]
    with store.database.write() as tx:
        model = dict(tx.execute(select(jobs).where(jobs.c.id == job)).one()._mapping)
        sent = dict(tx.execute(select(submissions).where(submissions.c.job == job)).one()._mapping)
        tx.execute(insert(jobs), [model | {"id": new, "sha256": new} for new in ids])
        tx.execute(insert(submissions), [sent | {"id": f"sub{new}", "job": new} for new in ids])
        reserved = count * model["estimated_seconds"]
        recount(tx, model["tenant"], queued=count, reserved=reserved)


def test_behind_ten_thousand_clips_another_tenants_job_is_claimed_next(store, clock):
    queue_copies(store, submit(store, seconds=5), 10_002)
    for _ in range(3):
        complete(store, claim(store))
        clock.advance(1)
    theirs = submit(store, "zenith")

    assert store.tenants.get("acme").queued == 10_000
    assert claim(store).job == theirs


def test_a_preempted_job_keeps_its_checkpoint_and_has_not_failed(store, clock):
    [long] = occupy(store, clock, 1)
    checkpoint(store, long, 900)
    theirs = submit(store, "zenith")
    clock.advance(2)

    assert store.claims.should_preempt(long, Scope(TINY))
    newcomer = preempt(store, long)
    complete(store, newcomer)
    resumed = claim(store)

    assert (newcomer.job, resumed.job) == (theirs, long.job)
    assert store.leases.saved_work(resumed).seconds == 900
    first, _ = store.jobs.story("acme", long.job).attempts
    assert (first.outcome, first.error) == ("handed_back", None)


@pytest.mark.parametrize("newcomers", [1, 2])
def test_of_workers_asking_at_once_one_is_preempted_for_each_tenant(
    store, open_store, clock, newcomers
):
    leases = occupy(store, clock, 4)
    names = [f"tenant{number}" for number in range(newcomers)]
    for name in names * 3:
        submit(store, name)
    clock.advance(2)

    taken = race(lambda asker: preempt(*asker), [(open_store(), lease) for lease in leases])

    assert sorted(lease.tenant for lease in taken if lease) == names
    assert store.tenants.get("acme").running == 4 - newcomers


@pytest.mark.parametrize(
    "reason", ["an idle worker may come", "other model", "suspended", "limit 0", "running", "done"]
)
def test_no_job_is_preempted_without_need(store, clock, reason):
    [long] = occupy(store, clock, 1)
    for _ in range(2):
        submit(store, "zenith", options=Options("turbo" if reason == "other model" else "tiny"))
    clock.advance(1 if reason == "an idle worker may come" else 20)
    match reason:
        case "suspended":
            store.tenants.update("zenith", suspended=True)
        case "limit 0":
            store.tenants.update("zenith", max_running=0)
        case "running":
            claim(store)
        case "done":  # Its worker is between two jobs.
            complete(store, claim(store))
    checkpoint(store, long, 5000)

    assert not store.claims.should_preempt(long, Scope(TINY))
    assert preempt(store, long) is None
    assert store.jobs.get("acme", long.job).status == "running"


def test_a_tenant_with_several_workers_is_preempted_before_one_with_a_single(store, clock):
    [only] = occupy(store, clock, 1, "modest")
    several = occupy(store, clock, 2)
    submit(store, "zenith")
    clock.advance(2)

    assert preempt(store, only) is None
    assert preempt(store, several[0]).tenant == "zenith"


def test_two_long_files_on_one_worker_take_turns_of_a_minute(store, clock):
    [lease] = occupy(store, clock, 1)
    submit(store, "zenith", seconds=HOURS)
    done, swaps = {"acme": 0, "zenith": 0}, []
    for second in range(10, 200, 10):
        clock.advance(10)
        done[lease.tenant] += 100
        checkpoint(store, lease, done[lease.tenant], text=f"at {second}")
        if other := preempt(store, lease):
            lease = other
            swaps.append((second, lease.tenant))

    assert swaps == [(10, "zenith"), (70, "acme"), (130, "zenith"), (190, "acme")]


def test_three_long_files_on_two_workers_do_not_chase_each_other(store, clock):
    leases = [*occupy(store, clock, 1), *occupy(store, clock, 1, "modest")]
    submit(store, "zenith", seconds=HOURS)
    done, started, turns = dict.fromkeys(["acme", "modest", "zenith"], 0), {}, []
    for second in range(5, 140, 5):
        clock.advance(5)
        for worker, lease in enumerate(leases):
            done[lease.tenant] += 50
            checkpoint(store, lease, done[lease.tenant], text=f"at {second}")
            if other := preempt(store, lease):
                if worker in started:
                    turns.append(second - started[worker])
                leases[worker], started[worker] = other, second

    assert len(turns) >= 3
    assert min(turns) == 60


def test_a_job_that_nobody_can_run_does_not_hold_back_the_fair_clock(store, clock):
    submit(store, "stuck", options=Options("turbo"))
    complete(store, *occupy(store, clock, 1))
    for tenant in ["acme", "newcomer"] * 4:
        submit(store, tenant)

    served = []
    for _ in range(4):
        clock.advance(1)
        served.append(complete(store, claim(store, runners=TINY)).tenant)

    assert served == ["newcomer", "acme"] * 2


def test_a_suspended_tenants_queue_waits_until_it_is_resumed(store):
    job = submit(store)
    store.tenants.update("acme", suspended=True)
    assert claim(store) is None
    store.tenants.update("acme", suspended=False)
    assert claim(store).job == job
