"""OpenVINO GenAI's WhisperPipeline, with the int8 weights that Optimum exports."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

FLAGS = ()
CANDIDATES = ("", "+vad")
LOADS_EACH_CALL = False

RUNTIME = "openvino-genai==2026.4.1.0"
EXPORTER = "optimum-intel[openvino]==2.4.0"
# OpenVINO's tools report their use to Intel, except in CI.
NO_TELEMETRY = {"CI": "true"}


def weights(home: Path, model) -> Path:
    return home / "openvino" / "models" / model.commit


def prepare(home: Path, source: Callable[[], Path], weights: Path) -> None:
    def run(*command: str | Path) -> None:
        subprocess.run(command, check=True, env=os.environ | NO_TELEMETRY)

    # The runtime is kept apart from the exporter's PyTorch, which a timed run must never import.
    exporter, runtime = home / "openvino" / "exporter", home / "openvino" / "runtime"
    pip = (exporter / "bin" / "python", "-m", "pip", "install", "--quiet")
    if not (exporter / "bin" / "optimum-cli").exists():
        run(sys.executable, "-m", "venv", exporter)
        run(*pip, RUNTIME, EXPORTER)
    if not runtime.exists():
        run(*pip, "--target", runtime, RUNTIME)
    options = ("--task", "automatic-speech-recognition-with-past", "--weight-format", "int8")
    run(exporter / "bin" / "optimum-cli", "export", "openvino", "-m", source(), *options, weights)


def load(home: Path, weights: Path, threads: int, flags: tuple[str, ...]) -> Callable:
    os.environ.update(NO_TELEMETRY)
    sys.path.append(str(home / "openvino" / "runtime"))
    from openvino_genai import WhisperPipeline

    options = {"INFERENCE_NUM_THREADS": threads, "CACHE_DIR": str(weights / "compiled")}
    if "percore" in flags:
        # Otherwise every process would pin its thread to the first core.
        options["ENABLE_CPU_PINNING"] = False
    pipeline = WhisperPipeline(weights, "CPU", **options)

    def transcribe(signal) -> tuple[str, str]:
        # It takes any sequence of floats, and a list of them would cost far more memory.
        result = pipeline.generate(memoryview(signal))
        return result.texts[0], result.language

    return lambda signals: list(map(transcribe, signals))
