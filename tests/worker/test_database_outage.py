"""Workers and upkeep whose connections to PostgreSQL are really cut."""

import threading
from contextlib import closing
from dataclasses import replace

import pytest

from earmark.background.schedule import upkeep
from earmark.calls.erasure import Eraser
from earmark.db import Store
from earmark.domain.engine import Progress
from earmark.domain.errors import Unavailable
from earmark.domain.jobs import Status
from earmark.worker.pool import Pool
from earmark.worker.presence import Presence
from earmark.worker.worker import Worker
from tests.support.databases import only_postgresql
from tests.support.engines import InlineInference, counted, read_journal
from tests.support.queue import bill, claim
from tests.support.rabbit import Proxy
from tests.support.service import until

pytestmark = only_postgresql


@pytest.fixture
def proxy(database_url):
    with closing(Proxy(database_url, 5432)) as proxy:
        yield proxy


@pytest.fixture
def behind_proxy(context, proxy, clock):
    with closing(Store(proxy.url, clock)) as store:
        yield replace(context, store=store, checkpoint_seconds=3600)


def test_a_worker_cut_off_stops_when_its_lease_ends_and_another_finishes(
    context, behind_proxy, store, proxy, clock, submit, tmp_path
):
    job, journal = submit(seconds=20), tmp_path / "journal"

    def ten_seconds_without_the_database(step):
        if isinstance(step, Progress):
            proxy.cut()
            clock.advance(10)

    inference = InlineInference(ten_seconds_without_the_database, journal=journal)
    with pytest.raises(Unavailable):
        Worker("cut off", behind_proxy, inference).work_once()

    assert read_journal(journal) == [0, 1, 2]
    assert store.recovery.expire_leases() == 1
    Worker("other", context, InlineInference()).work_once()
    assert store.jobs.transcript("acme", job).text == counted(20)
    assert len(bill(store)) == 1


def test_workers_and_upkeep_carry_on_when_the_database_is_back(
    behind_proxy, store, proxy, clock, submit, tmp_path, monkeypatch
):
    monkeypatch.setattr("earmark.worker.worker.PAUSE_SECONDS", 0.1)
    monkeypatch.setattr("earmark.background.schedule.POLL_SECONDS", 0.05)
    orphan = submit(name="orphan.wav")
    claim(store, "vanished")
    troubled, errors = set(), []

    def on_trouble(error):
        errors.append(error)
        troubled.add(threading.get_ident())

    presence = Presence(tmp_path / "processes", "worker")
    pool = Pool(behind_proxy, presence, [InlineInference()], on_trouble=on_trouble)
    eraser = Eraser(behind_proxy.store, behind_proxy.recordings.storage)
    with upkeep(pool, eraser, None, on_trouble):
        proxy.cut()
        until(lambda: len(troubled) >= 3)
        clock.advance(30)
        new = submit(name="new.wav")

        proxy.mend()

        until(lambda: len(store.ledger.entries("acme")) == 2)
    assert {store.jobs.get("acme", job).status for job in (orphan, new)} == {Status.SUCCEEDED}
    assert all(isinstance(error, Unavailable) for error in errors)
