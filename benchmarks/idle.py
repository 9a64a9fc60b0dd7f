"""An engine that does nothing, which leaves only the queue to be measured."""

from collections.abc import Iterator

from earmark.domain.engine import EngineRequest, Finished, Progress, Step
from earmark.domain.transcript import Segment
from earmark.worker.messages import EngineSpec

SPEC = EngineSpec("idle:IdleEngine", {})


class IdleEngine:
    def __init__(self, threads: int) -> None:
        pass

    def load(self, model: str) -> None:
        pass

    def transcribe(self, request: EngineRequest) -> Iterator[Step]:
        yield Progress(1.0, (Segment(0.0, 1.0, "Nothing was heard."),), {})
        yield Finished("en", 1.0, 1.0, ())
