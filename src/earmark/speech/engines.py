"""The engine that a worker runs: Whisper or a remote provider, as each request asks."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from earmark.domain.engine import EngineRequest, Step
from earmark.domain.errors import ModelUnavailable
from earmark.domain.providers import Endpoint
from earmark.speech.whisper.engine import Device, WhisperEngine


class Engines:
    def __init__(
        self, models_dir: Path, threads: int, device: Device, providers: Mapping[str, Endpoint]
    ) -> None:
        self._whisper = WhisperEngine(models_dir, threads, device)
        self._providers = providers

    def load(self, model: str) -> None:
        self._whisper.load(model)

    def transcribe(self, request: EngineRequest) -> Iterator[Step]:
        name = request.options.provider
        if name is None:
            return self._whisper.transcribe(request)
        if name not in self._providers:
            raise ModelUnavailable(f"EARMARK_PROVIDERS has no provider named {name}.")
        from earmark.speech.remote.engine import RemoteEngine

        return RemoteEngine(name, self._providers[name]).transcribe(request)
