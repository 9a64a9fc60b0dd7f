"""The engine that runs Whisper on this machine."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from earmark.audio.channels import choose_tracks
from earmark.audio.decode import Decoder
from earmark.domain.engine import EngineRequest, Finished, Loaded, Step
from earmark.domain.errors import ModelUnavailable
from earmark.models import LocalModel, locate
from earmark.models.hardware import has_cuda, has_vnni
from earmark.speech.audio_buffer import Tape
from earmark.speech.languages import language_code
from earmark.speech.position import Position
from earmark.speech.whisper.cpu.network import CpuNetwork
from earmark.speech.whisper.ctranslate import CTranslateNetwork
from earmark.speech.whisper.network import Network
from earmark.speech.whisper.transcription import Transcription

Device = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True)
class _Resident:
    model: LocalModel
    network: Network


class WhisperEngine:
    """Keeps the model that it used last. Reads models from `models_dir`, and downloads nothing."""

    def __init__(self, models_dir: Path, threads: int, device: Device = "auto") -> None:
        self._models_dir = models_dir
        self._threads = threads
        self._device = device
        self._resident: _Resident | None = None

    def load(self, model: str) -> None:
        """Have the model ready before a request asks for it."""
        self._load(model)

    def transcribe(self, request: EngineRequest) -> Iterator[Step]:
        resident = self._load(request.options.model)
        network = resident.network
        runtime = {"device": network.device, "precision": network.precision}
        yield Loaded(runtime | {"commit": resident.model.commit})
        start = Position.from_json(request.resume) if request.resume else _beginning(request)
        with request.audio.open("rb") as file, Decoder(file, request.limits) as decoder:
            transcription = Transcription(
                network, Tape(decoder, start.tracks), request.options, start
            )
            yield from transcription.steps()
        seconds = decoder.seconds
        yield Finished(transcription.position.language, seconds, seconds, tuple(decoder.warnings))

    def _load(self, name: str) -> _Resident:
        model = locate(name, self._models_dir)
        if model is None:
            raise ModelUnavailable(f"The model is not installed. Run: earmark models pull {name}")
        if self._resident is None or self._resident.model != model:
            self._resident = None  # Frees the old model first: two may not fit.
            self._resident = _Resident(model, self._open(model))
        return self._resident

    def _open(self, model: LocalModel) -> Network:
        on_cuda = has_cuda() if self._device == "auto" else self._device == "cuda"
        device = "cuda" if on_cuda else "cpu"
        try:
            if on_cuda:
                return CTranslateNetwork(model.ctranslate_path, device, self._threads)
            if model.has_graphs:
                return CpuNetwork(model.path, self._threads, vnni=has_vnni())
            return CTranslateNetwork(model.path, device, self._threads)
        except Exception as error:  # ONNX Runtime's errors have no narrower base.
            hint = " It needs NVIDIA's driver and cuBLAS for CUDA 12." if on_cuda else ""
            raise ModelUnavailable(f"The model cannot run on {device} ({error}).{hint}") from error


def _beginning(request: EngineRequest) -> Position:
    language = request.options.language
    with request.audio.open("rb") as file:
        tracks = choose_tracks(file, request.options.channels, request.limits)
    return Position(tracks, (0,) * len(tracks), language_code(language) if language else None)
