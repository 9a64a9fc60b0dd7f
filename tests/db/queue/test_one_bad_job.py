"""Whatever is wrong with one job, the jobs behind it are served."""

import pytest
from sqlalchemy import update

from earmark.db.schema import revisions
from earmark.domain.errors import Conflict
from earmark.domain.leases import Scope
from earmark.domain.options import Options
from tests.support.queue import accept, checkpoint, claim, complete, submit


@pytest.mark.parametrize(
    "newer", [{"from_the_future": True}, {"unheard_of": None}, {"channels": "legs"}]
)
@pytest.mark.parametrize("in_a_batch", [False, True])
def test_a_job_with_options_of_a_newer_version_waits_and_holds_up_none(store, newer, in_a_batch):
    store.tenants.ensure("acme")
    batch = store.intake.open_batch("acme") if in_a_batch else None
    every_option = Options("tiny", "whisper", "en", "split", ("Ann",), True, 2, True, diarize=True)
    first = accept(store, options=Options("base"), batch=batch).job
    known = submit(store, options=every_option, batch=batch)
    with store.database.write() as tx:
        its_row = update(revisions).where(revisions.c.id == first.profile)
        tx.execute(its_row, {"options": {"model": "base"} | newer})

    assert claim(store, batch=batch).job == known
    assert claim(store, batch=batch) is None
    other = submit(store, "other")
    lease = claim(store)
    assert lease.job == other
    assert not store.claims.should_preempt(lease, Scope())
    waiting = store.jobs.get("acme", first.id)
    assert (waiting.status, waiting.attempts) == ("queued", 0)
    with pytest.raises(Conflict, match="newer version"):
        store.jobs.options("acme", first.id)


def delays(store, clock, count, **how):
    found = []
    for _ in range(count):
        lease = claim(store)
        store.leases.hand_back(lease, **how)
        found.append((store.jobs.get("acme", lease.job).available_at - clock.now).total_seconds())
        clock.advance(found[-1])
    return found


def test_a_job_that_is_handed_back_again_and_again_waits_longer_until_it_progresses(store, clock):
    submit(store)
    assert delays(store, clock, 6, in_trouble=True) == [0, 10, 30, 60, 300, 300]
    lease = claim(store)
    checkpoint(store, lease, 10)
    store.leases.hand_back(lease)
    assert delays(store, clock, 6) == [0, 0, 10, 30, 60, 300]


def test_a_tenant_whose_jobs_all_cause_trouble_takes_no_more_than_its_turns(store):
    for tenant in ("acme", "other") * 10:
        submit(store, tenant)
    served = []
    for _ in range(10):
        served.append((lease := claim(store)).tenant)
        if lease.tenant == "acme":
            store.leases.hand_back(lease, in_trouble=True)
        else:
            complete(store, lease)
    assert served.count("other") == 5
