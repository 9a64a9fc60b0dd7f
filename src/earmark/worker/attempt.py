"""One attempt at one job: run the engine, checkpoint its progress and return the outcome."""

from dataclasses import dataclass, replace

from earmark.domain.engine import Calling, EngineRequest, Finished, Loaded, Progress
from earmark.domain.errors import LeaseLost, ReadInterrupted, Unavailable, Unreadable, Unusable
from earmark.domain.leases import Checkpoint, Lease
from earmark.domain.providers import CallOutcome, ProviderResult
from earmark.domain.raw import RawFormat
from earmark.domain.transcript import Segment
from earmark.worker.context import Context
from earmark.worker.heartbeat import Heartbeat, Stopping
from earmark.worker.inference import Inference
from earmark.worker.masking import CardGate
from earmark.worker.messages import Failed

# With less audio left than this, reloading the model for more threads would not pay.
_WORTH_MORE_THREADS_SECONDS = 120
# With less than this, finishing frees the worker about as soon as preemption would.
_NEARLY_DONE_SECONDS = 30
_PREEMPTION_CHECK_SECONDS = 1.0
# Most estimates are a little off, and such a job finishes whatever has become of the quota.
_ESTIMATE_TOLERANCE = 1.1
# From the next attempt on, a read that breaks off while storage works is the object's fault.
_FREE_INTERRUPTED_READS = 2
# A key of a checkpoint's state. Earlier releases guessed at headerless audio and read one track
# only, so their work on such a file lacks it, and is not built upon.
_READ_AS = "read_as"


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


@dataclass(frozen=True)
class Preempted:
    """The job is back in the queue, and the worker holds another tenant's instead."""

    lease: Lease


Outcome = Transcribed | Failed | HandedBack | Preempted | Lost


def _read_as(raw_format: RawFormat | None, tracks: int) -> str | None:
    if tracks > 1:
        return f"{tracks} tracks"
    return str(raw_format) if raw_format and raw_format.codec != "gsm" else None


class Attempt:
    def __init__(self, worker: str, context: Context, inference: Inference, lease: Lease) -> None:
        self._worker = worker
        self._context, self._inference, self._lease = context, inference, lease
        self.heartbeat = Heartbeat(context, lease)
        self._saved: list[Segment] = []
        self._unsaved: Checkpoint | None = None
        self._read_as: str | None = None
        self._saved_at = self._checked_at = context.monotonic()

    def run(self) -> Outcome:
        context, lease = self._context, self._lease
        try:
            self._inference.prepare(context.cores.even_share)
            saved = context.store.leases.saved_work(lease)
            self.heartbeat.seconds_done = saved.seconds
            with context.recordings.intact(lease.recording, self.heartbeat.pulse) as audio:
                found = context.recordings.inspect(lease.recording, audio, self.heartbeat.pulse)
                self._read_as = _read_as(lease.recording.raw_format, found.tracks)
                if saved.state and saved.state.get(_READ_AS) != self._read_as:
                    context.store.leases.start_over(lease)
                    saved, self.heartbeat.seconds_done = Checkpoint(), 0.0
                self._saved += saved.segments
                limits = context.recordings.limits
                raw_format = lease.recording.raw_format
                return self._follow(
                    EngineRequest(lease.job, audio, lease.options, limits, saved.state, raw_format)
                )
        except Stopping:
            return HandedBack(self._unsaved)
        except Unavailable as error:
            if isinstance(error, ReadInterrupted) and lease.attempt > _FREE_INTERRUPTED_READS:
                return Failed.of(Unreadable(error.message))
            return HandedBack(trouble=error)
        except LeaseLost:
            return Lost()
        except Exception as error:
            return Failed.of(error)

    def _follow(self, request: EngineRequest) -> Outcome:
        gate = CardGate(request.resume) if request.options.mask_cards else None
        self._inference.begin(request)
        while True:
            match step := self._inference.receive(self.heartbeat.pulse):
                case Loaded(runtime):
                    self.heartbeat.runtime = runtime
                    self._inference.next_step()
                case Calling():
                    self.heartbeat.pulse()  # A worker that is stopping begins no call.
                    self._context.store.provider_calls.begin(self._lease, step)
                    self.heartbeat.in_call = True
                    self._inference.next_step()
                case ProviderResult():
                    self._end_call(step)
                    self._inference.next_step()
                case Progress():
                    self._reserve(step.seconds, step.result)
                    admitted = gate.admit(step) if gate else step
                    if admitted is None:
                        self._hold(step)
                    elif other := self._advance(request, admitted):
                        return Preempted(other)
                case Finished():
                    self._reserve(step.duration)
                    held = gate.release() if gate else ()
                    return Transcribed((*self._saved, *self._unsaved_segments, *held), step)
                case Failed():
                    return step

    def _reserve(self, seconds: float, result: ProviderResult | None = None) -> None:
        """Check audio beyond the file's estimate against the quota, before its text is kept."""
        if seconds <= self._lease.recording.estimated_seconds * _ESTIMATE_TOLERANCE:
            return
        try:
            leases = self._context.store.leases
            self.heartbeat.with_retries(lambda: leases.reserve(self._lease, seconds))
        except (Unusable, LeaseLost):
            if result:
                self._end_call(replace(result, outcome=CallOutcome.DISCARDED))
            raise

    def _hold(self, step: Progress) -> None:
        """Continue without saving this step. Preemption now would lose it, perhaps every time."""
        self.heartbeat.seconds_done, self.heartbeat.in_call = step.seconds, False
        due = self._context.monotonic() - self._saved_at >= self._context.checkpoint_seconds
        try:
            if due or step.result:
                self._save()
        finally:
            if step.result:  # It stands as discarded until the write that keeps its text.
                self._end_call(replace(step.result, outcome=CallOutcome.DISCARDED))
        self.heartbeat.pulse()
        self._inference.next_step()

    def _advance(self, request: EngineRequest, step: Progress) -> Lease | None:
        """Request the next step, or return the new lease if this job was preempted."""
        context = self._context
        state = {**step.state, _READ_AS: self._read_as} if self._read_as else step.state
        part = Checkpoint(step.seconds, self._unsaved_segments + step.segments, state)
        self._unsaved, self.heartbeat.seconds_done = part, step.seconds
        if step.result:
            self._save_result(step.result)
        self.heartbeat.pulse()
        left = self._lease.recording.estimated_seconds - step.seconds
        # Far past its estimate, a file may go on for any length.
        if abs(left) > _NEARLY_DONE_SECONDS and self._should_preempt():
            self._save()
            claims, scope = context.store.claims, context.scope_now()
            if other := claims.preempt(self._lease, self._worker, context.lease_time, scope):
                return other
        if context.monotonic() - self._saved_at < context.checkpoint_seconds:
            self._inference.next_step()
            return None
        self._save()
        threads = context.cores.threads_for(self._inference.threads)
        worth_it = left > _WORTH_MORE_THREADS_SECONDS and not request.options.provider
        if threads != self._inference.threads and worth_it:
            self._inference.prepare(threads)
            self._inference.begin(replace(request, resume=step.state))
        else:
            self._inference.next_step()
        return None

    def _should_preempt(self) -> bool:
        now = self._context.monotonic()
        if now - self._checked_at < _PREEMPTION_CHECK_SECONDS:
            return False
        self._checked_at = now
        try:
            return self._context.store.claims.should_preempt(self._lease, self._context.scope_now())
        except Unavailable:
            return False  # The heartbeat decides how long an outage is tolerated.

    def _save(self, result: ProviderResult | None = None) -> None:
        if part := self._unsaved:
            leases = self._context.store.leases
            self.heartbeat.with_retries(lambda: leases.checkpoint(self._lease, part, result))
            self._saved += part.segments
            self._unsaved, self._saved_at = None, self._context.monotonic()

    def _save_result(self, result: ProviderResult) -> None:
        """Checkpoint a provider's result at once, since the call may be charged for."""
        self.heartbeat.in_call = False
        try:
            self._save(result)
        except LeaseLost:
            self._end_call(replace(result, outcome=CallOutcome.DISCARDED))
            raise

    def _end_call(self, result: ProviderResult) -> None:
        calls = self._context.store.provider_calls
        self.heartbeat.with_retries(lambda: calls.end(self._lease, result))

    @property
    def _unsaved_segments(self) -> tuple[Segment, ...]:
        return self._unsaved.segments if self._unsaved else ()
