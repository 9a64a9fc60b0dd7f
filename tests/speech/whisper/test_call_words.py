"""Tones, scraps of sound, lone replies and numbers, through the real model."""

import re

import numpy as np
import pytest

from earmark.speech.whisper.engine import WhisperEngine
from tests.speech.test_tones import TONES, signal
from tests.speech.whisper.test_engine import SENTENCE, plain, run, said, silence
from tests.support.voices import RATE, speak, write_wav

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def engine(models_dir):
    return WhisperEngine(models_dir, threads=1, device="cpu")


@pytest.fixture
def hear(engine, tmp_path):
    def hear(*parts):
        samples = np.concatenate(parts)
        hiss = np.random.default_rng(0).normal(0, 0.001, len(samples))
        return said(run(engine, write_wav(tmp_path / "call.wav", samples + hiss), language="en"))

    return hear


@pytest.mark.parametrize("name", ["North American ringback", "held key", "quick keys"])
def test_the_words_beside_a_loud_tone_are_kept(hear, name):
    tone, speech = signal(*TONES[name], 0.4), speak(SENTENCE) / 8

    assert hear(tone, speech, tone, speech, tone) == plain(SENTENCE) * 2


@pytest.mark.parametrize("pause", [0, 2])
@pytest.mark.parametrize("seconds", [0.05, 0.1, 0.15])
def test_a_scrap_of_a_word_gives_no_text(hear, seconds, pause):
    scrap = speak(SENTENCE)[RATE // 10 :][: round(seconds * RATE)]

    assert hear(silence(pause), scrap, silence(pause)) == []


@pytest.mark.parametrize(("reply", "voice"), [("Yes.", 1), ("No.", 0), ("No.", 1)])
def test_a_quiet_lone_reply_after_a_long_silence_is_kept(hear, reply, voice):
    assert hear(silence(25), speak(reply, voice) / 10, silence(3)) == plain(reply)


def test_repeated_digits_are_counted(hear):
    heard = hear(speak("The number is two zero zero, zero zero zero, zero zero eight.", 1))

    assert re.sub(r"\D", "", "".join(heard)) == "200000008"
