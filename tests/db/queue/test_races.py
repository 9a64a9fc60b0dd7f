from collections import Counter
from contextlib import closing, suppress

import pytest
from sqlalchemy import text

from earmark.db import Store
from earmark.domain.errors import (
    Conflict,
    LeaseLost,
    Unavailable,
)
from earmark.domain.jobs import Details, Status
from tests.support.databases import only_postgresql
from tests.support.queue import (
    LEASE,
    LEASE_SECONDS,
    OPTIONS,
    Death,
    before_statement,
    bill,
    checkpoint,
    claim,
    complete,
    die,
    expire,
    race,
    recording,
    submit,
)

LOCKING_A_TENANT = "SELECT tenants.name, tenants.weight"


def test_worker_paused_before_its_commit_cannot_bill_after_another_finishes(
    store, open_store, clock
):
    job, slow = submit(store), open_store()
    stalled = claim(slow, "first")

    def meanwhile(_connection):
        assert expire(store, clock) == 1
        complete(store, claim(store, "second"), "on time")

    with before_statement(slow, "BEGIN", meanwhile), pytest.raises(LeaseLost):
        complete(slow, stalled, "too late")

    assert store.jobs.transcript("acme", job).text == "on time"
    assert [entry.attempt for entry in bill(store)] == [2]


@only_postgresql
def test_worker_paused_inside_its_transaction_is_cut_off_and_another_finishes(
    store, open_store, clock
):
    job, slow = submit(store), open_store()
    stalled = claim(slow, "first")

    def meanwhile(connection):
        show = "SHOW idle_in_transaction_session_timeout"
        assert connection.exec_driver_sql(show).scalar() == "10s"
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '50ms'")
        assert expire(store, clock) == 1
        complete(store, claim(store, "second"), "on time")

    with before_statement(slow, "UPDATE jobs", meanwhile), pytest.raises(Unavailable):
        complete(slow, stalled, "too late")

    assert store.jobs.transcript("acme", job).text == "on time"
    assert [entry.attempt for entry in bill(store)] == [2]


@pytest.mark.parametrize(
    "statement", ["INSERT INTO transcripts", "UPDATE jobs", "UPDATE installation"]
)
def test_worker_dying_inside_complete_leaves_neither_transcript_nor_event(store, clock, statement):
    job = submit(store)
    lease = claim(store)
    with before_statement(store, statement, die), pytest.raises(Death):
        complete(store, lease, "lost")

    story = store.jobs.story("acme", job)
    assert (story.job.status, story.events) == (Status.RUNNING, ())
    assert store.audit.breaches() == []
    expire(store, clock)
    complete(store, claim(store), "kept")
    assert store.jobs.transcript("acme", job).text == "kept"
    assert len(bill(store)) == 1


def test_worker_dying_between_commit_and_publish_is_billed_by_the_next_publisher(store, open_store):
    submit(store)
    doomed = open_store()
    transcript = complete(doomed, claim(doomed))
    doomed.close()
    assert store.ledger.entries("acme") == []

    assert [entry.usage_event for entry in bill(store)] == [transcript.usage_event]


@pytest.mark.parametrize("statement", ["INSERT INTO ledger", "UPDATE events"])
def test_publisher_dying_half_way_loses_and_repeats_nothing(store, statement):
    job = submit(store)
    complete(store, claim(store))
    with before_statement(store, statement, die), pytest.raises(Death):
        store.outbox.publish()

    assert [entry.job for entry in bill(store)] == [job]
    assert store.outbox.publish() == 0


def test_event_delivered_twice_is_billed_once(store):
    submit(store)
    complete(store, claim(store))
    first = bill(store)
    with store.database.write() as tx:
        tx.execute(text("UPDATE events SET published_at = NULL"))

    assert store.outbox.publish() == 1
    assert store.ledger.entries("acme") == first


def test_racing_publishers_deliver_each_event_once(store, open_store):
    jobs = [submit(store) for _ in range(8)]
    while lease := claim(store):
        complete(store, lease)

    delivered = race(lambda own: own.outbox.publish(limit=2), [open_store() for _ in range(6)])

    assert sum(delivered) == 8
    assert sorted(entry.job for entry in store.ledger.entries("acme")) == jobs


def test_sixteen_racing_submissions_of_one_file_make_one_job(store, open_store):
    store.tenants.ensure("acme")

    def send(own):
        return own.intake.accept(recording(content="same"), OPTIONS, Details("call.wav"))

    accepted = race(send, [open_store() for _ in range(16)])

    assert len({each.job.id for each in accepted}) == 1
    assert sum(each.submission.duplicate for each in accepted) == 15
    assert store.tenants.get("acme").queued == 1


def test_racing_workers_never_share_a_job(store, open_store):
    jobs = [submit(store) for _ in range(5)]
    leases = race(claim, [open_store() for _ in range(8)])
    assert sorted(lease.job for lease in leases if lease) == jobs


def test_racing_workers_keep_to_a_tenants_limit(store, open_store):
    for tenant in ["acme", "zenith"] * 5:
        submit(store, tenant)
    store.tenants.update("acme", max_running=2)

    leases = race(claim, [open_store() for _ in range(10)])

    assert Counter(lease.tenant for lease in leases if lease) == {"acme": 2, "zenith": 5}


def test_racing_workers_keep_to_the_global_limit(store, open_store):
    for number in range(10):
        submit(store, f"tenant{number}")
    leases = race(lambda own: claim(own, max_running=3), [open_store() for _ in range(10)])
    assert len([lease for lease in leases if lease]) == 3


@only_postgresql
def test_global_limit_holds_on_a_server_that_defaults_to_repeatable_read(
    store, database_url, clock
):
    for number in range(6):
        submit(store, f"tenant{number}")
    url = database_url + r"+-cdefault_transaction_isolation%3Drepeatable%5C+read"
    with closing(Store(url, clock)) as strict:
        leases = race(lambda own: claim(own, max_running=2), [strict] * 6)
    assert len([lease for lease in leases if lease]) == 2


@only_postgresql
@pytest.mark.parametrize("change", ["cancel", "suspend", "limit"])
def test_worker_outrun_while_choosing_a_tenant_serves_the_next(store, open_store, change):
    job, worker = submit(store, "acme"), open_store()
    for _ in range(2):
        submit(store, "zenith")
    claim(store, tenant="zenith")
    meanwhile = {
        "cancel": lambda _: store.control.cancel("acme", job),
        "suspend": lambda _: store.tenants.update("acme", suspended=True),
        "limit": lambda _: store.tenants.update("acme", max_running=0),
    }
    with before_statement(worker, LOCKING_A_TENANT, meanwhile[change]):
        assert claim(worker).tenant == "zenith"


@only_postgresql
def test_worker_that_waited_for_a_lock_still_gets_a_whole_lease(store, clock):
    submit(store)
    with before_statement(store, LOCKING_A_TENANT, lambda _: clock.advance(LEASE_SECONDS)):
        claim(store)
    assert store.recovery.expire_leases() == 0


def test_worker_renewing_just_before_it_is_reaped_keeps_its_job(store, open_store, clock):
    job, reaper = submit(store), open_store()
    lease = claim(store)
    with before_statement(reaper, "BEGIN", lambda _: store.leases.renew(lease, LEASE)):
        assert expire(reaper, clock) == 0
    assert complete(store, lease).job == job


def test_racing_reapers_count_one_failure(store, open_store, clock):
    submit(store)
    claim(store)
    clock.advance(LEASE_SECONDS)
    assert (
        sum(race(lambda own: own.recovery.expire_leases(), [open_store() for _ in range(4)])) == 1
    )


def test_cancel_racing_complete_has_one_winner_and_only_a_success_is_billed(store, open_store):
    other = open_store()

    def cancel(lease):
        with suppress(Conflict):
            return other.control.cancel("acme", lease.job)

    def finish(lease):
        with suppress(LeaseLost):
            return complete(store, lease)

    finished = []
    for _ in range(8):
        submit(store)
        lease = claim(store)
        cancelled, transcript = race(lambda act, lease=lease: act(lease), [cancel, finish])
        assert (cancelled is None) != (transcript is None)
        finished += [lease.job] if transcript else []
    assert sorted(entry.job for entry in bill(store)) == finished


def test_workers_submitting_working_and_publishing_at_once_never_deadlock(store, open_store):
    def work(own):
        for tenant in ["acme", "zenith"] * 2:
            submit(own, tenant)
            lease = claim(own)
            own.leases.renew(lease, LEASE, 1.0, {"device": "cpu"})
            # Further each time: a job that is handed back with no progress is delayed.
            checkpoint(own, lease, 10 + lease.attempt)
            own.leases.hand_back(lease)
            complete(own, claim(own))
            own.outbox.publish()

    race(work, [open_store() for _ in range(4)])

    assert len(bill(store, "acme")) == len(bill(store, "zenith")) == 8


def test_racing_first_runs_agree_on_the_default_model(store, open_store):
    assert store.installation.stored_default_model() is None
    other = open_store()

    def choose_slowly():
        other.installation.default_model(lambda: "small")
        return "turbo"

    assert store.installation.default_model(choose_slowly) == "small"
    assert store.installation.default_model(lambda: pytest.fail("Chosen again")) == "small"
