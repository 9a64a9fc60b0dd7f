"""The shortcuts that save round trips must cost no guarantee."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import event, func, select

from earmark.db import Store
from earmark.db.database import Lock
from earmark.db.queue.transitions import lock_tenant
from tests.support.databases import only_postgresql
from tests.support.queue import claim, complete, submit


def test_looking_at_an_empty_queue_is_one_query(store):
    submit(store)
    complete(store, claim(store))
    sent = []
    event.listen(store.database.engine, "before_cursor_execute", lambda *call: sent.append(call[2]))

    assert claim(store) is None
    assert [statement.split()[0] for statement in sent] == ["SELECT"]


@only_postgresql
@pytest.mark.parametrize("kind", ["read", "write"])
def test_connection_that_died_in_the_pool_is_replaced_unnoticed(store, postgres, kind):
    backend = select(func.pg_backend_pid())
    with store.database.read() as tx:
        dead = tx.execute(backend).scalar()
    postgres.execute("SELECT pg_terminate_backend(%s, 5000)", [dead])

    with getattr(store.database, kind)() as tx:
        assert tx.execute(backend).scalar() != dead
        in_transaction = tx.connection.connection.driver_connection.info.transaction_status
        assert bool(in_transaction) == (kind == "write")


@only_postgresql
@pytest.mark.parametrize(
    "lock", [lambda tx: tx.lock(Lock.CLAIM), lambda tx: lock_tenant(tx, "acme")]
)
def test_time_is_read_after_the_wait_for_a_lock(database_url, postgres, lock):
    def wait():
        with store.database.write() as tx:
            lock(tx)
            return tx.now

    blocked = "SELECT 1 FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid))"
    with closing(Store(database_url)) as store, ThreadPoolExecutor(1) as pool:
        store.tenants.create("acme")
        with store.database.write() as tx:
            lock(tx)
            holder = tx.execute(select(func.pg_backend_pid())).scalar()
            waiter = pool.submit(wait)
            while not waiter.done() and not postgres.execute(blocked, [holder]).fetchone():
                pass
            released = tx.execute(select(func.clock_timestamp())).scalar()
        assert waiter.result() > released
