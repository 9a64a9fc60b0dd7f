from dataclasses import replace

import pytest

from earmark.domain.errors import (
    InvalidRequest,
    NotFound,
)
from earmark.domain.jobs import JobFilter, Status
from earmark.domain.options import Profile
from tests.support.queue import (
    CRASH,
    OPTIONS,
    accept,
    bill,
    claim,
    complete,
    submit,
)


def test_two_tenants_with_the_same_bytes_get_a_job_and_a_bill_each(store):
    jobs = {tenant: submit(store, tenant, "same") for tenant in ("acme", "zenith")}
    while lease := claim(store):
        complete(store, lease, f"for {lease.tenant}")

    assert len(set(jobs.values())) == 2
    for tenant, job in jobs.items():
        assert store.jobs.transcript(tenant, job).text == f"for {tenant}"
        assert [entry.job for entry in bill(store, tenant)] == [job]
        assert [found.id for found in store.jobs.page(tenant)] == [job]
        assert [found.id for found in store.jobs.get_many(tenant, jobs.values())] == [job]
        assert store.ledger.usage(tenant).accepted.files == 1


def test_tenant_can_neither_see_nor_cancel_nor_replay_anothers_job(store):
    for tenant in ("acme", "zenith"):
        store.tenants.ensure(tenant)
    batch = store.intake.open_batch("acme")
    job = accept(store, batch=batch).job
    lease = claim(store)
    store.leases.fail(lease, CRASH, terminal=True)

    reads = (store.jobs.get, store.jobs.story, store.jobs.transcript)
    for call in (*reads, store.control.cancel, store.control.replay):
        with pytest.raises(NotFound, match="no such job"):
            call("zenith", job.id)
    with pytest.raises(NotFound, match="no such recording"):
        store.jobs.recording("zenith", job.recording)
    with pytest.raises(NotFound, match="no such batch"):
        submit(store, "zenith", batch=batch)
    assert store.jobs.page("zenith", JobFilter(batch=batch)) == []
    assert not store.intake.is_finished(replace(lease.recording, tenant="zenith"), Profile(OPTIONS))
    assert store.intake.is_finished(lease.recording, Profile(OPTIONS))
    assert store.jobs.get("acme", job.id).status is Status.FAILED


def test_suspended_tenant_finishes_what_runs_and_starts_nothing(store):
    submit(store)
    waiting, lease = submit(store), claim(store)
    store.tenants.update("acme", suspended=True)
    complete(store, lease)
    assert claim(store) is None
    store.tenants.update("acme", suspended=False)
    assert claim(store).job == waiting


def test_bad_names_and_limits_are_refused(store):
    before = store.tenants.ensure("acme")
    for weight in (0, -1, float("nan"), float("inf")):
        with pytest.raises(InvalidRequest, match="weight"):
            store.tenants.update("acme", weight=weight)
    for limit in (-1, 2**40):
        with pytest.raises(InvalidRequest, match="limit"):
            store.tenants.update("acme", max_running=limit)
    with pytest.raises(InvalidRequest, match="name"):
        store.tenants.ensure("../acme")
    with pytest.raises(NotFound, match="no tenant"):
        store.intake.open_batch("nobody")
    assert store.tenants.all() == [before]
