"""The whole product, with the real model."""

import json

import numpy as np
import pytest

from tests.support.commands import Command
from tests.support.voices import speak, write_wav


@pytest.fixture
def earmark(tmp_path, models_dir):
    return Command(tmp_path, real=True, models=models_dir)


def test_a_call_is_transcribed_once_and_then_needs_no_model(earmark, tmp_path):
    asks = speak("Good morning, I would like to open a savings account.", voice=0)
    answers = speak("Certainly, it will arrive on Monday.", voice=1)
    left = np.concatenate([asks, np.zeros_like(answers)])
    right = np.concatenate([np.zeros_like(asks), answers])
    write_wav(tmp_path / "call.wav", left, right)

    [first] = earmark.json("transcribe", "call.wav", "--format", "json", "--words")
    no_models = {"EARMARK_MODELS": str(tmp_path / "none"), "HF_HUB_OFFLINE": "1"}
    options = ("--format", "txt", "--words", "--speakers", "Caller,Agent")
    [second] = earmark.json("transcribe", "call.wav", *options, env=no_models)

    transcript = json.loads((tmp_path / first["outputs"]["json"]).read_text())
    assert transcript["language"] == "en"
    assert transcript["duration"] == pytest.approx(len(left) / 16_000, abs=0.01)
    assert all(segment["words"] for segment in transcript["segments"])
    assert (second["job"], second["duplicate"]) == (first["job"], True)
    caller, agent = (tmp_path / second["outputs"]["txt"]).read_text().lower().split("agent")
    assert "caller" in caller
    assert "savings account" in caller
    assert "monday" in agent
    assert not (tmp_path / "none").exists()


def test_a_model_that_cannot_be_had_leaves_no_job(earmark, tmp_path):
    write_wav(tmp_path / "call.wav", np.zeros(16_000, np.float32))
    (tmp_path / "not-a-model").mkdir()

    earmark("transcribe", "call.wav", "--model", "./not-a-model", status=2)

    assert earmark.json("jobs", "list") == []


def test_doctor_loads_the_model_and_reports_what_is_wrong(earmark, tmp_path):
    [healthy] = earmark.json("doctor")
    (tmp_path / "junk.db").write_text("Not a database. " * 100)
    junk = {"EARMARK_DATABASE_URL": f"sqlite:///{tmp_path}/junk.db"}

    details = {check["subject"]: check["detail"] for check in healthy["checks"]}
    assert details["Model"].startswith("tiny loads on")
    assert "not a database" in earmark("doctor", env=junk, status=1).stdout


def test_models_are_listed_and_pulled(earmark):
    assert "tiny" in [model["name"] for model in earmark.json("models", "list")]
    assert "tiny is ready" in earmark("models", "pull", "openai/whisper-tiny").stdout
