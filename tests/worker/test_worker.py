from dataclasses import replace

import pytest

from earmark.billing.publisher import publish
from earmark.db import Leases
from earmark.domain.engine import Finished, Progress
from earmark.domain.errors import Conflict, DiskFull, Unavailable, Unusable
from earmark.domain.options import FileLimits
from earmark.jobs.replay import replay
from earmark.worker.cores import Cores
from earmark.worker.worker import Worker
from tests.support.engines import InlineInference, counted, read_journal, write_recording


def work(context, name="worker", **engine):
    return Worker(name, context, InlineInference(**engine)).work_once()


def at_second(seconds, action):
    return lambda step: isinstance(step, Progress) and step.seconds == seconds and action()


def outcomes(store, job):
    return [attempt.outcome for attempt in store.jobs.story("acme", job).attempts]


def assert_one_transcript_and_one_charge(store, job, seconds):
    publish(store)
    assert store.jobs.transcript("acme", job).text == counted(seconds)
    assert [(e.job, e.billable_seconds) for e in store.ledger.entries("acme")] == [(job, seconds)]
    assert store.audit.breaches() == []


def test_a_job_is_transcribed_billed_and_its_runtime_recorded(context, store, submit):
    job = submit()

    assert work(context)
    assert not work(context)

    assert_one_transcript_and_one_charge(store, job, 5)
    assert store.jobs.story("acme", job).attempts[0].runtime == {"device": "none"}


def test_worker_paused_before_its_commit_cannot_bill_again(context, store, clock, submit):
    job = submit()

    def another_takes_over(step):
        if isinstance(step, Finished):
            clock.advance(31)
            assert store.recovery.expire_leases() == 1
            assert work(context, "second")

    assert work(context, "first", before=another_takes_over)

    assert_one_transcript_and_one_charge(store, job, 5)
    assert outcomes(store, job) == ["expired", "succeeded"]


def test_a_job_far_longer_than_its_lease_keeps_it_by_renewing(context, store, clock, submit):
    job = submit(seconds=20)

    def slow(step):
        clock.advance(9)
        assert store.recovery.expire_leases() == 0

    work(context, before=slow)

    assert outcomes(store, job) == ["succeeded"]
    assert_one_transcript_and_one_charge(store, job, 20)


def test_a_retry_repeats_only_the_work_since_the_checkpoint(
    context, store, clock, submit, tmp_path
):
    job, journal = submit(seconds=8), tmp_path / "journal"
    slow_third_second = at_second(3, lambda: clock.advance(10))
    work(context, before=slow_third_second, mishap="raise", at=5, journal=journal)
    clock.advance(10)

    work(context, journal=journal)

    assert read_journal(journal) == [0, 1, 2, 3, 4, 3, 4, 5, 6, 7]
    assert_one_transcript_and_one_charge(store, job, 8)


def test_a_stopping_worker_hands_back_all_that_it_has_done(context, store, submit, tmp_path):
    job, journal = submit(), tmp_path / "journal"
    work(context, before=at_second(2, context.stopping.set), journal=journal)
    context.stopping.clear()

    work(context, journal=journal)

    assert read_journal(journal) == [0, 1, 2, 3, 4]
    assert outcomes(store, job) == ["handed_back", "succeeded"]
    assert_one_transcript_and_one_charge(store, job, 5)


def test_a_job_cancelled_while_it_runs_is_dropped_unbilled(context, store, clock, submit, tmp_path):
    job, journal = submit(), tmp_path / "journal"

    def cancel():
        store.control.cancel("acme", job)
        clock.advance(2)

    work(context, before=at_second(2, cancel), journal=journal)

    publish(store)
    assert read_journal(journal) == [0, 1]
    assert store.jobs.get("acme", job).status == "cancelled"
    assert store.ledger.entries("acme") == []


def test_three_errors_fail_the_job_with_their_class_but_not_their_text(
    context, store, clock, submit
):
    job, began = submit(), clock()
    for wait in (10, 30, 3600):
        assert work(context, mishap="raise")
        clock.advance(wait - 1)
        assert not work(context)
        clock.advance(1)

    story = store.jobs.story("acme", job)
    assert story.job.status == "failed"
    assert (story.job.error.error_class, story.job.error.at) == ("ZeroDivisionError", began)
    assert "spoken" not in repr(story)


def test_unreadable_audio_fails_at_once(context, store, submit):
    job = submit()
    work(context, mishap="refuse")

    failed = store.jobs.get("acme", job)
    assert (failed.status, failed.attempts, failed.error.code) == ("failed", 1, "unreadable_audio")


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda path: path.unlink(), "recording_missing"),
        (lambda path: write_recording(path, 5, seed=1), "recording_changed"),
    ],
)
def test_a_linked_file_is_checked_before_work_and_before_a_replay(
    context, store, submit, tmp_path, spoil, code
):
    job, path = submit(), tmp_path / "call.wav"
    spoil(path)
    work(context)
    assert store.jobs.get("acme", job).error.code == code

    with pytest.raises(Unusable) as refusal:
        replay(store, context.recordings, "acme", job)
    assert refusal.value.code == code
    assert store.jobs.get("acme", job).status == "failed"

    submit(name="elsewhere/call.wav")
    replay(store, context.recordings, "acme", job)
    work(context)
    assert_one_transcript_and_one_charge(store, job, 5)
    with pytest.raises(Conflict, match="new profile revision"):
        replay(store, context.recordings, "acme", job)


def test_a_file_rewritten_during_the_work_gives_no_transcript(context, store, submit, tmp_path):
    job = submit()
    work(context, before=at_second(2, lambda: write_recording(tmp_path / "call.wav", 6)))

    assert store.jobs.get("acme", job).error.code == "recording_changed"


def test_the_worker_applies_its_own_limits(context, store, submit):
    job = submit()
    strict = replace(context.recordings, limits=FileLimits(max_seconds=2))
    work(replace(context, recordings=strict))

    assert store.jobs.get("acme", job).error.code == "too_long"


def test_unreachable_storage_is_no_fault_of_the_job(context, store, submit, tmp_path, clock):
    job = submit(take="copy")
    (tmp_path / "recordings").rename(tmp_path / "unmounted")
    for _ in range(4):
        with pytest.raises(Unavailable):
            work(context)
        clock.advance(60)
    (tmp_path / "unmounted").rename(tmp_path / "recordings")

    work(context)

    assert outcomes(store, job) == ["handed_back"] * 4 + ["succeeded"]


def test_a_full_disk_at_a_checkpoint_hands_the_job_back(context, store, submit, monkeypatch):
    job = submit()

    def no_room(*_):
        raise DiskFull("No room.")

    with monkeypatch.context() as patch:
        patch.setattr(Leases, "checkpoint", no_room)
        with pytest.raises(DiskFull):
            work(replace(context, checkpoint_seconds=0))
    work(context)

    assert outcomes(store, job) == ["handed_back", "succeeded"]
    assert_one_transcript_and_one_charge(store, job, 5)


def test_a_commit_whose_answer_is_lost_is_not_made_twice(context, store, submit, monkeypatch):
    job, complete = submit(), Leases.complete

    def commit_then_lose_the_connection(*arguments):
        complete(*arguments)
        raise Unavailable("The connection was reset.")

    monkeypatch.setattr(Leases, "complete", commit_then_lose_the_connection)
    work(context)

    assert_one_transcript_and_one_charge(store, job, 5)


def test_a_worker_that_cannot_renew_stops_when_its_lease_is_over(
    context, clock, submit, monkeypatch, tmp_path
):
    submit(seconds=20)

    def unreachable(*_):
        raise Unavailable("The database is down.")

    monkeypatch.setattr(Leases, "renew", unreachable)
    patient = replace(context, checkpoint_seconds=3600)
    with pytest.raises(Unavailable):
        work(patient, before=lambda step: clock.advance(6), journal=tmp_path / "journal")

    assert read_journal(tmp_path / "journal") == [0, 1, 2, 3]


def test_a_long_job_takes_over_the_cores_of_idle_workers(context, store, clock, submit, tmp_path):
    job, journal = submit(seconds=130), tmp_path / "journal"
    four_workers = replace(context, cores=Cores(cores=4, workers=4))

    work(four_workers, before=at_second(2, lambda: clock.advance(10)), journal=journal)

    assert read_journal(journal, "threads") == [1] * 2 + [4] * 128
    assert_one_transcript_and_one_charge(store, job, 130)
