"""The step with its real models: after Whisper, after a provider, and when they are missing."""

import json
import os
import shutil
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from earmark.billing.publisher import publish
from earmark.domain.engine import TRACKS, EngineRequest, SpeakersRequest
from earmark.domain.jobs import Details
from earmark.domain.leases import STEP_STATE
from earmark.domain.options import Options
from earmark.domain.providers import Endpoint
from earmark.domain.transcript import Segment
from earmark.speech.engines import Engines
from earmark.speech.speakers.step import SpeakerStep
from earmark.worker.worker import Worker
from tests.support import media
from tests.support.commands import PATIENCE, Command
from tests.support.databases import only_sqlite
from tests.support.engines import InlineInference
from tests.support.providers import KEY, running_provider, transcribe
from tests.support.voices import RATE, speak, write_wav

LINES = [
    "Thank you for calling Acme, my name is Linda. How can I help you today?",
    "Hello, I ordered a lamp last week and it has still not arrived at my house.",
    "I am sorry to hear that. Let me look up the order for you right now.",
    "That would be very kind, because I need it before the weekend.",
]
IN_TURN = ["Speaker 1", "Speaker 2"] * 2


def conversation(rounds=1):
    """Return mono audio in which two voices take turns, and a segment for each turn."""
    turns, segments, start = [], [], 0.0
    for number, text in enumerate(LINES * rounds):
        speech = speak(text, voice=number % 2)
        segments.append(Segment(start, start + len(speech) / RATE, text))
        turns.append(np.pad(speech, (0, RATE // 2)))
        start += len(turns[-1]) / RATE
    return np.concatenate(turns), tuple(segments)


def turns_of(segments):
    return [speaker for speaker, _ in groupby(segment["speaker"] for segment in segments)]


def test_the_command_finds_speakers_and_keeps_the_text_without_models(
    tmp_path, models_dir, speaker_models
):
    audio, _ = conversation()
    write_wav(tmp_path / "call.wav", audio, np.zeros(1))  # As some recorders store a mono call.
    cache = tmp_path / "models"
    shutil.copytree(models_dir / "tiny", cache / "tiny", copy_function=os.symlink)
    earmark = Command(tmp_path, real=True, models=cache, embedding_model="none")
    earmark.environment["HF_HUB_OFFLINE"] = "1"

    def transcribed(*flags):
        done = earmark("transcribe", "call.wav", "--language=en", "--format=json", "--json", *flags)
        path = tmp_path / json.loads(done.stdout)["outputs"]["json"]
        return json.loads(path.read_text()), " ".join(done.stderr.split())

    without, said = transcribed("--diarize")
    assert "weekend" in without["text"]
    assert [warning["code"] for warning in without["warnings"]] == ["diarization_failed"]
    assert "will get no speakers" in said

    shutil.copytree(speaker_models, cache / speaker_models.relative_to(models_dir))
    found, _ = transcribed("--diarize", "--revision=2")
    assert (turns_of(found["segments"]), found["warnings"]) == (IN_TURN, [])
    assert {(part["channel"], part["words"]) for part in found["segments"]} == {(None, None)}
    assert found["text"] == without["text"]


def test_doctor_tells_missing_models_from_damaged_ones(tmp_path, models_dir, speaker_models):
    earmark = Command(tmp_path, real=True, models=tmp_path / "models")

    def finding(status=0):
        [report] = earmark.json("doctor", status=status)
        [check] = (check for check in report["checks"] if check["subject"] == "Speakers")
        return check["verdict"], check["detail"]

    assert finding()[0] == "note"
    copy = tmp_path / "models" / speaker_models.relative_to(models_dir)
    shutil.copytree(speaker_models, copy)
    os.truncate(copy / "weights.bin", 1000)
    verdict, detail = finding(status=1)
    assert (verdict, "earmark models remove speakers" in detail) == ("fail", True)


@pytest.mark.parametrize(("container", "codec"), [("wav", "pcm_s16le"), ("mp3", "libmp3lame")])
def test_resuming_gives_the_same_voices_and_speakers(
    tmp_path, models_dir, speaker_models, container, codec
):
    audio, segments = conversation(rounds=7)
    start = {TRACKS: [{"channel": None, "weights": [1.0]}]}
    path = media.write(tmp_path / "call", audio, container, codec, rate=RATE)
    source = EngineRequest("job", path, Options("tiny"))
    step = SpeakerStep(models_dir, threads=1)

    def run(state):
        return list(step.run(SpeakersRequest(replace(source, resume=state), segments)))

    *steps, whole = run(start)
    assert [segment.speaker for segment in whole.segments] == IN_TURN * 7
    assert len(steps) > 1
    for at in (len(steps) - 2, len(steps) - 1):
        *rest, resumed = run(start | {STEP_STATE: json.loads(json.dumps(steps[at].state))})
        assert [s.state["voices"] for s in rest] == [s.state["voices"] for s in steps[at + 1 :]]
        assert resumed == whole


@only_sqlite
@pytest.mark.parametrize(
    ("model", "names", "count", "response_format", "expected"),
    [
        ("whisper-1", [None] * 4, None, b"verbose_json", [1, 2, 1, 2]),
        ("gpt-4o-transcribe-diarize", "BAAC", None, b"diarized_json", [1, 2, 2, 3]),
        ("gpt-4o-transcribe-diarize", "BAAC", 2, b"diarized_json", [1, 2, 1, 2]),
    ],
)
def test_a_providers_text_gets_speakers_unless_it_has_those_asked_for(
    context, models_dir, speaker_models, tmp_path, model, names, count, response_format, expected
):
    store, (audio, turns) = context.store, conversation()
    store.tenants.ensure("acme")
    recording = context.recordings.link("acme", write_wav(tmp_path / "call.wav", audio))
    options = Options(model, "remote:cloud", diarize=True, num_speakers=count)
    job = store.intake.accept(recording, options, Details("call.wav")).job.id
    reply = [
        {"start": turn.start, "end": turn.end, "text": turn.text, "speaker": name}
        for turn, name in zip(turns, names, strict=True)
    ]

    with running_provider() as provider:
        provider.script = [lambda request: transcribe(request, segments=reply)]
        endpoints = {"cloud": Endpoint(provider.url, KEY, 25_000_000, PATIENCE)}
        inference = InlineInference()
        inference.engine = Engines(models_dir, 1, "cpu", endpoints)
        assert Worker("worker", context, inference).work_once()

    [request], transcript = provider.requests, store.jobs.transcript("acme", job)
    assert request.form["response_format"] == [response_format]
    assert [part.speaker for part in transcript.segments] == [f"Speaker {n}" for n in expected]
    publish(store)
    assert [entry.billable_seconds for entry in store.ledger.entries("acme")] == [7]
    assert store.audit.breaches() == []
