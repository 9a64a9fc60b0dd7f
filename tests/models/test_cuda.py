"""Choosing the device, with stand-ins for NVIDIA's libraries and for the count of GPUs."""

import platform
import re
import sys
from pathlib import Path

import pytest

from earmark.app import App
from earmark.domain.errors import ModelUnavailable
from earmark.models import hardware
from earmark.ops.doctor import run_checks
from earmark.settings import Settings
from earmark.speech.whisper.engine import WhisperEngine


@pytest.fixture
def nvidia(monkeypatch, tmp_path):
    def install(*libraries, device="auto"):
        monkeypatch.setattr(hardware, "_loads", lambda library: library in libraries)
        monkeypatch.setenv("EARMARK_DEVICE", device)

    def forget():
        hardware.has_cuda_device.cache_clear()
        hardware._has_cublas.cache_clear()

    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)
    monkeypatch.setenv("EARMARK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path / "models"))
    monkeypatch.delenv("EARMARK_MODEL", raising=False)
    forget()
    yield install
    forget()


DRIVER, CUBLAS = hardware._DRIVER, hardware._CUBLAS


@pytest.mark.parametrize(
    ("libraries", "device", "model", "verdict"),
    [
        ([], "auto", "small", "ok"),
        ([], "cuda", "small", "fail"),
        ([DRIVER], "auto", "small", "note"),
        ([DRIVER], "cpu", "small", "ok"),
        ([DRIVER], "cuda", "turbo", "fail"),
        ([DRIVER, CUBLAS], "auto", "turbo", "ok"),
        ([DRIVER, CUBLAS], "cpu", "small", "ok"),
    ],
)
def test_cuda_needs_cublas_as_well_as_the_driver(nvidia, libraries, device, model, verdict):
    nvidia(*libraries, device=device)

    with App(Settings()) as app:
        assert app.model_name() == model
    [machine] = (finding for finding in run_checks() if finding.subject == "Machine")
    assert machine.verdict == verdict
    assert ("cuBLAS" in machine.detail) == (libraries == [DRIVER] and device != "cpu")


def test_auto_says_once_that_it_uses_the_cpu(nvidia, monkeypatch, models_dir, caplog):
    nvidia(DRIVER)
    monkeypatch.setenv("EARMARK_MODELS", str(models_dir))

    with App(Settings()) as app:
        app.prepare_model("tiny")
        app.prepare_model("tiny")

    [said] = caplog.messages
    assert said.startswith("Using the CPU and not the GPU: cuBLAS")
    assert WhisperEngine(models_dir, threads=1).load("tiny")[1].device == "cpu"


def test_cuda_is_refused_before_a_model_is_downloaded(nvidia, monkeypatch):
    nvidia(DRIVER, device="cuda")
    monkeypatch.setattr("earmark.models.pull", lambda *_: pytest.fail("It was downloaded"))

    with App(Settings()) as app, pytest.raises(ModelUnavailable, match="cuBLAS for CUDA 12"):
        app.prepare_model("turbo")


@pytest.mark.slow
@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="this build has no CUDA"
)
def test_ctranslate_still_loads_the_libraries_that_are_checked():
    import ctranslate2

    [built] = (
        Path(ctranslate2.__file__).parent.with_name("ctranslate2.libs").glob("libctranslate2*")
    )
    named = set(re.findall(rb"libcu[a-zA-Z_]+\.so[.\d]*", built.read_bytes()))

    assert named == {DRIVER.encode(), CUBLAS.encode()}
