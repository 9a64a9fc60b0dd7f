"""faster-whisper in int8, which earmark depends on and whose weights it keeps for CUDA."""

from collections.abc import Callable
from pathlib import Path

FLAGS = ("greedy", "batched")
CANDIDATES = ("", "+greedy", "+greedy+vad", "+batched")
LOADS_EACH_CALL = False


def weights(home: Path, model) -> Path:
    return model.ctranslate_path


def prepare(home: Path, source: Callable[[], Path], weights: Path) -> None:
    """Pulling the model has done all that is needed."""


def load(home: Path, weights: Path, threads: int, flags: tuple[str, ...]) -> Callable:
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    model = WhisperModel(str(weights), device="cpu", compute_type="int8", cpu_threads=threads)
    pipeline = BatchedInferencePipeline(model) if "batched" in flags else model
    options = {"beam_size": 1} if "greedy" in flags or "batched" in flags else {}

    def transcribe(signal) -> tuple[str, str]:
        segments, info = pipeline.transcribe(signal, **options)
        return "".join(segment.text for segment in segments), info.language

    return lambda signals: list(map(transcribe, signals))
