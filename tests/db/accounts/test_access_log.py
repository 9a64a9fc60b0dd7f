"""The access log's repeats, filters, triggers and retention."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import delete, exc, update

from earmark.db.schema import access_log
from earmark.domain.access_log import Action, Activity, EntryFilter
from earmark.domain.errors import Conflict, InvalidRequest
from tests.support.queue import accept, race

DAY = 86_400


def actions(store, tenant="acme", **only):
    return [entry.action for entry in store.access_log.page(tenant, EntryFilter(**only))][::-1]


def test_one_listening_is_one_entry_when_ranges_race_and_the_hour_changes(
    store, clock, monkeypatch
):
    job = accept(store, seconds=3600).job.id

    def play(actor="ana"):
        store.access_log.add("acme", actor, [Activity(Action.PLAYED, job=job)])

    clock.advance(3599)
    for listenings in (1, 2):
        race(lambda _: play(), range(4))
        with monkeypatch.context() as patch:
            patch.setattr(store.database, "write", None)  # A repeat only reads.
            for _ in range(8):
                clock.advance(600)
                play()
        assert actions(store) == ["played"] * listenings
        clock.advance(600)
    play("ben")
    assert actions(store, actor="ben") == ["played"]


def test_a_call_is_found_by_its_job_and_not_by_another_call_even_once_it_is_erased(store, clock):
    first, twin = (accept(store, content="same", name=name) for name in ("a.wav", "b.wav"))
    call, job, began = first.submission.call, first.job.id, clock.now
    store.access_log.add("acme", "ana", [Activity(Action.READ, job=job)])
    clock.advance(60)
    store.access_log.add("acme", "ana", [Activity(Action.CORRECTED, call=twin.submission.call)])
    store.access_log.add("acme", "command:root", [Activity(Action.ERASED, call=call)])
    store.erasure.job("acme", job)

    assert actions(store, call=call) == ["read", "erased"]
    assert actions(store, call=job) == actions(store, before=clock.now) == ["read"]
    assert actions(store, actor="command") == ["erased"]
    assert actions(store, actor="ana", start=began + timedelta(seconds=1)) == ["corrected"]
    assert actions(store, "other", call=call) == actions(store, "other", call=job) == []
    assert store.audit.breaches() == []


def test_entries_go_only_with_their_retention_or_their_tenant(store, clock):
    def refused(statement):
        with pytest.raises(exc.IntegrityError, match="append-only"), store.database.write() as tx:
            tx.execute(statement)

    clock.now = datetime.now(UTC) - timedelta(days=100)  # The triggers go by the real time.
    for tenant in ("acme", "other"):
        store.tenants.ensure(tenant)
        store.access_log.add(tenant, "ana", [Activity(Action.SIGNED_IN)] * 2)
    clock.advance(100 * DAY)
    refused(update(access_log).values(actor="ben"))
    refused(delete(access_log))
    assert store.retention.step("acme") is None

    with pytest.raises(InvalidRequest, match="90 to"):
        store.access_log.keep_for("acme", "ana", 89)
    assert store.access_log.keep_for("acme", "ana", 90, version=1).version == 2
    with pytest.raises(Conflict):
        store.access_log.keep_for("acme", "ana", None, version=1)
    assert store.retention.tenants() == ["acme"]
    assert [store.retention.step("acme") for _ in range(2)] == [[], None]
    [kept] = store.access_log.page("acme", EntryFilter())
    assert (kept.details["days"], kept.details["days_before"]) == (90, None)
    refused(delete(access_log).filter_by(id=kept.id))

    store.retention.begin_erasing("acme")
    while store.retention.step("acme") is not None:
        pass
    assert (actions(store), actions(store, "other")) == ([], ["signed_in"] * 2)
