from functools import partial

import numpy as np
import pytest

from earmark.domain.engine import EngineRequest, Progress
from earmark.domain.options import Options
from earmark.domain.providers import Endpoint
from earmark.domain.transcript import Segment, Word
from earmark.speech import audio_buffer
from earmark.speech.remote.engine import RemoteEngine
from earmark.speech.remote.pieces import AudioPiece
from earmark.speech.vad import levels
from tests.support.providers import running_provider, transcribe
from tests.support.voices import RATE, write_wav


def test_a_providers_loose_segment_holds_only_the_detected_speech(tmp_path, monkeypatch):
    monkeypatch.setattr(audio_buffer, "speech_probabilities", lambda s: (levels(s) > 0.01) * 1.0)
    sounding = np.repeat([0, 1, 1, 0, 0, 0, 1, 0, 0, 1], RATE)
    sound = np.random.default_rng(0).normal(0, 0.1, len(sounding)) * sounding
    audio = write_wav(tmp_path / "call.wav", sound)

    with running_provider() as provider:
        provider.script = [partial(transcribe, segments=[{"start": 0, "end": 8, "text": "Hi."}])]
        engine = RemoteEngine("cloud", Endpoint(provider.url, None, 1_000_000, 60))
        options = Options("whisper-1", engine="remote:cloud")
        steps = list(engine.transcribe(EngineRequest("job", audio, options)))

    [segment] = [each for step in steps if isinstance(step, Progress) for each in step.segments]
    assert np.array(segment.speech) == pytest.approx(np.array([(1, 3), (6, 7)]), abs=0.04)


def test_a_sound_between_a_providers_words_is_no_speech():
    piece = AudioPiece(0, 1000, b"", speech=((0, 1), (3, 20), (25, 26)))
    words = (Word(0.1, 0.9, "Wait.", 1), Word(25.1, 26, "Thanks.", 1))
    assert piece.measured(Segment(0, 26, "Wait. Thanks.", words=words)).speech == ((0, 1), (25, 26))
