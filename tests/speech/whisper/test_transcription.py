"""Batches and lanes, with a stand-in for the model that reads its answers off the audio's level."""

import threading
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest

from earmark.audio.channels import Track
from earmark.domain.options import Options
from earmark.models import locate
from earmark.speech import audio_buffer
from earmark.speech.position import Position
from earmark.speech.vad import levels
from earmark.speech.whisper import checks
from earmark.speech.whisper.network import MAX_TOKENS, Alignment, Encoded, Hypothesis
from earmark.speech.whisper.transcription import Transcription
from earmark.speech.whisper.vocabulary import Vocabulary
from tests.support.voices import RATE

NOISE, GERMAN = 0.25, 0.5
TRACKS = (Track(None, (1.0,)),)


class Scripted:
    """Writes the language that it is told. It is sure that a noise is Welsh, but writes nothing."""

    takes_short_input = False

    def __init__(self, vocabulary, lanes, batch, tokens_needed=0):
        self.vocabulary, self.lanes, self.batch = vocabulary, lanes, batch
        self.tokens_needed = tokens_needed
        self.decoded = []

    def encode(self, samples, seconds):
        return Encoded(samples.max(), len(samples) / RATE, 30)

    def languages(self, encoded):
        return {"cy": float(encoded.output == NOISE), "de": float(encoded.output == GERMAN)}

    def languages_in(self, encoded, spans):
        return [self.languages(encoded)] * len(spans)

    def decode(self, windows, prompt, limits, no_repeat=0):
        self.decoded += [(limit, no_repeat) for limit in limits]
        return [self.answer(*each, prompt.tokenizer) for each in zip(windows, limits, strict=True)]

    def answer(self, window, limit, tokenizer):
        text = "" if window.output == NOISE else f" {tokenizer.language_code}"
        tokens = tokenizer.encode(text)
        alignment = Alignment(np.linspace(0.5, 1, len(tokens) + 1).tolist(), [1.0] * len(tokens))
        return Hypothesis(tokens, text, 0, 0, limit >= self.tokens_needed, alignment)


@pytest.fixture(scope="module")
def vocabulary(models_dir):
    return Vocabulary(locate("tiny", models_dir).path)


@pytest.fixture(autouse=True)
def any_sound_is_speech(monkeypatch):
    monkeypatch.setattr(audio_buffer, "speech_probabilities", lambda s: (levels(s) > 0).astype("f"))
    monkeypatch.setattr(checks, "skips_speech", lambda *_: False)


def recording(sounds, seconds=10):
    """Each sound is so far from the next that it has its own window."""
    for level in sounds:
        yield np.full((1, seconds * RATE), level, np.float32)
        yield from [np.zeros((1, 10 * RATE), np.float32)] * 19


def speech_only(windows):
    """Two of its sounds do not fit in a window, and no silence is long enough to be a work item."""
    for _ in range(windows):
        yield np.zeros((1, 3 * RATE), np.float32)
        yield np.full((1, 20 * RATE), GERMAN, np.float32)


def run(network, blocks, state=None):
    start = Position.from_json(state) if state else Position(TRACKS, (0,), None)
    return list(
        Transcription(
            network, audio_buffer.AudioBuffer(blocks, TRACKS), Options("tiny"), start
        ).steps()
    )


def segments(steps):
    return [segment for step in steps for segment in step.segments]


@pytest.mark.parametrize(("lanes", "batch"), [(1, 1), (1, 4), (2, 4), (4, 4)])
def test_a_noise_does_not_choose_the_language_of_its_batch(vocabulary, lanes, batch):
    sounds = [NOISE, NOISE, GERMAN, NOISE, GERMAN, GERMAN]
    network = Scripted(vocabulary, lanes, batch)

    steps = run(network, recording(sounds))

    assert [segment.text for segment in segments(steps)] == ["de"] * 3
    for done, step in enumerate(steps, start=1):
        resumed = run(Scripted(vocabulary, 3, 2), recording(sounds), step.state)
        assert segments(resumed) == segments(steps[done:])


def test_detected_speech_has_no_margins_and_leaves_out_sounds_without_words(vocabulary):
    steps = run(Scripted(vocabulary, 1, 1), recording([NOISE, GERMAN]))

    [segment] = segments(steps)
    assert segment.speech == (pytest.approx((200, 210), abs=0.04),)


def test_a_recording_of_noises_is_not_decoded_over_and_over(vocabulary):
    network = Scripted(vocabulary, lanes=2, batch=4)

    steps = run(network, recording([NOISE] * 12))

    assert steps[-1].state["language"] is None
    assert 12 <= len(network.decoded) < 2 * 12


def test_the_opening_is_rated_in_all_lanes_and_only_once(vocabulary):
    network, both, encoded = Scripted(vocabulary, lanes=2, batch=4), threading.Barrier(2), []

    def encode(samples, seconds):
        encoded.append(seconds)
        if not both.broken:
            with suppress(threading.BrokenBarrierError):
                both.wait(timeout=30)
                met.set()
                both.abort()
        return Scripted.encode(network, samples, seconds)

    network.encode, met = encode, threading.Event()

    assert len(segments(run(network, recording([GERMAN] * 5)))) == 5
    assert met.is_set()
    assert len(encoded) == 5


@pytest.mark.parametrize(("lanes", "sizes"), [(1, [4, 4, 4]), (2, [4, 4, 2, 1, 1])])
def test_the_last_batches_shrink_only_if_another_lane_could_be_idle(vocabulary, lanes, sizes):
    steps = run(Scripted(vocabulary, lanes, batch=4), speech_only(windows=12))

    assert [len(step.segments) for step in steps] == sizes


def test_many_lanes_do_not_hold_the_silence_that_they_look_across(vocabulary):
    def peak(lanes, batch):
        tracemalloc.start()
        try:
            run(Scripted(vocabulary, lanes, batch), recording([GERMAN] + [0] * 20))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4, 4) < 1.2 * peak(1, 1)


def test_dense_speech_gets_every_token_though_its_first_input_was_full(vocabulary):
    network = Scripted(vocabulary, lanes=1, batch=8, tokens_needed=150)

    assert len(segments(run(network, recording([GERMAN], seconds=3)))) == 1
    assert network.decoded[1:] == [(MAX_TOKENS, 0)]
