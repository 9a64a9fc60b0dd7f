import json

import numpy as np
import pytest

from earmark.domain.engine import EngineRequest, Progress
from earmark.domain.options import Options
from earmark.domain.providers import Endpoint
from earmark.speech import audio_buffer
from earmark.speech.remote.engine import RemoteEngine
from earmark.speech.vad import levels
from tests.support.media import noise, write
from tests.support.providers import running_provider


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "seeks"), [("mp3 mp3", True), ("mp4 aac", False)])
def test_a_resumed_job_sends_the_same_bytes_under_the_same_keys(tmp_path, monkeypatch, kind, seeks):
    monkeypatch.setattr(
        audio_buffer, "speech_probabilities", lambda s: np.minimum(9 * levels(s), 1)
    )
    audio = write(tmp_path / "call", noise(100, rate=8000), *kind.split(), rate=8000)

    def run(state=None):
        with running_provider() as provider:
            engine = RemoteEngine("cloud", Endpoint(provider.url, None, 1_000_000, 60))
            options = Options("whisper-1", engine="remote:cloud")
            steps = list(engine.transcribe(EngineRequest("job", audio, options, resume=state)))
        states = [step.state for step in steps if isinstance(step, Progress)]
        return states, [(sent.key, sent.form) for sent in provider.requests], steps[-1]

    states, sent, finished = run()

    assert bool(states[-2]["bookmark"]) is seeks
    assert run(json.loads(json.dumps(states[-2])))[1:] == (sent[-1:], finished)
