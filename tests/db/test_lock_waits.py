"""A process that is paused inside a transaction stalls the others only for a bounded time."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import bindparam, insert, update

from earmark.db import Claims, Store, database
from earmark.db.database import LONG_WAITS, Waits
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import installation, tenants
from earmark.domain.errors import InvalidRequest, LockTimeout, Unavailable
from tests.support.databases import only_postgresql, only_sqlite
from tests.support.queue import (
    LEASE_SECONDS,
    PATIENCE_SECONDS,
    before_statement,
    claim,
    complete,
    submit,
)


@only_postgresql
def test_a_worker_paused_with_the_claim_lock_loses_it(store, open_store):
    job, paused, woken = submit(store), threading.Event(), threading.Event()

    def pause(_):
        paused.set()
        assert woken.wait(PATIENCE_SECONDS)

    with before_statement(store, "UPDATE jobs", pause), ThreadPoolExecutor(1) as pool:
        stalled = pool.submit(claim, store, "paused")
        assert paused.wait(PATIENCE_SECONDS)
        lease = claim(open_store(), "other")
        woken.set()
        with pytest.raises(Unavailable):
            stalled.result()
    assert (lease.job, lease.attempt) == (job, 1)
    assert store.audit.breaches() == []


@only_postgresql
def test_a_process_paused_with_a_tenant_and_the_fair_clock_stalls_no_other_tenant(store):
    first, others = submit(store), [submit(store, "other") for _ in range(2)]
    with store.database.write(LONG_WAITS) as paused:
        lock_tenant(paused, "acme")
        paused.execute(update(installation).values(fair_clock=installation.c.fair_clock))
        for job in others:
            assert complete(store, claim(store)).job == job
        assert claim(store) is None
        with pytest.raises(LockTimeout), store.database.write(Waits(1, 10)) as tx:
            lock_tenant(tx, "acme")
    assert claim(store).job == first


@only_postgresql
def test_a_claim_with_nothing_else_to_do_waits_for_a_slow_tenant(store, monkeypatch):
    job, passed_over, wait = submit(store), threading.Event(), Claims._wait_for_tenant
    monkeypatch.setattr(
        Claims, "_wait_for_tenant", lambda *given: passed_over.set() or wait(*given)
    )
    with ThreadPoolExecutor(1) as pool, store.database.write() as slow:
        lock_tenant(slow, "acme")
        claimed = pool.submit(claim, store)
        assert passed_over.wait(PATIENCE_SECONDS)
    assert claimed.result().job == job


@only_postgresql
def test_a_locked_tenant_keeps_no_other_tenants_job_from_being_recovered(store, clock):
    jobs = {tenant: submit(store, tenant) for tenant in ("acme", "other")}
    assert claim(store)
    assert claim(store)
    clock.advance(LEASE_SECONDS)
    with store.database.write(LONG_WAITS) as paused:
        lock_tenant(paused, "acme")
        with pytest.raises(LockTimeout):
            store.recovery.expire_leases()
    assert [store.jobs.get(*job).status for job in jobs.items()] == ["running", "queued"]


@only_postgresql
def test_no_rows_are_sent_in_a_pipeline_which_the_idle_limit_would_miss(store, monkeypatch):
    monkeypatch.setattr(psycopg.Cursor, "executemany", None)
    with store.database.write() as tx:
        tx.execute(insert(tenants), [{"name": name, "created_at": tx.now} for name in "ab"])
        rename = update(tenants).where(tenants.c.name == bindparam("old"))
        tx.execute(rename, [{"old": "a", "name": "c"}, {"old": "b", "name": "d"}])
    assert [tenant.name for tenant in store.tenants.all()] == ["c", "d"]


@only_sqlite
@pytest.mark.parametrize("in_this_process", [True, False])
def test_a_writer_on_sqlite_gives_up_and_goes_on_later(open_store, monkeypatch, in_this_process):
    monkeypatch.setattr(database, "_SQLITE_BUSY_SECONDS", 0.05)
    store = open_store()
    job = submit(store)
    holder = store if in_this_process else open_store()
    with holder.database.write(), pytest.raises(LockTimeout, match="may be paused"):
        claim(store)
    assert claim(store).job == job


def test_an_old_sqlite_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(InvalidRequest, match=r"SQLite 3\.35 or later.* has 3\.34\.1"):
        Store(tmp_path / "earmark.db")
    assert list(tmp_path.iterdir()) == []
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 35, 0))
    with closing(Store(tmp_path / "earmark.db")) as store:
        assert submit(store)
