"""One attempt at one job: do the work, and say how it went."""

from dataclasses import dataclass, replace

from earmark.domain.engine import Finished, Loaded, Progress, Task
from earmark.domain.errors import LeaseLost, Unavailable
from earmark.domain.leases import Checkpoint, Lease
from earmark.domain.transcript import Segment
from earmark.worker.context import Context
from earmark.worker.heartbeat import Heartbeat, Stopping
from earmark.worker.inference import Inference
from earmark.worker.messages import Raised

# With less audio left than this, reloading the model for more threads would not pay.
_WORTH_MORE_THREADS_SECONDS = 120


@dataclass(frozen=True)
class Transcribed:
    segments: tuple[Segment, ...]
    finished: Finished


@dataclass(frozen=True)
class HandedBack:
    """`unsaved` is the work since the last checkpoint. `trouble` is the worker's, not the job's."""

    unsaved: Checkpoint | None = None
    trouble: Unavailable | None = None


@dataclass(frozen=True)
class Lost:
    """The job was cancelled or taken over."""


Outcome = Transcribed | Raised | HandedBack | Lost


class Attempt:
    def __init__(self, context: Context, inference: Inference, lease: Lease) -> None:
        self._context, self._inference, self._lease = context, inference, lease
        self.heartbeat = Heartbeat(context, lease)
        self._saved: list[Segment] = []
        self._unsaved: Checkpoint | None = None
        self._saved_at = context.monotonic()

    def run(self) -> Outcome:
        context, lease = self._context, self._lease
        try:
            self._inference.prepare(context.cores.even_share)
            saved = context.store.leases.saved_work(lease)
            self._saved += saved.segments
            self.heartbeat.seconds_done = saved.seconds
            with context.recordings.verified(lease.recording, self.heartbeat.pulse) as audio:
                limits = context.recordings.limits
                return self._follow(Task(lease.job, audio, lease.options, limits, saved.state))
        except Stopping:
            return HandedBack(self._unsaved)
        except Unavailable as error:
            return HandedBack(trouble=error)
        except LeaseLost:
            return Lost()
        except Exception as error:
            return Raised.by(error)

    def _follow(self, task: Task) -> Outcome:
        self._inference.begin(task)
        while True:
            match step := self._inference.receive(self.heartbeat.pulse):
                case Loaded(runtime):
                    self.heartbeat.runtime = runtime
                    self._inference.go_on()
                case Progress():
                    self._advance(task, step)
                case Finished():
                    return Transcribed((*self._saved, *self._unsaved_segments), step)
                case Raised():
                    return step

    def _advance(self, task: Task, step: Progress) -> None:
        part = Checkpoint(step.seconds, self._unsaved_segments + step.segments, step.state)
        self._unsaved, self.heartbeat.seconds_done = part, step.seconds
        self.heartbeat.pulse()
        now = self._context.monotonic()
        if now - self._saved_at < self._context.checkpoint_seconds:
            self._inference.go_on()
            return
        self._context.store.leases.checkpoint(self._lease, part)
        self._saved += part.segments
        self._unsaved, self._saved_at = None, now
        threads = self._context.cores.threads_for(self._inference.threads)
        left = self._lease.recording.estimated_seconds - step.seconds
        if threads != self._inference.threads and left > _WORTH_MORE_THREADS_SECONDS:
            self._inference.prepare(threads)
            self._inference.begin(replace(task, resume=step.state))
        else:
            self._inference.go_on()

    @property
    def _unsaved_segments(self) -> tuple[Segment, ...]:
        return self._unsaved.segments if self._unsaved else ()
