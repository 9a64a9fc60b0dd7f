import pytest

from earmark.domain.errors import LimitReached
from tests.support.queue import CRASH, claim, complete, submit


def test_quota_is_reserved_at_acceptance_freed_by_a_cancel_and_renewed_each_month(store, clock):
    store.tenants.create("acme", monthly_minutes=2)
    submit(store)
    complete(store, claim(store))
    waiting = submit(store)
    with pytest.raises(LimitReached):
        submit(store)
    store.control.cancel("acme", waiting)
    with pytest.raises(LimitReached) as refusal:
        submit(store, seconds=61)
    assert refusal.value.retry_after == 16.5 * 86_400

    clock.advance(refusal.value.retry_after)
    submit(store, seconds=120)

    quota = store.tenants.quota("acme")
    assert (quota.used_seconds, quota.reserved_seconds) == (0, 120)


def test_failed_job_frees_its_quota_and_a_replay_needs_it_again(store):
    store.tenants.create("acme", monthly_minutes=1)
    failed = submit(store)
    store.leases.fail(claim(store), CRASH, terminal=True)
    submit(store)

    with pytest.raises(LimitReached, match="monthly quota"):
        store.control.replay("acme", failed)
