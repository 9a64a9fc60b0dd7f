import re

import numpy as np
import pytest

from earmark.domain.engine import EngineRequest
from earmark.domain.options import Options
from earmark.speech.whisper.engine import WhisperEngine
from tests.support.voices import RATE, speak, write_wav

TURNS = ["Thank you for calling the garden center.", "I would like to know where my order is."]


def plain(text):
    return re.findall(r"\w+", text.lower())


@pytest.mark.slow
@pytest.mark.parametrize("channels", ["auto", "split"])
def test_each_party_is_heard_once_and_on_its_own_side(models_dir, tmp_path, channels):
    sides = np.zeros((2, 9 * RATE), np.float32)
    for side, text in enumerate(TURNS):
        samples = speak(text, side)
        sides[side, (1 + 3 * side) * RATE :][: len(samples)] = samples
    call = write_wav(tmp_path / "call.wav", *(sides + np.roll(sides[::-1], 640, axis=1) / 2))

    request = EngineRequest("job", call, Options("tiny", language="en", channels=channels))
    steps = WhisperEngine(models_dir, threads=1, device="cpu").transcribe(request)

    segments = [segment for step in steps for segment in getattr(step, "segments", ())]
    said = [plain(" ".join(s.text for s in segments if s.channel == side)) for side in (0, 1)]
    assert said == [plain(text) for text in TURNS]
