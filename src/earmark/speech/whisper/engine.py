"""The engine that runs Whisper on this machine."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from earmark.domain.engine import EngineRequest, Finished, Loaded, Step
from earmark.domain.errors import ModelUnavailable
from earmark.models import LocalModel, locate
from earmark.models.hardware import check_device, has_cuda, has_vnni
from earmark.speech.audio_buffer import AudioBuffer
from earmark.speech.languages import language_code
from earmark.speech.position import open_recording
from earmark.speech.whisper.cpu.native.network import open_native
from earmark.speech.whisper.cpu.network import CpuNetwork
from earmark.speech.whisper.network import Network
from earmark.speech.whisper.transcription import Transcription

Device = Literal["auto", "cpu", "cuda"]

# Decoding this much again takes about a second, and keeps a resumed call's text exactly the same.
_EXACT_SECONDS = 600


class WhisperEngine:
    """Keeps the model that it used last. Reads models from `models_dir`, and downloads nothing."""

    def __init__(self, models_dir: Path, threads: int, device: Device = "auto") -> None:
        self._models_dir = models_dir
        self._threads = threads
        self._device = device
        self._resident: tuple[LocalModel, Network] | None = None

    def transcribe(self, request: EngineRequest) -> Iterator[Step]:
        model, network = self.load(request.options.model)
        runtime = {"device": network.device, "precision": network.precision}
        yield Loaded(runtime | {"commit": model.commit})
        options = request.options
        if options.language:
            options = replace(options, language=language_code(options.language))
        with open_recording(request) as (opening, decoder):
            start = replace(opening, language=options.language or opening.language)
            buffer = AudioBuffer(decoder, start.tracks, decoder.first_sample)
            transcription = Transcription(network, buffer, options, start)
            for step in transcription.steps():
                position = transcription.position.bookmarked(decoder, _EXACT_SECONDS)
                yield replace(step, state=position.to_json())
        seconds = decoder.seconds
        language = transcription.position.main_language
        yield Finished(language, seconds, seconds, tuple(decoder.warnings))

    def load(self, name: str) -> tuple[LocalModel, Network]:
        model = locate(name, self._models_dir)
        if model is None:
            raise ModelUnavailable(f"The model is not installed. Run: earmark models pull {name}")
        if self._resident is None or self._resident[0] != model:
            self._resident = None  # Frees the old model first: two may not fit.
            self._resident = model, self._open(model)
        return self._resident

    def _open(self, model: LocalModel) -> Network:
        check_device(self._device)
        on_cuda = self._device != "cpu" and has_cuda()
        device = "cuda" if on_cuda else "cpu"
        try:
            if model.has_graphs and not on_cuda:
                native = open_native(model.path, self._threads)
                return native or CpuNetwork(model.path, self._threads, vnni=has_vnni())
            from earmark.speech.whisper.ctranslate import CTranslateNetwork  # Slow to import.

            return CTranslateNetwork(model.ctranslate_path, device, self._threads)
        except Exception as error:  # ONNX Runtime's errors have no narrower base.
            hint = " To use the CPU, set EARMARK_DEVICE=cpu." if on_cuda else ""
            raise ModelUnavailable(f"The model cannot run on {device} ({error}).{hint}") from error
