import pytest

from earmark.audio.formats import legs
from earmark.domain.engine import EngineRequest, Progress
from earmark.domain.options import Options
from earmark.domain.providers import Endpoint
from earmark.domain.raw import RawFormat
from earmark.speech import audio_buffer
from earmark.speech.remote.engine import RemoteEngine
from earmark.speech.vad import levels
from tests.support.media import babble
from tests.support.providers import running_provider

RAW = RawFormat.parse("s16le:8000")
FIRST = (babble(2, 1, rate=8000) * 32767).astype("<i2").tobytes()
SECOND = bytes(48_000) + (babble(2, 2, rate=8000) * 32767).astype("<i2").tobytes()
JOINED = legs.header([(RAW, len(FIRST)), (RAW, len(SECOND))]) + FIRST + SECOND


@pytest.mark.parametrize(
    ("content", "raw", "channels", "seconds"),
    [(FIRST, RAW, {None}, 2), (JOINED, None, {0, 1}, 5)],
    ids=["headerless", "legs"],
)
def test_a_provider_hears_each_party(tmp_path, monkeypatch, content, raw, channels, seconds):
    monkeypatch.setattr(audio_buffer, "speech_probabilities", lambda s: (levels(s) > 0.01) * 1.0)
    (audio := tmp_path / "stored").write_bytes(content)
    request = EngineRequest("job", audio, Options("whisper-1", "remote:cloud"), raw_format=raw)

    with running_provider() as provider:
        engine = RemoteEngine("cloud", Endpoint(provider.url, None, 1_000_000, 60))
        *steps, finished = engine.transcribe(request)

    found = {each.channel for step in steps if isinstance(step, Progress) for each in step.segments}
    assert (found, finished.duration) == (channels, seconds)
