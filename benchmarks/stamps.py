"""The idle engine, but it leaves a file with the time at which it began each job."""

import threading
import time
from collections.abc import Iterator
from pathlib import Path

from idle import IdleEngine

from earmark.domain.engine import EngineRequest, Step


class StampingEngine(IdleEngine):
    def __init__(self, threads: int, folder: Path, hangs: bool) -> None:
        self._folder, self._hangs = folder, hangs

    def transcribe(self, request: EngineRequest) -> Iterator[Step]:
        stamp = self._folder / f"{request.key}.part"
        stamp.write_text(str(time.time()))
        stamp.rename(stamp.with_suffix(""))
        if self._hangs:
            threading.Event().wait()
        yield from super().transcribe(request)
