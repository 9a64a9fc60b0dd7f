import subprocess
import sys

import numpy as np
import pytest
from faster_whisper.vad import get_vad_model

from earmark.speech.silero import FRAME, rate
from tests.support.voices import RATE, speak


@pytest.fixture(scope="module")
def call():
    speech = speak("Good morning, how can I help you?")
    hiss = np.random.default_rng(0).normal(0, 0.003, 2 * RATE)
    return np.concatenate([speech, np.zeros(5 * RATE), speech / 5, hiss, speech], dtype=np.float32)


@pytest.mark.parametrize("frames", [1, 2, 128, 129, 350])
def test_ratings_are_those_of_the_whole_graph(call, frames):
    samples = call[RATE // 2 :][: frames * FRAME]

    assert rate(samples) == pytest.approx(get_vad_model()(samples.copy()), abs=1e-4)


def test_silence_alone_is_rated_as_by_the_whole_graph():
    silence = np.zeros(9 * FRAME, np.float32)

    assert rate(silence) == pytest.approx(get_vad_model()(silence), abs=1e-6)


def test_rating_speech_and_computing_spectrograms_import_no_heavy_package():
    script = (
        "import sys, numpy, earmark.speech.whisper.features, earmark.speech.silero as silero;"
        "silero.rate(numpy.ones(512, 'f'));"
        "print(*{'faster_whisper', 'ctranslate2', 'onnx'} & sys.modules.keys())"
    )

    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
