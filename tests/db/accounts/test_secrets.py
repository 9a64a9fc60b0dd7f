"""Webhook secrets are encrypted with a key that the database does not hold."""

from contextlib import ExitStack, closing

import pytest
from sqlalchemy import select

from earmark.app import App
from earmark.background.webhooks.dispatcher import Dispatcher
from earmark.cli import migrate as command
from earmark.db import Store
from earmark.db.accounts.keyring import Keyring
from earmark.db.schema import webhooks
from earmark.domain.errors import InvalidRequest, Unavailable
from earmark.domain.webhooks import KEY_MISSING_DELAY, RETRY_DELAYS, Reply, TryOutcome
from earmark.ops.doctor import check_secrets
from earmark.ops.migrate import migrate_home
from earmark.settings import Settings
from tests.support.databases import only_postgresql
from tests.support.queue import PATIENCE_SECONDS
from tests.support.receivers import NOWHERE, cancel_jobs

pytestmark = pytest.mark.slow

OLD, NEW = "o" * 32, "n" * 32


@pytest.fixture
def start(tmp_path):
    with ExitStack() as opened:
        yield lambda url=None, key=(), home="home": opened.enter_context(
            App(Settings(home=tmp_path / home, database_url=url, secret_key=key))
        )


def create(store, tenant="acme"):
    store.tenants.ensure(tenant)
    return store.webhooks.create(tenant, NOWHERE)[1]


def stored(store):
    with store.database.read() as tx:
        return tx.execute(select(webhooks.c.secret).order_by(webhooks.c.id)).scalars().all()


def dispatch(store):
    """The secrets that sign the deliveries that are due."""
    sent = []
    dispatcher = Dispatcher(store, lambda m: sent.append(m.secret) or Reply(TryOutcome.DELIVERED))
    while dispatcher.dispatch():
        assert dispatcher.drain(PATIENCE_SECONDS)
    return sent


def test_one_machine_makes_its_key_on_first_need(start, tmp_path):
    store, key = start().store, tmp_path / "home/secret.key"
    assert not key.exists()
    secret = create(store)
    assert key.stat().st_mode & 0o777 == 0o600
    assert secret not in stored(store)[0]
    cancel_jobs(store)
    assert dispatch(start().store) == [secret]


def test_secrets_in_clear_leave_sqlite_s_files_at_the_next_start(start, tmp_path):
    (home := tmp_path / "home").mkdir()
    with closing(Store(home / "earmark.db")) as before:  # It has no key, like earlier releases.
        secrets = [create(before, f"tenant{number % 15}") for number in range(150)]
        assert stored(before) == secrets
        store = start().store
        for file in home.glob("earmark.db*"):
            assert b"whsec_" not in file.read_bytes()
    assert [*map(store.webhooks.keyring.decrypt, stored(store))] == secrets


@only_postgresql
def test_a_cluster_works_without_a_key_until_it_is_given_one(start, database_url, tmp_path):
    keyless = start(database_url)
    secret = create(keyless.store)
    cancel_jobs(keyless.store)
    assert dispatch(keyless.store) == [secret]
    assert check_secrets(keyless)[0] == "note"

    keyed = start(database_url, OLD)
    assert secret not in stored(keyed.store)[0]
    assert (check_secrets(keyed)[0], check_secrets(keyless)[0]) == ("ok", "fail")
    with pytest.raises(Unavailable, match="EARMARK_SECRET_KEY"):
        create(keyless.store)
    assert not (tmp_path / "home/secret.key").exists()


def test_deliveries_wait_for_the_right_key_however_long(database_url, clock):
    right, wrong = (Store(database_url, clock, Keyring([key])) for key in (OLD, NEW))
    with closing(right), closing(wrong):
        secret = create(right)
        cancel_jobs(right)
        for _ in range(len(RETRY_DELAYS) + 2):
            assert dispatch(wrong) == []
            clock.advance(KEY_MISSING_DELAY.total_seconds())
        [delivery] = right.deliveries.page("acme", right.webhooks.all("acme")[0].id)
        assert {tried.outcome for tried in delivery.tries} == {"secret_key_missing"}
        assert dispatch(right) == [secret]


def test_a_command_with_a_stray_key_does_not_lock_the_service_out(start):
    service = start().store
    secret = create(service)
    start(key=NEW)
    cancel_jobs(service)
    assert dispatch(service) == [secret]


def test_no_endpoint_is_created_until_the_key_is_back_or_its_endpoints_are_gone(start, tmp_path):
    store, key = start().store, tmp_path / "home/secret.key"
    create(store)
    saved = key.read_text()
    key.unlink()
    with pytest.raises(Unavailable) as refused:
        create(store, "other")
    assert (refused.value.code, key.exists()) == ("secret_key_missing", False)

    key.write_text(f"{NEW}\n{saved}")
    create(store, "other")
    assert store.webhooks.count_secrets().unreadable == 0

    key.unlink()
    for tenant in ("acme", "other"):
        store.webhooks.delete(tenant, store.webhooks.all(tenant)[0].id)
    assert create(store) == store.webhooks.keyring.decrypt(stored(store)[0])


def test_a_key_is_rotated_by_migrating_with_the_new_one_first(start, database_url, monkeypatch):
    secret = create(start(database_url, OLD).store)
    verdict, detail = check_secrets(start(database_url, NEW))
    assert (verdict, "EARMARK_SECRET_KEY" in detail) == ("fail", True)
    both = start(database_url, f"{NEW},{OLD}")
    assert check_secrets(start(database_url, OLD))[0] == "ok"
    monkeypatch.setattr(command, "open_app", lambda: both)
    command.migrate()
    store = start(database_url, NEW).store
    cancel_jobs(store)
    assert dispatch(store) == [secret]


def test_a_short_key_is_refused_without_being_repeated():
    with pytest.raises(InvalidRequest, match="at least 32") as refused:
        Settings(secret_key="hunter2")
    assert "hunter2" not in refused.value.message


@only_postgresql
def test_a_move_encrypts_with_the_cluster_s_key(start, database_url, tmp_path):
    with App(Settings(home=tmp_path / "old", database_url=None)) as old:
        secret = create(old.store)
    with pytest.raises(InvalidRequest, match="Set EARMARK_SECRET_KEY"):
        migrate_home(start(database_url), tmp_path / "old", print)
    cluster = start(database_url, NEW)
    migrate_home(cluster, tmp_path / "old", print)
    cancel_jobs(cluster.store)
    assert dispatch(cluster.store) == [secret]
