from functools import partial

import numpy as np

from earmark.domain.engine import EngineRequest, Progress
from earmark.domain.options import Options
from earmark.domain.providers import Endpoint
from earmark.speech import audio_buffer
from earmark.speech.remote.engine import RemoteEngine
from earmark.speech.remote.forms import form
from earmark.speech.vad import levels
from tests.support.providers import running_provider, transcribe
from tests.support.voices import RATE, write_wav


def test_each_side_has_the_language_that_the_provider_reports(tmp_path, monkeypatch):
    monkeypatch.setattr(audio_buffer, "speech_probabilities", lambda s: (levels(s) > 0.01) * 1.0)
    talk = np.random.default_rng(0).normal(0, 0.1, 12 * RATE)
    audio = write_wav(
        tmp_path / "call.wav", talk[: 2 * RATE], np.concatenate([np.zeros(4 * RATE), talk])
    )
    options = Options("whisper-1", engine="remote:cloud", channels="split")

    def spoken(language, seconds):
        segments = [{"start": 0, "end": seconds, "text": "Words."}]
        return partial(transcribe, language=language, segments=segments)

    with running_provider() as provider:
        provider.script = [spoken("english", 2), spoken("spanish", 9)]
        engine = RemoteEngine("cloud", Endpoint(provider.url, None, 1_000_000, 60))
        *steps, finished = engine.transcribe(EngineRequest("job", audio, options))

    found = [each for step in steps if isinstance(step, Progress) for each in step.segments]
    assert [(each.channel, each.language) for each in found] == [(0, "en"), (1, "es")]
    assert finished.language == "es"


def test_expected_languages_are_sent_only_to_a_model_that_takes_a_list():
    def sent(model):
        fields = form(Endpoint("", None, 1_000_000, 60), Options(model, languages=("en", "es")))
        return {name: value for name, value in fields.items() if "language" in name}

    assert sent("gpt-transcribe") == {"languages[]": ["en", "es"]}
    assert sent("whisper-1") == {}
