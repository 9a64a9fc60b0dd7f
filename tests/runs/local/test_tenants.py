from contextlib import closing
from dataclasses import replace
from decimal import Decimal

import pytest

import earmark
from earmark.accounts.profiles import Choices, Profiles
from earmark.db import Store
from earmark.domain.options import Options, Profile
from earmark.settings import Settings
from tests.support.engines import write_recording


@pytest.fixture
def store(tmp_path):
    (tmp_path / "home").mkdir()
    store = Store(tmp_path / "home/earmark.db")
    store.tenants.create("acme")
    yield store
    store.close()


def test_the_ledger_has_the_price_of_the_default_profile(transcribe, store, tmp_path):
    priced = Profile(Options("base"), price_per_minute=Decimal("0.006"))
    store.profiles.revise("acme", "default", lambda _: priced)

    [result] = transcribe(write_recording(tmp_path / "a.wav"), tenant="acme", words=True)

    entry = store.jobs.story("acme", result.job).ledger_entry
    assert (entry.profile_name, entry.price_per_minute) == ("default", Decimal("0.006"))


def test_a_tenant_that_may_run_nothing_is_told_so(transcribe, store, tmp_path):
    store.tenants.update("acme", max_running=0)

    with pytest.raises(earmark.EarmarkError, match="limit of running jobs is 0"):
        transcribe(write_recording(tmp_path / "a.wav"), tenant="acme")


def test_a_suspension_during_the_run_ends_it(transcribe, store, tmp_path):
    store.tenants.update("acme", max_running=0)

    class Suspender(earmark.Observer):
        def progressed(self, *_):
            store.tenants.update("acme", suspended=True, max_running=None)

    paths = [write_recording(tmp_path / name) for name in ("a.wav", "b.wav")]
    for given in (paths[:1], paths):  # While it waits, and before it starts.
        with pytest.raises(earmark.EarmarkError, match="acme is suspended"):
            transcribe(given, tenant="acme", observer=Suspender())


def test_a_run_keeps_within_the_queue_limit_and_the_quota(transcribe, store, tmp_path):
    store.tenants.update("acme", max_queued=1, monthly_minutes=1)
    paths = [write_recording(tmp_path / f"{n}.wav", n) for n in (1, 2, 3, 59)]

    results = transcribe(paths, tenant="acme")

    assert [r.error and r.error.code for r in results] == [None, None, None, "quota_exceeded"]


def test_a_queue_that_this_run_cannot_empty_is_not_waited_for(transcribe, store, tmp_path):
    store.tenants.update("acme", max_queued=0)

    [result] = transcribe(write_recording(tmp_path / "a.wav"), tenant="acme")

    assert (result.status, result.error.code) == ("rejected", "queue_full")


def test_a_run_pays_its_models_price_and_a_provider_keeps_its_own(transcribe, store, tmp_path):
    remote = Profile(Options("whisper-1", "remote:cloud"), price_per_minute=Decimal("0.006"))
    store.profiles.revise("acme", "default", lambda _: remote)
    store.tenants.update("acme", model_prices={"base": "0.02"})
    path = write_recording(tmp_path / "a.wav")
    with pytest.raises(earmark.EarmarkError, match="The model small has no price"):
        transcribe(path, tenant="acme", model="small")

    [result] = transcribe(path, tenant="acme", model="base")

    assert store.jobs.story("acme", result.job).ledger_entry.price_per_minute == Decimal("0.02")
    assert Profiles(store, lambda: ["base"]).choose("acme", None, Choices()) == replace(
        remote, name="default", version=2, is_default=True
    )


def test_only_files_that_are_copied_need_room_in_storage(transcribe, database_url, tmp_path):
    paths = [write_recording(tmp_path / f"{n}.wav", n) for n in (1, 3, 2)]
    with closing(Store(database_url)) as store:
        store.tenants.create("acme", max_stored_bytes=50_000)
        settings = Settings(home=tmp_path / "home", model="tiny", database_url=str(database_url))
        results = transcribe(paths, tenant="acme", settings=settings)
        refusal = None if store.database.file else "storage_quota_exceeded"
        assert [r.error and r.error.code for r in results] == [None, refusal, None]
        assert store.audit.breaches() == []
