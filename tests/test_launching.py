"""Inference processes that start before the database is open, and what a start imports."""

import subprocess
import sys

import pytest

from earmark import launching
from earmark.app import App
from earmark.domain.leases import Scope
from earmark.launching import head_start
from earmark.settings import Settings
from earmark.worker.inference import InferenceProcess


class Pretended(InferenceProcess):
    """Notes what is asked of it, and starts nothing."""

    closed = False

    def prepare(self, threads):
        self.threads = threads

    def close(self):
        self.closed = True


@pytest.fixture
def settings(tmp_path, models_dir, monkeypatch):
    monkeypatch.setattr(launching, "InferenceProcess", Pretended)
    monkeypatch.setattr("earmark.models.hardware.usable_cores", lambda: 4)
    monkeypatch.setattr("earmark.models.hardware.usable_memory", lambda: 64 << 30)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "calls").mkdir()
    for number in range(5):
        (tmp_path / "calls" / f"{number}.wav").touch()
    return Settings(home=tmp_path / "home", models=models_dir, model="tiny", device="cpu")


@pytest.mark.parametrize(
    ("names", "model", "workers", "threads"),
    [
        (["calls/0.wav"], None, None, [4]),
        (["calls/0.wav", "calls/1.wav"], "openai/whisper-tiny", None, [2, 2]),
        (["calls"], None, None, [1, 1, 1, 1]),
        (["calls"], None, 2, [2, 2]),
        (["missing.wav"], None, None, []),
        (["calls"], "no such model", None, []),
        (["calls"], "nobody/not-pulled", None, []),
    ],
)
def test_a_head_start_guesses_the_workers_and_ends_those_not_taken(
    settings, tmp_path, names, model, workers, threads
):
    with head_start(settings, [tmp_path / name for name in names], model, workers) as started:
        assert [process.threads for process in started] == threads
        assert all(process.spec.warm_model == "tiny" for process in started)

    assert all(process.closed for process in started)


@pytest.mark.parametrize(("model", "taken"), [("tiny", 3), ("base", 0), (None, 0)])
def test_a_pool_takes_the_processes_that_suit_it_and_ends_the_rest(
    settings, tmp_path, model, taken
):
    with head_start(settings, [tmp_path / "calls"], None, None) as started:
        guessed = list(started)
        with App(settings, started=started) as app:
            app.pool("transcribe", 3, Scope, warm_model=model)
        assert [process.closed for process in guessed].count(False) == taken

    assert [process.closed for process in guessed].count(False) == taken


@pytest.mark.parametrize(
    ("script", "unwanted"),
    [
        ("import earmark.cli, earmark.launching", {"av", "numpy", "rich", "sqlalchemy"}),
        (
            "import earmark.runs.local.run as run; run.App(run.Settings(home='new'))",
            {"alembic", "fastapi", "numpy", "onnxruntime"},
        ),
        ("import earmark.worker.child", {"pydantic", "sqlalchemy", "typer"}),
        ("import earmark.speech.whisper.vocabulary", {"ctranslate2", "faster_whisper"}),
    ],
    ids=["before the head start", "a new home", "an inference process", "the tokenizer"],
)
def test_a_start_imports_only_what_it_needs(tmp_path, script, unwanted):
    command = [sys.executable, "-c", f"{script}; import sys; print(*sys.modules)"]
    run = subprocess.run(command, capture_output=True, check=True, text=True, cwd=tmp_path)

    assert unwanted.isdisjoint(run.stdout.split())
