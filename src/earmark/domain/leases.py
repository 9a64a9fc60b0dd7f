"""Leases, the scope of a claim, checkpoints, and the delays before a retry."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from earmark.domain.jobs import Recording
from earmark.domain.options import Options
from earmark.domain.transcript import Segment

# Keys of a checkpoint's state. This one holds the engine's `Finished`, once the text is complete.
FINISHED = "finished"
# The state of the step that follows. It may hold voice embeddings, so only the latest is kept, and
# only until the job ends in any way.
STEP_STATE = "step_state"


@dataclass(frozen=True)
class Scope:
    """The jobs that a worker may claim. None means any.

    `paused` runners are left out for now, and so are tenants that another process has `locked`.
    """

    runners: frozenset[str] | None = None
    tenant: str | None = None
    batch: str | None = None
    paused: frozenset[str] = frozenset()
    locked: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Lease:
    """`token` is the fence: a write that carries a stale one changes nothing.

    `runners` are all that its holder can run. `failures` are those since the last progress.
    """

    tenant: str
    job: str
    attempt: int
    token: str
    options: Options
    recording: Recording
    runners: frozenset[str] | None = None
    failures: int = 0


@dataclass(frozen=True)
class Checkpoint:
    """The segments up to `seconds`, and the engine's `state` from which to resume."""

    seconds: float = 0.0
    segments: tuple[Segment, ...] = ()
    state: Mapping[str, Any] | None = None


RETRY_DELAYS = (timedelta(seconds=10), timedelta(seconds=30))
# After each hand-back in a row that saved no progress. The last delay repeats.
HAND_BACK_DELAYS = tuple(timedelta(seconds=seconds) for seconds in (0, 10, 30, 60, 300))
MAX_FAILURES = len(RETRY_DELAYS) + 1


def retry_delay(failures: int) -> timedelta | None:
    """Return the delay after this many failures in a row, or None if no retry is left."""
    return RETRY_DELAYS[failures - 1] if failures < MAX_FAILURES else None
