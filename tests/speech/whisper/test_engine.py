import json
import math
import os
import re
import shutil
import tracemalloc
from collections import deque

import numpy as np
import pytest

from earmark.audio.channels import Track
from earmark.audio.decode import Decoder
from earmark.domain.engine import EngineRequest, Progress
from earmark.domain.errors import ModelUnavailable, Unusable
from earmark.domain.options import FileLimits, Options
from earmark.speech import audio_buffer
from earmark.speech.position import Position
from earmark.speech.vad import frames
from earmark.speech.whisper.engine import WhisperEngine
from tests.support.voices import RATE, speak, write_wav

SENTENCE = "Thank you for calling the garden center this morning."
# When each turn starts, on which channel, and what is said. The last two overlap.
CALL = [
    (1, 0, SENTENCE),
    (6, 1, "I would like to know where my order is."),
    (10, 0, "Is this about the apple trees?"),
    (13, 1, "Yes."),
    (15, 0, "They will arrive before the end of the week."),
    (200, 1, "I have been waiting for a very long time."),
    (205, 0, "We are sorry about that."),
    (400, 0, "Is there anything else that I can do for you?"),
    (401, 1, "That is all for today."),
]


@pytest.fixture(scope="module")
def engine(models_dir):
    return WhisperEngine(models_dir, threads=1, device="cpu")


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    sides = np.zeros((2, 405 * RATE), np.float32)
    for start, channel, text in CALL:
        samples = speak(text, channel)
        sides[channel, start * RATE :][: len(samples)] = samples
    return write_wav(tmp_path_factory.mktemp("call") / "call.wav", *sides)


@pytest.fixture(scope="module")
def call_steps(engine, call):
    return run(engine, call)


@pytest.fixture(scope="module")
def call_with_words(engine, call):
    return outcome(run(engine, call, words=True))


def run(engine, audio, resume=None, **options):
    return list(
        engine.transcribe(EngineRequest("job", audio, Options("tiny", **options), resume=resume))
    )


def segments(steps):
    found = [segment for step in steps if isinstance(step, Progress) for segment in step.segments]
    return sorted(found, key=lambda segment: segment.start)


def outcome(steps):
    """All but how the work was cut into steps."""
    return [each for step in steps[:-1] for each in getattr(step, "segments", ())], steps[-1]


def plain(text):
    return re.findall(r"\w+", text.lower())


def said(steps):
    return plain(" ".join(segment.text for segment in segments(steps)))


def silence(seconds):
    return np.zeros(int(seconds * RATE), np.float32)


def hold_music(seconds):
    time = np.arange(seconds * RATE) / RATE
    pitch = 262 * 2 ** (np.array([0, 4, 7, 12, 9, 5, 7, 2])[(time * 2).astype(int) % 8] / 12)
    tone = sum(np.sin(2 * np.pi * pitch * n * time) / n for n in (1, 2, 3))
    return 0.2 * tone * np.exp(-3 * (time % 0.5))


def test_each_turn_of_a_call_has_its_own_words_speaker_and_times(call_steps):
    for segment, (start, channel, text) in zip(segments(call_steps), CALL, strict=True):
        assert plain(segment.text) == plain(text)
        assert (segment.channel, segment.speaker) == (channel, f"Speaker {channel + 1}")
        assert segment.start == pytest.approx(start, abs=0.4)
        assert segment.end == pytest.approx(start + len(speak(text, channel)) / RATE, abs=0.4)
        assert segment.words is None


def test_steps_report_the_runtime_the_progress_and_the_length(call_steps):
    loaded, *progress, finished = call_steps
    assert loaded.runtime["device"] == "cpu"
    assert loaded.runtime["precision"].startswith("int8")
    assert loaded.runtime["commit"]
    seconds = [step.seconds for step in progress]
    assert seconds == sorted(seconds)
    assert seconds[-1] == finished.duration == finished.billable_seconds == 405
    assert finished.language == "en"


def test_resuming_from_any_step_yields_exactly_what_would_have_followed(engine, call, call_steps):
    assert len(call_steps) >= 4
    for index, step in enumerate(call_steps[1:-1], start=1):
        resumed = run(engine, call, resume=json.loads(json.dumps(step.state)))
        assert outcome(resumed) == outcome(call_steps[index + 1 :])


def test_resuming_late_does_not_listen_to_the_finished_part(engine, call, call_steps, monkeypatch):
    heard = []
    detect = audio_buffer.speech_probabilities
    monkeypatch.setattr(
        audio_buffer, "speech_probabilities", lambda s: heard.append(len(s)) or detect(s)
    )
    late = call_steps[1].state | {"offsets": [frames(350)] * 2}
    assert segments(run(engine, call, resume=late))
    assert 0 < sum(heard) / RATE < 2 * 100


def test_a_resume_seeks_unless_its_checkpoint_has_no_bookmark(
    engine, call, call_steps, monkeypatch
):
    blocks, mix = [], Track.mix
    monkeypatch.setattr(Track, "mix", lambda track, block: blocks.append(1) or mix(track, block))
    state = call_steps[1].state | {"offsets": [frames(380)] * 2}
    with call.open("rb") as file, Decoder(file, FileLimits()) as decoder:
        deque(decoder, maxlen=0)
        sought = Position.from_json(state).bookmarked(decoder, math.inf).to_json()
    del state["bookmark"]

    expected = outcome(run(engine, call, resume=state))
    from_the_start = len(blocks)
    assert outcome(run(engine, call, resume=sought)) == expected
    assert len(blocks) - from_the_start < from_the_start / 5
    assert call_steps[-2].state["bookmark"]


@pytest.mark.parametrize("threads", [2, 6], ids=["a lane each", "more than there are lanes"])
def test_the_number_of_threads_changes_nothing(models_dir, call, call_with_words, threads):
    threaded = WhisperEngine(models_dir, threads, device="cpu")
    assert outcome(run(threaded, call, words=True)) == call_with_words


def test_a_model_behind_links_is_loaded(models_dir, tmp_path):
    shutil.copytree(models_dir / "tiny", tmp_path / "linked/tiny", copy_function=os.symlink)
    (tmp_path / "models").symlink_to(tmp_path / "linked")
    engine = WhisperEngine(tmp_path / "models", threads=1, device="cpu")
    assert said(run(engine, write_wav(tmp_path / "a.wav", speak(SENTENCE)))) == plain(SENTENCE)


def test_a_model_in_ctranslate_s_format_runs_on_a_cpu(models_dir, engine, tmp_path):
    audio = write_wav(tmp_path / "a.wav", speak(SENTENCE))
    request = EngineRequest("job", audio, Options(str(models_dir / "tiny/float16")))
    assert said(list(engine.transcribe(request))) == plain(SENTENCE)


def test_words_are_timed_on_the_recordings_timeline(engine, tmp_path):
    audio = write_wav(tmp_path / "a.wav", np.concatenate([silence(7), speak(SENTENCE)]))
    *steps, finished = run(engine, audio, words=True)
    [segment] = segments(steps)
    assert [word.text for word in segment.words] == segment.text.split()
    times = [time for word in segment.words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert 6.8 < times[0] < times[-1] <= finished.duration
    assert all(0.04 < word.end - word.start < 1 for word in segment.words)
    assert all(type(time) is float and time == round(time, 3) for time in times)
    assert (segment.channel, segment.speaker) == (None, None)


@pytest.mark.parametrize(
    "make",
    [
        lambda: silence(40),
        lambda: np.random.default_rng(1).normal(0, 0.02, 40 * RATE),
        lambda: np.random.default_rng(1).normal(0, 0.0002, 40 * RATE),
        lambda: hold_music(40),
        lambda: speak(SENTENCE)[RATE : RATE + 800],
    ],
    ids=["silence", "hiss", "faint hiss", "hold music", "a twentieth of a second"],
)
def test_no_speech_gives_no_text_and_no_language(engine, tmp_path, make):
    steps = run(engine, write_wav(tmp_path / "a.wav", make()))
    assert segments(steps) == []
    assert steps[-1].language is None


def test_speech_after_hold_music_gives_the_language_and_the_only_text(engine, tmp_path):
    audio = write_wav(tmp_path / "a.wav", np.concatenate([hold_music(40), speak(SENTENCE)]))
    steps = run(engine, audio)
    assert said(steps) == plain(SENTENCE)
    assert steps[-1].language == "en"


def test_a_very_quiet_recording_is_heard(engine, tmp_path):
    assert said(run(engine, write_wav(tmp_path / "a.wav", speak(SENTENCE) / 300))) == plain(
        SENTENCE
    )


def test_a_glossary_decides_a_spelling(engine, tmp_path):
    audio = write_wav(tmp_path / "a.wav", speak("Please ask Catherine about the order."))
    assert "kathryn" not in said(run(engine, audio))
    assert "kathryn" in said(run(engine, audio, glossary=("Kathryn",)))


def test_a_given_language_is_reported_even_without_speech(engine, tmp_path):
    audio = write_wav(tmp_path / "a.wav", silence(1))
    assert run(engine, audio, language="de")[-1].language == "de"


def test_a_language_that_the_model_lacks_is_refused(engine, tmp_path):
    with pytest.raises(Unusable, match="yue"):
        run(engine, write_wav(tmp_path / "a.wav", speak(SENTENCE)), language="yue")


def test_a_missing_model_is_not_downloaded(tmp_path):
    with pytest.raises(ModelUnavailable, match="earmark models pull tiny"):
        WhisperEngine(tmp_path, threads=1).load("tiny")


def test_memory_does_not_grow_with_length(engine, tmp_path):
    def peak(minutes):
        audio = write_wav(tmp_path / "a.wav", silence(60 * minutes))
        tracemalloc.start()
        try:
            run(engine, audio)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    engine.load("tiny")
    assert peak(20) < 1.15 * peak(7)
