"""What a worker and its child say to each other, besides tasks and steps."""

import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from earmark.domain.errors import EarmarkError, Unusable
from earmark.domain.jobs import Failure
from earmark.domain.providers import ProviderTrouble

GO_ON = "go on"


@dataclass(frozen=True)
class EngineSpec:
    """How a child makes its engine: `factory` ("module:name") gets `arguments` and `threads`."""

    factory: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    warm_model: str | None = None


@dataclass(frozen=True)
class Raised:
    """The work failed. The exception stays behind, since not all of them can be pickled."""

    failure: Failure
    terminal: bool
    trace: str = ""
    retry_after: float = 0.0

    @classmethod
    def by(cls, error: Exception) -> Self:
        trace = "" if isinstance(error, EarmarkError) else wordless_trace(error)
        retry_after = error.retry_after if isinstance(error, ProviderTrouble) else 0.0
        return cls(Failure.of(error), isinstance(error, Unusable), trace, retry_after)


def wordless_trace(error: BaseException) -> str:
    """Where an error came from, and its class. Its text may quote speech or a key."""
    earlier = wordless_trace(error.__cause__) + "\n\n" if error.__cause__ else ""
    frames = "".join(traceback.format_tb(error.__traceback__))
    text = f": {error}" if isinstance(error, ImportError | MemoryError) else ""  # These cannot.
    return f"{earlier}Traceback (most recent call last):\n{frames}{type(error).__name__}{text}"
