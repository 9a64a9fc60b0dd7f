"""Leases, the scope of a claim, and checkpoints."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from earmark.domain.jobs import Recording
from earmark.domain.options import Options
from earmark.domain.transcript import Segment


@dataclass(frozen=True)
class Scope:
    """The jobs that a worker may claim. None means any. `paused` runners are left out for now."""

    runners: frozenset[str] | None = None
    tenant: str | None = None
    batch: str | None = None
    paused: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Lease:
    """`token` is the fence: a write that carries a stale one changes nothing.

    `runners` are all that its holder can run.
    """

    tenant: str
    job: str
    attempt: int
    token: str
    options: Options
    recording: Recording
    runners: frozenset[str] | None = None


@dataclass(frozen=True)
class Checkpoint:
    """The segments up to `seconds`, and the engine's `state` from which to resume."""

    seconds: float = 0.0
    segments: tuple[Segment, ...] = ()
    state: Mapping[str, Any] | None = None
