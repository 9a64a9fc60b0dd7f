"""What a run reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from earmark.domain.transcript import Transcript

ResultStatus = Literal["succeeded", "failed", "cancelled", "rejected"]


@dataclass(frozen=True)
class Problem:
    code: str
    message: str


@dataclass(frozen=True)
class Result:
    """What became of one input. A rejected file has no job. `error` is None when all is well.

    `duplicate` says that the job existed before, and `reused` that it had ended, too.
    """

    input: Path
    status: ResultStatus
    job: str | None = None
    duplicate: bool = False
    outputs: Mapping[str, Path] = field(default_factory=dict)
    error: Problem | None = None
    transcript: Transcript | None = None
    reused: bool = False

    def to_json(self) -> dict[str, Any]:
        warnings = self.transcript.warnings if self.transcript else ()
        return {
            "input": str(self.input),
            "job": self.job,
            "status": self.status,
            "duplicate": self.duplicate,
            "outputs": {format: str(path) for format, path in self.outputs.items()},
            "error": dict(vars(self.error)) if self.error else None,
            "warnings": [dict(vars(warning)) for warning in warnings],
        }


class Observer:
    """Hears how a run is going, in the caller's thread. Override what you need."""

    def found(self, inputs: int, passed_over: int) -> None:
        """The folders have been walked."""

    def pulling(self, stage: str, done: int, total: int | None) -> None:
        """A model is being downloaded or converted."""

    def uploading(self, bytes_sent: int) -> None:
        """So far, by a run against a server."""

    def noted(self, message: str) -> None:
        """Why a run against a server waits, or what it has assumed."""

    def progressed(self, seconds_done: float, seconds_total: float) -> None:
        """Of the audio that this run has to transcribe. The total grows as files are submitted."""

    def finished(self, result: Result) -> None:
        """One input is done with."""
