import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from earmark.db.calls.idempotency import Hold, StoredResponse
from earmark.domain.errors import Conflict, LeaseLost, NotFound
from earmark.domain.jobs import Details, Status
from earmark.domain.options import Options, Profile
from earmark.domain.overview import DeadLetterFilter
from tests.support.queue import (
    CRASH,
    LEASE,
    OPTIONS,
    PATIENCE_SECONDS,
    Death,
    accept,
    before_statement,
    bill,
    checkpoint,
    claim,
    complete,
    die,
    race,
    recording,
    submit,
)

DAY = 86_400


def steps(store, tenant="acme"):
    taken = 0
    while store.retention.step(tenant) is not None:
        taken += 1
    return taken


def has_audio(store, job):
    return store.jobs.story("acme", job).recording.storage_key is not None


def test_worker_of_an_erased_job_can_write_nothing_more(store):
    job, lease = submit(store), claim(store)
    checkpoint(store, lease, 10)

    store.erasure.job("acme", job)

    for write in (
        lambda: store.leases.renew(lease, LEASE),
        lambda: checkpoint(store, lease, 20),
        lambda: complete(store, lease),
        lambda: store.leases.fail(lease, CRASH),
        lambda: store.leases.hand_back(lease),
    ):
        with pytest.raises(LeaseLost):
            write()
    [(tenant, quota, _)] = store.tenants.with_quotas("acme")
    assert (tenant.queued, tenant.running, quota.reserved_seconds) == (0, 0, 0)
    assert (bill(store), claim(store)) == ([], None)


def test_erasure_racing_a_completion_leaves_no_text_and_bills_only_a_winner(store, open_store):
    worker, completed = open_store(), []

    def finish():
        try:
            completed.append(complete(worker, lease).job)
        except LeaseLost:
            return

    for _ in range(5):
        job, lease = submit(store), claim(store)
        race(lambda act: act(), [finish, lambda job=job: store.erasure.job("acme", job)])
        assert store.audit.breaches() == []
    assert store.jobs.page("acme") == []
    assert sorted(entry.job for entry in bill(store)) == completed


def test_completion_that_began_during_an_erasure_is_refused(store, open_store):
    job, lease, worker = submit(store), claim(store), open_store()
    began, completions = threading.Event(), []

    def let_the_worker_begin(_connection):
        completions.append(aside.submit(complete, worker, lease))
        assert began.wait(PATIENCE_SECONDS)

    with (
        before_statement(worker, "BEGIN", lambda _: began.set()),
        ThreadPoolExecutor(1) as aside,
        before_statement(store, "DELETE FROM transcripts", let_the_worker_begin),
    ):
        store.erasure.job("acme", job)

    assert isinstance(completions[0].exception(), LeaseLost)
    assert bill(store) == []


def test_erased_failure_is_no_dead_letter(store):
    job = submit(store)
    store.leases.fail(claim(store), CRASH, terminal=True)
    store.erasure.job("acme", job)
    assert store.overview.dead_letters(DeadLetterFilter()) == []
    with pytest.raises(NotFound):
        store.control.replay("acme", job)


def test_recording_stays_for_its_other_job_but_not_under_the_erased_name(store):
    kept = accept(store, content="a", name="kept.wav").job
    again = recording(content="a", storage_key="acme/a", name="secret.wav")
    erased = store.intake.accept(again, Options("base"), Details("secret.wav")).job

    assert store.erasure.job("acme", erased.id) == []
    assert store.jobs.recording("acme", kept.recording).name == "kept.wav"
    with pytest.raises(Conflict):
        store.erasure.recording("acme", kept.recording)
    assert store.erasure.job("acme", kept.id) == ["acme/a"]


def test_glossary_goes_with_its_last_job_and_returns_with_a_new_one(store):
    options = Options("tiny", glossary=("Okonkwo",))
    first, second = (submit(store, options=options) for _ in range(2))
    store.erasure.job("acme", first)
    assert store.jobs.story("acme", second).options == options
    store.erasure.job("acme", second)
    submit(store, options=options)
    assert claim(store).options == options


def test_recording_erased_after_it_was_looked_up_is_refused_alone(store):
    store.tenants.ensure("acme")
    gone, there = (store.intake.save_recording(recording()) for _ in range(2))
    store.erasure.recording("acme", gone.id)
    items = [(gone, Details("a")), (there, Details("b"))]
    refused, accepted = store.intake.accept_saved("acme", Profile(OPTIONS), items)
    assert (refused.code, accepted.job.recording) == ("recording_expired", there.id)


def test_answer_about_a_job_erased_in_flight_is_not_kept(store):
    job, hold = submit(store), Hold("acme", "key", "first")
    store.idempotency.begin(hold)
    store.erasure.job("acme", job)
    store.idempotency.finish(hold, StoredResponse("print", 202, {"id": job, "name": "secret.wav"}))
    assert store.idempotency.begin(Hold("acme", "key", "second")) is None


def test_audio_expires_first_and_text_later(store, clock):
    other = submit(store, "zenith")
    complete(store, claim(store))
    job = submit(store, content="a")
    complete(store, claim(store))
    waiting = submit(store)
    store.tenants.update("acme", audio_days=2, text_days=10)

    clock.advance(2 * DAY - 1)
    assert steps(store) == 0
    clock.advance(1)
    assert steps(store) == 1
    assert (has_audio(store, job), has_audio(store, waiting)) == (False, True)
    assert store.jobs.transcript("acme", job).text == "hello"

    again = store.intake.accept(
        recording(content="a", storage_key="acme/new"), OPTIONS, Details("a")
    )
    assert (again.job.id, again.job.status) == (job, Status.SUCCEEDED)
    clock.advance(10 * DAY - 1)  # Sending it again has begun both periods anew.
    assert (steps(store), has_audio(store, job)) == (1, False)
    clock.advance(1)
    assert (steps(store), steps(store, "zenith")) == (1, 0)
    assert [left.id for left in store.jobs.page("acme")] == [waiting]
    assert store.jobs.transcript("zenith", other).text == "hello"
    assert len(bill(store)) == 1


def test_no_retention_is_so_short_that_an_upload_cannot_be_submitted(store, clock):
    job = submit(store)
    complete(store, claim(store))
    store.tenants.update("acme", audio_days=0)
    unused = store.intake.save_recording(recording())
    assert (steps(store), has_audio(store, job)) == (1, False)
    assert store.jobs.recording("acme", unused.id) == unused
    clock.advance(DAY)
    assert steps(store) == 1
    assert store.jobs.recordings("acme", ids=[unused.id]) == []


def test_another_process_finishes_a_killed_tenant_erasure(store, open_store):
    for _ in range(3):
        submit(store)
    complete(store, claim(store))
    claim(store)
    theirs, (_, key) = submit(store, "zenith"), store.keys.create("acme")
    entries = bill(store)

    store.retention.begin_erasing("acme")
    store.retention.step("acme")
    with before_statement(store, "DELETE FROM recordings", die), pytest.raises(Death):
        store.retention.step("acme")
    assert (store.audit.breaches(), store.keys.identify(key)) == ([], None)
    with pytest.raises(Conflict):
        store.tenants.update("acme", suspended=False)

    other = open_store()
    assert other.retention.tenants() == ["acme"]
    steps(other)
    assert (other.retention.tenants(), other.jobs.page("acme"), bill(other)) == ([], [], entries)
    assert claim(other).job == theirs
