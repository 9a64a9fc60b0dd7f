import json
import os
import subprocess
import sys
import wave

import numpy as np
import pytest

from tests.support.voices import RATE, speak, write_wav

SPEECH = "Thank you for calling. Your new card is on the way."


@pytest.fixture
def earmark_eval(tmp_path, models_dir):
    write_wav(tmp_path / "call.wav", speak(SPEECH))

    def run(lines, *options):
        (tmp_path / "manifest.jsonl").write_text("\n".join(map(json.dumps, lines)))
        env = os.environ | {
            "EARMARK_HOME": str(tmp_path / "home"),
            "EARMARK_DATABASE_URL": f"sqlite:///{tmp_path / 'real.db'}",
            "EARMARK_MODELS": str(models_dir),
        }
        command = [sys.executable, "-m", "earmark", "eval", tmp_path, "--model", "tiny", *options]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


def test_eval_scores_real_speech_and_touches_no_real_home(earmark_eval, tmp_path):
    done = earmark_eval(
        [
            {"audio": "call.wav", "text": SPEECH.replace("new", "old")},
            {"audio": "./call.wav", "text": None},
        ],
        "--json",
    )

    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["languages"]["en"]["length"] == 11
    assert report["overall"]["error_rate"] == pytest.approx(1 / 11)
    assert report["audio_seconds"] == pytest.approx(len(speak(SPEECH)) / 16000, abs=0.01)
    assert {file.name for file in tmp_path.iterdir()} == {"call.wav", "manifest.jsonl"}


def test_a_failed_file_is_named_and_counts_against_the_rate(earmark_eval, tmp_path):
    (tmp_path / "[red]empty.wav").touch()
    done = earmark_eval(
        [
            {"audio": name, "text": SPEECH, "language": "en"}
            for name in ("call.wav", "[red]empty.wav")
        ]
    )

    assert done.returncode == 1
    assert "50.0%" in done.stdout
    assert "[red]empty.wav failed" in done.stdout


def test_headerless_audio_is_scored_in_the_format_given(earmark_eval, tmp_path):
    with wave.open(str(tmp_path / "call.wav")) as file:
        (tmp_path / "call.raw").write_bytes(file.readframes(file.getnframes()))
        raw_format = f"s16le:{file.getframerate()}"
    done = earmark_eval(
        [{"audio": "call.raw", "text": SPEECH}], "--raw-format", raw_format, "--json"
    )
    assert done.returncode == 0, done.stdout
    assert json.loads(done.stdout)["overall"]["error_rate"] < 0.3


def test_a_bad_manifest_is_a_wrong_call(earmark_eval):
    done = earmark_eval([{"audio": "call.wav"}])
    assert done.returncode == 2
    assert 'line 1: "text" is missing' in " ".join(done.stderr.split())


def test_speakers_of_a_mono_call_are_scored_against_its_turns(earmark_eval, tmp_path):
    lines = [
        "Thank you for calling customer support. How can I help you today?",
        "Hello. I ordered a coffee machine last week, and it arrived broken.",
        "I am sorry to hear that. Would you like a replacement, or your money back?",
        "A replacement, please. How long will that take?",
    ]
    parts = [np.pad(speak(line, n % 2), (0, RATE // 2)) for n, line in enumerate(lines)]
    write_wav(tmp_path / "call.wav", np.concatenate(parts))
    edges = np.cumsum([0, *map(len, parts)]) / RATE
    turns = [{"speaker": n % 2, "start": edges[n], "end": edges[n + 1] - 0.75} for n in range(4)]
    manifest = [{"audio": "call.wav", "text": None, "turns": turns}]

    found = json.loads(earmark_eval(manifest, "--diarize", "--json").stdout)["speakers"]
    assert (found["found_speakers"], found["right_counts"], found["collar"]) == (2, 1, 0.25)
    assert found["word_share"] > 0.95
    assert found["der"] < 0.2

    plain = earmark_eval(manifest).stdout
    assert "0 of 1" in plain
    assert "one speaker without --diarize" in plain
