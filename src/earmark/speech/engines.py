"""The engine that a worker runs: Whisper or a remote provider, as each request asks."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.domain.engine import EngineRequest, SpeakersRequest, Step
from earmark.domain.errors import ModelUnavailable
from earmark.domain.providers import Endpoint
from earmark.speech.whisper.engine import Device, WhisperEngine

if TYPE_CHECKING:
    from earmark.speech.speakers.step import SpeakerStep


class Engines:
    def __init__(
        self, models_dir: Path, threads: int, device: Device, providers: Mapping[str, Endpoint]
    ) -> None:
        self._whisper = WhisperEngine(models_dir, threads, device)
        self._models_dir, self._threads, self._providers = models_dir, threads, providers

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

    def find_speakers(self, request: SpeakersRequest) -> Iterator[Step]:
        return self._speakers.run(request)

    @cached_property
    def _speakers(self) -> "SpeakerStep":
        from earmark.speech.speakers.step import SpeakerStep

        return SpeakerStep(self._models_dir, self._threads)
