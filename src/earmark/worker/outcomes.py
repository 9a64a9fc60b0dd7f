"""How an attempt can end."""

from dataclasses import dataclass

from earmark.domain.engine import Finished
from earmark.domain.errors import Unavailable
from earmark.domain.jobs import Failure
from earmark.domain.leases import Checkpoint, Lease
from earmark.domain.transcript import Segment
from earmark.worker.messages import Failed


@dataclass(frozen=True)
class Transcribed:
    """`shortfall` is the failure of a later step, which the transcript goes without."""

    segments: tuple[Segment, ...]
    finished: Finished
    shortfall: Failure | None = None


@dataclass(frozen=True)
class HandedBack:
    """`unsaved` is the work since the last checkpoint. `trouble` is the worker's, not the job's."""

    unsaved: Checkpoint | None = None
    trouble: Unavailable | None = None


@dataclass(frozen=True)
class Lost:
    """The job was cancelled or taken over."""


@dataclass(frozen=True)
class Preempted:
    """The job is back in the queue, and the worker holds another tenant's instead."""

    lease: Lease


Outcome = Transcribed | Failed | HandedBack | Preempted | Lost
