import socket
from contextlib import closing

import pytest
from sqlalchemy import text

from earmark.db import Store
from earmark.domain.errors import (
    DiskFull,
    InvalidRequest,
    Unavailable,
)
from tests.support.databases import only_postgresql, only_sqlite
from tests.support.queue import (
    LEASE,
    before_statement,
    bill,
    checkpoint,
    claim,
    complete,
    submit,
)


@only_sqlite
def test_sqlite_is_durable_and_checks_foreign_keys(store):
    with store.database.read() as tx:
        for pragma, value in {"journal_mode": "wal", "synchronous": 2, "foreign_keys": 1}.items():
            assert tx.execute(text(f"PRAGMA {pragma}")).scalar() == value


@only_sqlite
def test_full_disk_is_named_and_loses_nothing(store):
    job = submit(store)
    lease = claim(store)
    checkpoint(store, lease, 10)
    speech = "word " * 50_000

    def leave_room_for(pages):
        return before_statement(
            store, "BEGIN", lambda db: db.exec_driver_sql(f"PRAGMA max_page_count = {pages}").all()
        )

    with leave_room_for(1), pytest.raises(DiskFull, match="Free some space"):
        complete(store, lease, speech)

    assert store.leases.saved_work(lease).seconds == 10
    assert store.audit.breaches() == []
    with leave_room_for(1_000_000):
        complete(store, lease, speech)
    assert [entry.job for entry in bill(store)] == [job]


@only_postgresql
def test_store_carries_on_after_its_connection_is_ended(store, postgres):
    def end(connection):
        own = connection.connection.driver_connection.info.backend_pid
        postgres.execute("SELECT pg_terminate_backend(%s, 5000)", [own])

    job = submit(store)
    with store.database.read() as tx:
        end(tx.connection)
    lease = claim(store)
    with before_statement(store, "UPDATE jobs", end), pytest.raises(Unavailable):
        complete(store, lease)

    complete(store, lease)
    assert [entry.job for entry in bill(store)] == [job]


def test_without_a_test_clock_leases_run_on_the_real_one(database_url):
    with closing(Store(database_url)) as store:
        submit(store)
        lease = claim(store)
        assert store.recovery.expire_leases() == 0
        store.leases.renew(lease, -LEASE)
        assert store.recovery.expire_leases() == 1


@pytest.mark.parametrize("url", ["", "earmark.db", "sqlite://", "mysql://user:secret@host/name"])
def test_other_urls_are_refused(url):
    with pytest.raises(InvalidRequest, match="must be postgresql"):
        Store(url)


def test_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    file = tmp_path / "earmark.db"
    file.write_text("notes " * 100)
    with pytest.raises(Unavailable, match="not a database"):
        Store(file)
    assert file.read_text() == "notes " * 100


@only_postgresql
@pytest.mark.skipif(not hasattr(socket, "TCP_USER_TIMEOUT"), reason="It reads Linux's options.")
@pytest.mark.parametrize(("in_url", "seconds"), [("", 20), ("&tcp_user_timeout=90000", 90)])
def test_connection_to_a_silent_machine_is_given_up(database_url, in_url, seconds):
    with closing(Store(database_url + in_url)) as store, store.database.read() as tx:
        descriptor = tx.connection.connection.driver_connection.fileno()
        with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as end:
            assert end.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
            assert end.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == 10
            assert end.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT) == seconds * 1000
