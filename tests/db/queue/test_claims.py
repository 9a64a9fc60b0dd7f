from collections import Counter

import pytest

from earmark.domain.options import Options
from tests.support.databases import only_sqlite
from tests.support.queue import (
    before_statement,
    checkpoint,
    claim,
    complete,
    submit,
)


def fill(store, tenant, count, seconds=60.0):
    for _ in range(count):
        submit(store, tenant, seconds=seconds)


def serve(store, clock, turns):
    """Work through this many jobs, and count whose they were."""
    served = Counter()
    for _ in range(turns):
        clock.advance(1)
        served[complete(store, claim(store)).tenant] += 1
    return served


@pytest.mark.parametrize("batched", [False, True])
def test_higher_priority_goes_first_then_the_older_and_a_duplicate_only_raises_it(store, batched):
    store.tenants.ensure("acme")
    batch = store.intake.open_batch("acme") if batched else None
    old, new, raised, urgent = (
        submit(store, content=content, priority=priority, batch=batch)
        for content, priority in [("old", 0), ("new", 0), ("raised", 0), ("urgent", 9)]
    )
    submit(store, content="raised", priority=5)
    submit(store, content="urgent", priority=-1)
    assert [claim(store, batch=batch).job for _ in range(4)] == [urgent, raised, old, new]


def test_worker_claims_only_within_its_scope(store):
    submit(store)
    batch = store.intake.open_batch("acme")
    theirs, large = submit(store, "zenith"), submit(store, options=Options("turbo"))
    batched = submit(store, content="call")
    submit(store, content="call", batch=batch)

    assert claim(store, runners=frozenset()) is None
    assert claim(store, batch=batch, runners=frozenset({"whisper:turbo"})) is None
    for job, scope in [
        (batched, {"batch": batch}),
        (large, {"runners": frozenset({"whisper:turbo"})}),
        (theirs, {"tenant": "zenith"}),
    ]:
        assert claim(store, **scope).job == job
        assert claim(store, **scope) is None


def test_tenants_share_seconds_of_audio_not_files(store, clock):
    fill(store, "long", 4, seconds=100)
    fill(store, "short", 16, seconds=20)
    assert serve(store, clock, 12) == {"long": 2, "short": 10}


def test_tenants_share_by_weight(store, clock):
    fill(store, "heavy", 12)
    fill(store, "light", 12)
    store.tenants.update("heavy", weight=3)
    assert serve(store, clock, 12) == {"heavy": 9, "light": 3}


def test_flood_of_empty_files_starves_nobody(store, clock):
    fill(store, "flood", 10, seconds=0)
    fill(store, "acme", 2, seconds=3)
    assert serve(store, clock, 6)["acme"] == 2


@pytest.mark.parametrize("absence", ["idle", "suspended"])
def test_absent_tenant_banks_no_credit(store, clock, absence):
    fill(store, "busy", 14)
    if absence == "suspended":
        fill(store, "absent", 6)
        store.tenants.update("absent", suspended=True)
    serve(store, clock, 8)
    if absence == "idle":
        fill(store, "absent", 6)
    store.tenants.update("absent", suspended=False)
    assert serve(store, clock, 6) == {"busy": 3, "absent": 3}


@pytest.mark.parametrize(("backlog", "brought"), [(20, 1), (1, 5)])
def test_newcomer_is_next_whoever_has_more_waiting(store, clock, backlog, brought):
    fill(store, "acme", 3 + backlog)
    serve(store, clock, 3)
    fill(store, "newcomer", brought)
    assert claim(store).tenant == "newcomer"


@pytest.mark.parametrize("reached", [100, 20_000])
def test_newcomer_is_next_when_a_long_file_is_preempted(store, reached):
    submit(store, seconds=36_000)
    lease = claim(store)
    checkpoint(store, lease, reached)
    fill(store, "newcomer", 2)
    store.leases.hand_back(lease)
    assert claim(store).tenant == "newcomer"


def test_long_file_run_alone_leaves_no_debt(store, clock):
    fill(store, "acme", 1, seconds=36_000)
    serve(store, clock, 1)
    fill(store, "acme", 4)
    fill(store, "newcomer", 4)
    assert serve(store, clock, 4) == {"acme": 2, "newcomer": 2}


def test_long_file_run_while_another_waits_is_paid_for(store, clock):
    fill(store, "acme", 2, seconds=3600)
    lease = claim(store)
    fill(store, "zenith", 8, seconds=300)
    complete(store, lease)
    assert serve(store, clock, 8) == {"zenith": 8}


@only_sqlite
@pytest.mark.parametrize("scope", ["all", "long batch", "batch behind it"])
def test_claim_takes_no_more_steps_in_a_longer_queue(store, scope):
    store.tenants.ensure("acme")
    batches = {name: store.intake.open_batch("acme") for name in ("long batch", "batch behind it")}

    def steps_of_a_claim(added):
        for _ in range(added):
            submit(store, batch=batches["long batch"])
        submit(store, batch=batches["batch behind it"])
        steps = []

        def count(connection):
            connection.connection.set_progress_handler(lambda: steps.append(1), 1)

        with before_statement(store, "BEGIN", count):
            lease = claim(store, max_running=5, batch=batches.get(scope))
        taken = len(steps)
        complete(store, lease)
        return taken

    short, long = steps_of_a_claim(3), steps_of_a_claim(100)
    assert long < short * 1.2
