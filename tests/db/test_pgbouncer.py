import secrets
from contextlib import closing

import pytest
from sqlalchemy import make_url

from earmark.app import App
from earmark.background.schedule import index_now
from earmark.db import Store
from earmark.ops.backup import back_up
from earmark.ops.restore import restore
from earmark.search.finder import Finder
from earmark.settings import Settings
from tests.ops.test_backup import add, finish_all
from tests.support.databases import POSTGRES_URL, only_postgresql
from tests.support.pgbouncer import pgbouncer
from tests.support.queue import bill, checkpoint, claim, complete, race, submit


@pytest.fixture
def pooled_url(postgres):
    """PgBouncer passes on no search path, so this is a whole database."""
    name = f"earmark_test_{secrets.token_hex(6)}"
    postgres.execute(f"CREATE DATABASE {name}")
    try:
        with pgbouncer(make_url(POSTGRES_URL).set(database=name)) as url:
            yield url
    finally:
        postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_processes_migrate_work_and_search_behind_pgbouncer(pooled_url):
    def work(number):
        with closing(Store(pooled_url)) as store:
            jobs = [submit(store, f"tenant-{number % 2}") for _ in range(5)]
            while lease := claim(store, f"worker-{number}"):
                checkpoint(store, lease, 10)
                complete(store, lease)
            return jobs

    submitted = [job for jobs in race(work, range(4)) for job in jobs]

    with closing(Store(pooled_url)) as store:
        billed = [entry.job for number in range(2) for entry in bill(store, f"tenant-{number}")]
        assert sorted(billed) == sorted(submitted)
        index_now(store, None)
        assert len(Finder(store, lambda: None).search("tenant-0", "hello", limit=50)) == 10
        store.erasure.job("tenant-0", billed[0])
        assert store.audit.breaches() == []


@only_postgresql
def test_a_direct_connection_still_prepares_statements(store):
    with store.database.read() as tx:
        assert tx.connection.connection.driver_connection.prepare_threshold is not None


def test_a_backup_is_restored_and_taken_behind_pgbouncer(pooled_url, tmp_path):
    with App(Settings(home=tmp_path / "old", database_url=None)) as old:
        job = add(old, "call")
        back_up(old, tmp_path / "first", print)
    with App(Settings(home=tmp_path / "new", database_url=pooled_url)) as new:
        restore(new, tmp_path / "first", print)
        assert back_up(new, tmp_path / "second", print).manifest.recordings == 1
        assert finish_all(new) == [job]
