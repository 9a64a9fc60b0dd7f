"""Tasks: background work that is derived from a job, such as indexing its transcript."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Protocol


class TaskKind(StrEnum):
    INDEX = "index"
    EMBED = "embed"
    PLAYBACK = "playback"
    REDACT = "redact"
    EVALUATE = "evaluate"
    SPEECH = "speech"


@dataclass(frozen=True)
class Task:
    """A task that is not done yet. One that has an error and is not `failed` will be retried."""

    tenant: str
    job: str
    kind: TaskKind
    failed: bool
    attempts: int
    error_code: str | None
    error_message: str | None
    updated_at: datetime


@dataclass(frozen=True)
class TaskLease:
    """A claim on a task. Queueing the task again or erasing its job invalidates `token`."""

    tenant: str
    job: str
    kind: TaskKind
    token: str
    attempts: int


class Handler(Protocol):
    """The work of one kind of task."""

    kind: TaskKind

    def is_ready(self) -> bool:
        """Tell whether this process can run such tasks now."""
        return True

    def run(self, lease: TaskLease, pulse: Callable[[], None]) -> None:
        """Do the work and finish the task. Call `pulse` often. `Unusable` is a final failure."""
