"""The step that finds speakers after the text: whatever happens to it, the text is kept."""

import logging
import re
from contextlib import closing
from dataclasses import replace

import pytest

from earmark.billing.publisher import publish
from earmark.domain.engine import EngineRequest, Finished, Labelled, Progress
from earmark.domain.options import Options
from earmark.domain.transcript import Word
from earmark.worker.inference import InferenceProcess
from earmark.worker.messages import EngineSpec
from earmark.worker.worker import Worker
from tests.support.engines import InlineInference, MonoEngine, counted, read_journal
from tests.support.queue import Death

IN_TURN = ["Speaker 1", "Speaker 2", "Speaker 1", "Speaker 2", "Speaker 1"]
EACH_STEP_ONCE = [0, 1, 2, 3, 4, -1, -2, -3, -4, -5]


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal"


@pytest.fixture
def work(context, journal):
    def work(before=lambda step: None, engine=MonoEngine, every=0, **arguments):
        inference = InlineInference(before)
        inference.engine = engine(journal=journal, **arguments)
        return Worker("worker", replace(context, checkpoint_seconds=every), inference).work_once()

    return work


def at_voice(second, action):
    def before(step):
        if isinstance(step, Progress) and len(step.state.get("voices", ())) == second:
            action()

    return before


def die():
    raise Death


def holds_voices(store, job):
    return MonoEngine.VOICE in repr(store.jobs.checkpoints_since("acme", job, 0))


def outcomes(store, job):
    return [attempt.outcome for attempt in store.jobs.story("acme", job).attempts]


def settled(store, job, seconds=5):
    """Check that the job has its whole text, one charge and no voices. Return its transcript."""
    publish(store)
    transcript = store.jobs.transcript("acme", job)
    assert transcript.text == counted(seconds)
    assert [(e.job, e.billable_seconds) for e in store.ledger.entries("acme")] == [(job, seconds)]
    assert not holds_voices(store, job)
    assert store.audit.breaches() == []
    return transcript


def speakers(transcript):
    return [segment.speaker for segment in transcript.segments]


def assert_went_without(transcript, cause):
    [warning] = transcript.warnings
    assert (warning.code, cause in warning.message) == ("diarization_failed", True)
    assert {(segment.speaker, segment.words) for segment in transcript.segments} == {(None, None)}


@pytest.mark.parametrize("words", [False, True])
def test_speakers_are_found_and_word_times_are_kept_only_on_request(store, submit, work, words):
    job = submit(diarize=True, words=words)
    work()

    transcript = settled(store, job)
    assert (speakers(transcript), transcript.warnings) == (IN_TURN, ())
    assert {bool(segment.words) for segment in transcript.segments} == {words}


@pytest.mark.parametrize(
    ("diarize", "tracks", "speaker"), [(False, 1, None), (True, 2, "Speaker 1")]
)
def test_the_step_is_left_out_unless_asked_for_and_for_split_channels(
    store, submit, work, journal, diarize, tracks, speaker
):
    job = submit(diarize=diarize)
    work(tracks=tracks)

    assert speakers(settled(store, job)) == [speaker] * 5
    assert read_journal(journal) == [0, 1, 2, 3, 4]


def test_an_error_costs_only_the_speakers_and_is_not_quoted(store, submit, work, caplog):
    job = submit(diarize=True)
    with caplog.at_level(logging.ERROR, "earmark"):
        work(mishap="raise", at=3)

    transcript, [attempt] = settled(store, job), store.jobs.story("acme", job).attempts
    assert_went_without(transcript, "internal_error")
    assert (attempt.outcome, attempt.error.code) == ("succeeded", "diarization_failed")
    assert "words that were spoken" not in repr((transcript, attempt))
    assert vars(caplog.records[0])["trace"].endswith("\nZeroDivisionError")


@pytest.mark.parametrize(
    ("mishap", "cause"), [("crash", "engine_crashed"), ("hang", "engine_stalled")]
)
def test_a_child_that_crashes_or_hangs_costs_only_the_speakers(
    context, store, submit, mishap, cause
):
    job = submit(diarize=True)

    class Impatient(InferenceProcess):
        def receive(self, pulse):
            step = super().receive(pulse)
            if mishap == "hang" and isinstance(step, Finished):
                self._stall_seconds = 0.2
            return step

    spec = EngineSpec("tests.support.engines:MonoEngine", {"mishap": mishap})
    with closing(Impatient(spec, stall_seconds=60)) as inference:
        assert Worker("worker", context, inference).work_once()

    assert_went_without(settled(store, job), cause)


def test_the_lease_is_renewed_through_a_long_step(store, clock, submit, work):
    job = submit(seconds=20, diarize=True)

    def slow(step):
        clock.advance(9)
        assert store.recovery.expire_leases() == 0

    work(slow, every=10)

    assert outcomes(store, job) == ["succeeded"]
    assert speakers(settled(store, job, 20))[:5] == IN_TURN


def test_a_stopping_worker_hands_back_its_voices_and_nothing_is_done_twice(
    context, store, submit, work, journal
):
    job = submit(diarize=True)
    for second in (1, 2, 3, 4):  # Each gets further, so none is made to wait.
        assert work(at_voice(second, context.stopping.set), every=10)
        context.stopping.clear()
        assert holds_voices(store, job)
    work()

    assert read_journal(journal) == EACH_STEP_ONCE
    assert speakers(settled(store, job)) == IN_TURN
    assert store.jobs.story("acme", job).attempts[-1].runtime == {"device": "none"}


def test_a_dead_workers_job_resumes_without_being_transcribed_again(
    store, clock, submit, work, journal
):
    job = submit(diarize=True)
    with pytest.raises(Death):
        work(at_voice(3, die))
    clock.advance(31)
    store.recovery.expire_leases()
    work()

    assert read_journal(journal) == [0, 1, 2, 3, 4, -1, -2, -3, -3, -4, -5]
    assert speakers(settled(store, job)) == IN_TURN


def test_a_step_that_takes_its_workers_down_is_given_up_before_the_job_fails(
    store, clock, submit, work
):
    job = submit(diarize=True)
    for _ in range(2):
        with pytest.raises(Death):
            work(at_voice(3, die))
        clock.advance(31)
        store.recovery.expire_leases()
    work(at_voice(3, die))

    assert outcomes(store, job) == ["expired", "expired", "succeeded"]
    assert_went_without(settled(store, job), "worker_died")


def test_a_recording_that_is_gone_by_then_costs_only_the_speakers(
    context, store, submit, work, tmp_path
):
    job = submit(diarize=True)
    work(at_voice(2, context.stopping.set))
    context.stopping.clear()
    (tmp_path / "call.wav").unlink()
    work()

    assert_went_without(settled(store, job), "recording_missing")


def test_only_the_latest_voices_are_stored(store, submit, work):
    job, stored = submit(diarize=True), []
    work(at_voice(5, lambda: stored.extend(store.jobs.checkpoints_since("acme", job, 0))))

    assert repr(stored).count(MonoEngine.VOICE) == 4


@pytest.mark.parametrize("is_running", [True, False])
def test_cancelling_drops_the_voices_and_keeps_the_text_for_later(
    context, store, submit, work, journal, is_running
):
    job = submit(diarize=True)

    def cancel():
        assert holds_voices(store, job)
        store.control.cancel("acme", job)

    work(at_voice(3, cancel if is_running else context.stopping.set))
    context.stopping.clear()
    if not is_running:
        cancel()
    publish(store)
    assert (holds_voices(store, job), store.ledger.entries("acme")) == (False, [])

    assert submit(diarize=True) == job
    work()
    assert read_journal(journal) == [0, 1, 2, 3, 4, -1, -2, -3, -1, -2, -3, -4, -5]
    assert speakers(settled(store, job)) == IN_TURN


@pytest.mark.parametrize("is_cancelled", [True, False])
def test_an_idle_child_holds_no_voices(context, store, submit, tmp_path, is_cancelled):
    job = submit(diarize=True)
    cancel = at_voice(3, lambda: store.control.cancel("acme", job))

    class Watched(InferenceProcess):
        def receive(self, pulse):
            step = super().receive(pulse)
            if is_cancelled:
                cancel(step)
            return step

    spec = EngineSpec("tests.support.engines:ProbedEngine")
    with closing(Watched(spec, stall_seconds=60)) as inference:
        assert Worker("worker", replace(context, checkpoint_seconds=0), inference).work_once()
        inference.begin(EngineRequest(job, tmp_path, Options("probe")))
        assert inference.receive(lambda: None).language == "holds voices: False"


def test_erasing_drops_the_voices_and_the_worker_writes_none_back(store, submit, work):
    job = submit(diarize=True)
    work(at_voice(3, lambda: store.erasure.job("acme", job)))

    assert store.jobs.checkpoints_since("acme", job, 0) == []
    assert store.audit.breaches() == []


def test_a_newcomer_is_served_amid_the_step(store, clock, submit, work, journal):
    long, arrived = submit(seconds=200, diarize=True), []
    arrive = at_voice(5, lambda: arrived.append(submit(1, "short.wav", "zenith")))

    def a_second_a_voice(step):
        arrive(step)
        clock.advance(1)

    while work(a_second_a_voice, every=1000):
        pass

    assert read_journal(journal) == [*range(200), *range(-1, -7, -1), 0, *range(-7, -201, -1)]
    assert outcomes(store, long) == ["handed_back", "succeeded"]
    assert speakers(settled(store, long, 200))[:5] == IN_TURN


class Dictation(MonoEngine):
    """Ends on a card number, which is therefore still held back when the text is complete."""

    def transcribe(self, request):
        for step in super().transcribe(request):
            if isinstance(step, Progress):
                [said] = step.segments
                text = ["hello", "4532", "0151", "1283", "0366"][said.start]
                said = replace(said, text=text, words=(Word(said.start, said.end, text, 1.0),))
                yield replace(step, segments=(said,))
            else:
                yield step


@pytest.mark.parametrize("mishap", [None, "raise"])
def test_no_checkpoint_of_the_step_holds_a_card_number(context, store, submit, work, mishap):
    job, stored = submit(diarize=True, mask_cards=True, words=True), []

    def look(step):
        stored.extend(store.jobs.checkpoints_since("acme", job, 0))
        at_voice(2, context.stopping.set)(step)
        assert not isinstance(step, Labelled) or "****" in repr(stored)

    for _ in range(2):
        work(look, Dictation, mishap=mishap, at=3)
        context.stopping.clear()

    transcript = store.jobs.transcript("acme", job)
    assert transcript.text == "hello **** **** **** ****"
    assert speakers(transcript) == ([None] * 5 if mishap else IN_TURN)
    assert not re.search("4532|0151|1283|0366", repr((stored, transcript.segments)))
