"""The messages between a worker and its child process, besides requests and steps."""

import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from earmark.domain.errors import EarmarkError, Unreadable, Unusable
from earmark.domain.jobs import Failure
from earmark.domain.providers import ProviderTrouble

NEXT_STEP = "next step"
FORGET = "forget the request"  # The only message that gets no reply.


@dataclass(frozen=True)
class EngineSpec:
    """How a child makes its engine: `factory` ("module:name") gets `arguments` and `threads`."""

    factory: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    warm_model: str | None = None


@dataclass(frozen=True)
class Failed:
    """The work failed. The exception itself is not sent, since some cannot be pickled."""

    failure: Failure
    terminal: bool
    trace: str = ""
    retry_after: float = 0.0

    @classmethod
    def of(cls, error: Exception) -> Self:
        trace = "" if isinstance(error, EarmarkError) else wordless_trace(error)
        retry_after = error.retry_after if isinstance(error, ProviderTrouble) else 0.0
        terminal = isinstance(error, Unusable) and not isinstance(error, Unreadable)
        return cls(Failure.of(error), terminal, trace, retry_after)


def wordless_trace(error: BaseException) -> str:
    """Format a traceback without the error's text, which may quote speech or a key."""
    earlier = wordless_trace(error.__cause__) + "\n\n" if error.__cause__ else ""
    frames = "".join(traceback.format_tb(error.__traceback__))
    text = f": {error}" if isinstance(error, ImportError | MemoryError) else ""  # Safe to show.
    return f"{earlier}Traceback (most recent call last):\n{frames}{type(error).__name__}{text}"
