from dataclasses import replace

import pytest

from earmark.domain.engine import Finished
from earmark.domain.errors import (
    LeaseLost,
)
from earmark.domain.jobs import AttemptOutcome, Failure, Status
from earmark.domain.leases import Checkpoint
from earmark.domain.transcript import Notice, Segment, Word
from tests.support.queue import (
    CRASH,
    LEASE,
    bill,
    checkpoint,
    claim,
    complete,
    expire,
    submit,
)

FENCED_WRITES = {
    "renew": lambda store, lease: store.leases.renew(lease, LEASE, 5.0, {"device": "stale"}),
    "checkpoint": lambda store, lease: checkpoint(store, lease, 10),
    "complete": complete,
    "fail": lambda store, lease: store.leases.fail(lease, CRASH, terminal=True),
    "hand_back": lambda store, lease: store.leases.hand_back(lease),
}


@pytest.mark.parametrize("write", FENCED_WRITES)
def test_stale_token_changes_nothing(store, clock, write):
    def assert_refused(lease):
        before = store.jobs.story("acme", lease.job), store.leases.saved_work(lease)
        with pytest.raises(LeaseLost):
            FENCED_WRITES[write](store, lease)
        assert (store.jobs.story("acme", lease.job), store.leases.saved_work(lease)) == before

    job = submit(store, content="call")
    expired = claim(store)
    expire(store, clock)
    assert_refused(expired)
    cancelled = claim(store)
    assert_refused(expired)
    store.control.cancel("acme", job)
    assert_refused(cancelled)
    submit(store, content="call")
    settled = claim(store)
    complete(store, settled)
    assert_refused(settled)


def test_renewal_extends_the_lease_and_reports_progress(store, clock):
    job = submit(store)
    lease = claim(store)
    clock.advance(29)
    store.leases.renew(lease, LEASE, 15.0, {"device": "cpu"})
    clock.advance(29)
    assert store.recovery.expire_leases() == 0
    story = store.jobs.story("acme", job)
    assert (story.job.progress, story.attempts[0].runtime) == (0.25, {"device": "cpu"})
    clock.advance(1)
    assert store.recovery.expire_leases() == 1


def test_job_is_retried_after_10_and_30_seconds_then_fails_with_its_first_error(store, clock):
    job, began = submit(store), clock.now
    lease = claim(store)
    later = Failure("timeout", "TimeoutError", "Too slow.")
    for failure, delay in [(CRASH, 10), (later, 30)]:
        assert store.leases.fail(lease, failure) is Status.QUEUED
        assert store.jobs.get("acme", job).error is None
        clock.advance(delay - 0.001)
        assert claim(store) is None
        clock.advance(0.001)
        lease = claim(store)

    assert store.leases.fail(lease, later) is Status.FAILED

    story = store.jobs.story("acme", job)
    assert story.job.error == replace(CRASH, at=began)
    assert [attempt.error.code for attempt in story.attempts] == [CRASH.code, "timeout", "timeout"]
    assert [event.payload for event in story.events] == [
        {"attempt": 3, "error_code": CRASH.code, "error_class": CRASH.error_class}
    ]
    assert bill(store) == []


def test_terminal_error_fails_the_job_at_once_and_is_the_one_reported(store, clock):
    job = submit(store)
    store.leases.fail(claim(store), CRASH)
    clock.advance(10)
    unusable = Failure("no_audio", "Unusable", "No audio.")
    assert store.leases.fail(claim(store), unusable, terminal=True) is Status.FAILED
    assert store.jobs.get("acme", job).error == replace(unusable, at=clock.now)


def test_file_that_kills_every_worker_runs_out_of_attempts(store, clock):
    job = submit(store)
    for number in (1, 2, 3):
        assert claim(store).attempt == number
        expire(store, clock)
    assert store.jobs.get("acme", job).error.code == "lease_expired"
    assert claim(store) is None


@pytest.mark.parametrize(
    ("seconds", "status"), [((10, 20, 30), Status.QUEUED), ((10, 10, 10), Status.FAILED)]
)
def test_only_a_checkpoint_that_gets_further_forgives_failures(store, clock, seconds, status):
    job = submit(store)
    for reached in seconds:
        checkpoint(store, claim(store), reached)
        expire(store, clock)
    assert store.jobs.get("acme", job).status is status


def test_job_handed_back_resumes_at_once_from_its_checkpoints_and_never_fails(store, clock):
    job = submit(store)
    lease = claim(store)
    checkpoint(store, lease, 10, "one")
    checkpoint(store, lease, 20, "two")
    for delay in (0, 0, 0, 10):  # The last is the third in a row without progress.
        store.leases.hand_back(lease)
        clock.advance(delay)
        lease = claim(store)

    segments = (Segment(9, 10, "one"), Segment(19, 20, "two"))
    assert store.leases.saved_work(lease) == Checkpoint(20, segments, {"offset": 20})
    attempts = store.jobs.story("acme", job).attempts
    assert [attempt.outcome for attempt in attempts] == [AttemptOutcome.HANDED_BACK] * 4 + [None]
    assert attempts[-1].resumed_at_second == 20


@pytest.mark.parametrize(("blame", "status"), [(True, Status.FAILED), (False, Status.QUEUED)])
def test_dead_workers_jobs_are_released_and_no_others(store, blame, status):
    kept, lost = submit(store), submit(store)
    store.leases.hand_back(claim(store, "dead"))
    claim(store, "alive")
    for _ in range(3):
        claim(store, "dead")
        assert store.recovery.release_dead("dead", blame=blame) == 1
    assert store.jobs.get("acme", lost).status is status
    assert store.jobs.get("acme", kept).status is Status.RUNNING


def test_transcript_is_read_back_whole_and_in_order(store):
    job = submit(store)
    late = Segment(2.5, 3.0, "再见", "Speaker 1", 0, (Word(2.5, 3.0, "再见", 0.9),))
    early = Segment(0.1, 2.75, 'Say "\\u0000" 👋', "Speaker 2", 1)
    finished = Finished("zh", 3.0004, 3.0004, (Notice("truncated", "Cut short."),))

    transcript = store.leases.complete(claim(store), [late, early], finished)

    assert (transcript.segments, transcript.duration) == ((early, late), 3.0)
    assert store.jobs.transcript("acme", job) == transcript


def test_checkpoint_sent_again_after_a_lost_answer_repeats_nothing(store):
    submit(store)
    lease = claim(store)
    for seconds in (10, 10, 20):
        checkpoint(store, lease, seconds)
    assert [segment.end for segment in store.leases.saved_work(lease).segments] == [10, 20]
