"""Detecting the speech of transcripts that were stored without it, on both databases."""

from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import select, update

from earmark.background import measuring
from earmark.background.measuring import SpeechMeasurer, with_detected
from earmark.background.tasks import TaskRunner
from earmark.calls.redaction import Redactor
from earmark.db import schema
from earmark.domain.engine import Finished
from earmark.domain.jobs import Details
from earmark.domain.options import FileLimits, Options, Profile
from earmark.domain.tasks import TaskKind
from earmark.insights.evaluating import Evaluator
from earmark.jobs.recordings import Recordings
from earmark.storage import FolderStorage
from tests.support.media import silence
from tests.support.queue import LEASE, bill, claim
from tests.support.talk import call_of, said
from tests.support.voices import RATE, speak, write_wav

LINES = (said("Agent", 0, 20, speech=None), said("Customer", 0, 20, speech=None))


class OldCall:
    def __init__(self, store, path):
        store.tenants.ensure("acme")
        recordings = Recordings(FolderStorage(path.parent / "stored"), FileLimits(), store.objects)
        profile = Profile(Options("tiny", channels="split"))
        self.job = store.intake.accept(recordings.link("acme", path), profile, Details("a")).job.id
        store.leases.complete(claim(store), LINES, Finished("en", 20, 20))
        self.store, self.path = store, path
        self.runner = TaskRunner(store.tasks, SpeechMeasurer(store, recordings), LEASE)
        assert self.stored_silence() is None

    def stored_silence(self):
        self.store.outbox.publish()
        TaskRunner(self.store.tasks, Evaluator(self.store, lambda: None), LEASE).run_all(None)
        with self.store.database.read() as tx:
            return tx.execute(select(schema.call_insights.c.silence_seconds)).scalar_one()

    def measure(self):
        self.store.unmeasured.queue()
        return self.runner.run_next()


@pytest.fixture
def quiet_call(store, tmp_path):
    return OldCall(store, write_wav(tmp_path / "call.wav", silence(20, RATE), silence(20, RATE)))


def test_an_old_transcript_gains_each_channels_speech_once_and_for_free(store, tmp_path):
    voice = speak("Thank you for calling.")
    sides = [np.pad(voice, (at * RATE, (20 - at) * RATE - len(voice))) for at in (2, 12)]
    call = OldCall(store, write_wav(tmp_path / "call.wav", *sides))
    before = store.jobs.transcript("acme", call.job)

    assert call.measure()

    after, seconds = store.jobs.transcript("acme", call.job), len(voice) / RATE
    assert [segment.speech for segment in after.segments] == [
        (pytest.approx((at, at + seconds), abs=0.4),) for at in (2, 12)
    ]
    assert replace(after, segments=tuple(replace(s, speech=None) for s in after.segments)) == before
    assert call.stored_silence() == pytest.approx(20 - 2 * seconds, abs=1)
    assert not call.measure()
    assert len(bill(store)) == 1
    assert store.audit.breaches() == []


def test_a_missing_file_fails_the_task_and_is_not_queued_again(store, quiet_call):
    quiet_call.path.unlink()

    assert quiet_call.measure()

    [task] = store.tasks.with_errors("acme")
    assert (task.kind, task.failed) == (TaskKind.SPEECH, True)
    assert not quiet_call.measure()
    assert quiet_call.stored_silence() is None


@pytest.mark.parametrize("change", ["redaction", "erasure"])
def test_words_that_are_removed_during_the_detection_do_not_come_back(
    store, quiet_call, monkeypatch, change
):
    def detect(*_):
        if change == "erasure":
            store.erasure.job("acme", quiet_call.job)
        else:
            words = [(index, 0, len(line.text)) for index, line in enumerate(LINES)]
            Redactor(store).by_hand("acme", quiet_call.job, 0, "other", words, [])
        return {None: [(1, 2)]}

    monkeypatch.setattr(measuring, "_detect", detect)
    assert quiet_call.measure()

    with store.database.read() as tx:
        documents = tx.execute(select(schema.transcripts.c.document)).scalars().all()
    stored = [(s["text"], s["speech"]) for each in documents for s in each["segments"]]
    assert stored == ([] if change == "erasure" else [("[REDACTED].", [[1, 2]])] * 2)
    assert (store.tasks.with_errors("acme"), store.audit.breaches()) == ([], [])


def test_nothing_is_queued_once_the_audio_is_gone(store, quiet_call):
    with store.database.write() as tx:
        tx.execute(update(schema.recordings).values(link=None))
    assert not quiet_call.measure()


def test_a_segment_takes_the_speech_within_its_bounds_and_keeps_any_that_it_has():
    call = call_of(
        said("Agent", 0, 1), said("Agent", 2, 6, speech=None), said(None, 7, 9, speech=None)
    )

    found = with_detected(call, {0: [(0.5, 3), (4, 5), (6, 8)], 1: [(8.5, 10)]})

    expected = [((0, 1),), ((2, 3), (4, 5)), ((7, 8), (8.5, 9))]
    assert [segment.speech for segment in found.segments] == expected
