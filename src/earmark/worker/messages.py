"""What a worker and its child say to each other, besides tasks and steps."""

import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from earmark.domain.errors import EarmarkError, Unusable
from earmark.domain.jobs import Failure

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

    @classmethod
    def by(cls, error: Exception) -> Self:
        trace = (
            "" if isinstance(error, EarmarkError) else "".join(traceback.format_exception(error))
        )
        return cls(Failure.of(error), isinstance(error, Unusable), trace)
