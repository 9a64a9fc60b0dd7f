"""The doctor's line about Whisper's kernels."""

import shutil

import pytest

from earmark.ops.doctor import run_checks
from earmark.speech.whisper.cpu.native import library
from tests.support import kernels

FASTEST, *_, SLOWEST = library.BUILDS


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An installation that has no kernels and no models yet."""
    monkeypatch.setenv("EARMARK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path / "models"))
    monkeypatch.setattr(library, "FOLDER", tmp_path)
    return tmp_path


def kernels_line(monkeypatch, cpu_flags):
    monkeypatch.setattr(library, "cpu_flags", lambda: set(cpu_flags))
    [found] = (each for each in run_checks() if each.subject == "Kernels")
    return found.verdict, found.detail


def test_the_fastest_kernels_that_load_are_named(folder, monkeypatch):
    shutil.copy(kernels.library_file(SLOWEST.name), folder)
    (folder / FASTEST.file_name).write_text("Made for another system.")

    line = kernels_line(monkeypatch, FASTEST.needs)

    assert line == ("ok", "On this CPU Whisper runs on earmark's own avx2 kernels")


@pytest.mark.parametrize("unloadable", [False, True])
def test_kernels_that_the_processor_could_run_are_missed(folder, monkeypatch, unloadable):
    if unloadable:
        (folder / SLOWEST.file_name).write_text("Made for another system.")

    verdict, detail = kernels_line(monkeypatch, SLOWEST.needs)

    assert verdict == "note"
    assert "Install a C compiler" in detail


def test_another_processor_needs_no_compiler(folder, monkeypatch):
    line = kernels_line(monkeypatch, ["asimd"])

    assert line == ("ok", "On this CPU Whisper runs on ONNX Runtime")
