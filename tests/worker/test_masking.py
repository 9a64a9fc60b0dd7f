import json
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import earmark
from earmark.domain.engine import SETTLED_SECONDS, Calling, Progress
from earmark.domain.jobs import Details
from earmark.domain.options import Options
from earmark.domain.providers import CallOutcome, ProviderResult
from earmark.domain.transcript import Segment
from earmark.redaction.cards import mask_cards
from earmark.settings import Settings
from earmark.worker.masking import MAX_HELD_SECONDS, CardGate
from earmark.worker.worker import Worker
from tests.support.engines import CountingEngine, InlineInference, write_recording
from tests.support.voices import RATE, speak, write_wav

SCRIPT = [
    "hello",
    "4532",
    "0151",
    "okay",
    "1283",
    "0366",
    "good",
    "bye",
    "now",
    "see you there at 9",
]
MASKED = "hello **** **** okay **** **** good bye now see you there at 9"


class Dictation(CountingEngine):
    """Says a line of the script every six seconds, each from a call if it has a provider."""

    def transcribe(self, request):
        result = ProviderResult(CallOutcome.TRANSCRIBED, 200) if request.options.provider else None
        for step in super().transcribe(request):
            if not isinstance(step, Progress):
                yield step
                continue
            at = step.seconds - 1
            text = SCRIPT[at]
            if result:
                yield Calling("far", 6)
            yield Progress(6 * at + 6, (Segment(6 * at, 6 * at + 1, text),), step.state, result)


@pytest.mark.parametrize("engine", ["whisper", "remote:far"])
@pytest.mark.parametrize("crash_at", [3, 5, 9])
def test_a_job_that_dies_within_a_number_has_stored_none_of_it(
    context, store, clock, tmp_path, engine, crash_at
):
    store.tenants.ensure("acme")
    recording = context.recordings.link("acme", write_recording(tmp_path / "a.wav", len(SCRIPT)))
    options = Options("tiny", engine, mask_cards=True)
    job = store.intake.accept(recording, options, Details("a.wav")).job.id
    stored = []

    def look(_step):
        stored[:] = store.jobs.checkpoints_since("acme", job, 0) or stored
        assert not re.search("4532|0151|1283|0366", repr(stored))

    for mishap in ("raise", None):
        inference = InlineInference(look)
        inference.engine = Dictation(mishap=mishap, at=crash_at)
        assert Worker("w", replace(context, checkpoint_seconds=0), inference).work_once()
        clock.advance(60)

    assert stored
    assert store.jobs.transcript("acme", job).text == MASKED
    outcomes = [call.outcome for call in store.provider_calls.of_job("acme", job)]
    assert outcomes.count("transcribed") == (len(SCRIPT) if options.provider else 0)
    assert store.audit.breaches() == []


LINES = st.sampled_from(["4532", "0151 1283", "okay", "the card", "that is all for today I think"])


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(1, 25), LINES), max_size=20))
def test_the_result_does_not_depend_on_where_steps_and_restarts_fall(turns):
    gate, reached, said, released = CardGate(None), [0, 0], [], []
    for channel, seconds, text in turns:
        said.append(Segment(reached[channel], reached[channel] + 1, text, None, channel))
        reached[channel] += seconds
        step = Progress(sum(reached) / 2, (said[-1],), {SETTLED_SECONDS: min(reached)})
        if admitted := gate.admit(step):
            released += admitted.segments
            gate = CardGate(json.loads(json.dumps(admitted.state)))
    assert (*released, *gate.release()) == mask_cards(said)


def test_endless_numbers_are_checkpointed_with_both_sides_of_the_cut_masked():
    def step(second, text):
        return Progress(second + 10, (Segment(second, second + 9, text),), {})

    gate, ordinary = CardGate(None), "we have 7 of those in the shop"
    for second in range(0, MAX_HELD_SECONDS + 10, 10):
        assert gate.admit(step(second, ordinary)) is None
    cut = gate.admit(step(second + 10, "4532 0151"))
    assert (cut.segments[0].text, cut.segments[-1].text) == (ordinary, "**** ****")

    resumed = CardGate(json.loads(json.dumps(cut.state)))
    assert resumed.admit(step(second + 20, "1283 0366")) is None
    assert resumed.release()[0].text == "**** ****"


def test_whisper_hears_a_card_number_and_none_of_it_is_stored(models_dir, tmp_path):
    spoken = speak(
        "The long number is four five three two, zero one five one, one two eight three, "
        "zero three six six. Thank you for waiting."
    )
    path = write_wav(tmp_path / "call.wav", np.concatenate([np.zeros(RATE // 2), spoken]))
    settings = Settings(home=tmp_path / "home", models=models_dir, database_url=None)
    [result] = earmark.transcribe(
        path, model="tiny", language="en", words=True, mask_cards=True, settings=settings
    )
    words = " ".join(word.text for found in result.transcript.segments for word in found.words)
    for text in (result.transcript.text, words):
        assert "waiting" in text
        assert text.count("*") >= 15, text
        assert not re.search(r"\d|five|three", text), text
