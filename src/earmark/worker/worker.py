"""One worker: one job at a time."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import assert_never

from earmark.broker import Listener
from earmark.domain.errors import LeaseLost, Unavailable
from earmark.domain.jobs import Status
from earmark.domain.leases import Lease, retry_delay
from earmark.worker.attempt import Attempt
from earmark.worker.context import Context
from earmark.worker.heartbeat import Heartbeat
from earmark.worker.inference import Inference
from earmark.worker.messages import Failed
from earmark.worker.outcomes import HandedBack, Lost, Outcome, Preempted, Transcribed

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
PAUSE_SECONDS = 5.0


class Worker:
    def __init__(
        self,
        name: str,
        context: Context,
        inference: Inference,
        on_settled: Callable[[str], None] = lambda job: None,
    ) -> None:
        self._name, self._context, self._inference = name, context, inference
        self._on_settled = on_settled

    def run(self, listener: Listener, on_trouble: Callable[[Exception], None]) -> None:
        """Work until the process is asked to stop."""
        stopping = self._context.stopping
        ready = False
        try:
            while not stopping.is_set():
                try:
                    if not ready:  # Claim nothing until a child has started, or jobs would fail.
                        self._inference.prepare(self._context.cores.even_share)
                        ready = True
                    listener.ready()
                    if stopping.is_set():  # Checked again, since `ready` clears the wake-up.
                        return
                    worked = self.work_once(on_claimed=listener.busy)
                    listener.settled()
                    if not worked:
                        listener.wait(POLL_SECONDS)
                except Exception as error:
                    listener.decline()
                    on_trouble(error)
                    stopping.wait(PAUSE_SECONDS)
        finally:
            listener.close()
            self._inference.close()

    def work_once(self, on_claimed: Callable[[], None] = lambda: None) -> bool:
        """Claim a job and settle it, and any job that preempts it. Return False if idle."""
        context = self._context
        lease = context.store.claims.claim_next(
            self._name, context.lease_time, context.scope_now(), context.max_running
        )
        if lease is None:
            return False
        on_claimed()
        while isinstance(outcome := self._attempt(lease), Preempted):
            lease = outcome.lease
        return True

    def _attempt(self, lease: Lease) -> Outcome:
        context = self._context
        log.info("attempt started", extra=_about(lease))
        attempt = Attempt(self._name, context, self._inference, lease)
        with context.cores.working():
            outcome = attempt.run()
        self._inference.abandon()
        if isinstance(outcome, Failed) and outcome.retry_after:
            context.pauses.pause(lease.options.runner, context.monotonic() + outcome.retry_after)
        self._settle_with_retries(lease, outcome, attempt.heartbeat)
        self._on_settled(lease.job)
        if isinstance(outcome, HandedBack) and outcome.trouble:
            raise outcome.trouble
        return outcome

    def _settle_with_retries(self, lease: Lease, outcome: Outcome, heartbeat: Heartbeat) -> None:
        try:
            heartbeat.with_retries(lambda: self._settle(lease, outcome, heartbeat))
        except LeaseLost:
            # The job was taken over or cancelled, or our own commit's reply was lost.
            found = self._context.store.jobs.get_many(lease.tenant, [lease.job])
            status = found[0].status if found else "erased"
            log.info("lease lost", extra=_about(lease) | {"status": status})

    def _settle(self, lease: Lease, outcome: Outcome, heartbeat: Heartbeat) -> None:
        leases, about = self._context.store.leases, _about(lease)
        match outcome:
            case Transcribed(segments, finished, shortfall):
                leases.complete(lease, segments, finished, heartbeat.runtime, shortfall)
                log.info("job succeeded", extra=about | {"audio_seconds": finished.duration})
            case Failed(failure, terminal, trace, retry_after):
                status = leases.fail(
                    lease,
                    failure,
                    terminal=terminal,
                    retry_after=retry_after,
                    runtime=heartbeat.runtime,
                )
                about |= {"code": failure.code, "error": failure.message, "status": status}
                log.warning("attempt failed", extra=about | {"trace": trace})
                if status is Status.QUEUED:
                    self._signal_retry(lease)
            case HandedBack(unsaved, trouble):
                # Not tried again: written twice, a checkpoint would repeat its segments.
                with suppress(Unavailable):
                    if unsaved:
                        leases.checkpoint(lease, unsaved)
                leases.hand_back(lease, in_trouble=trouble is not None)
                self._context.wakeups.signal(lease.job)
                log.info("job handed back", extra=about)
            case Preempted(other):
                log.info("job preempted", extra=about | {"for_job": other.job})
            case Lost():
                raise LeaseLost("The lease is no longer held.")
            case _:
                assert_never(outcome)

    def _signal_retry(self, lease: Lease) -> None:
        with suppress(Unavailable):  # The failure is committed, and polling finds the retry too.
            failures = self._context.store.broker_upkeep.failures(lease.job)
            if failures and (delay := retry_delay(failures)):
                self._context.wakeups.signal_later(lease.job, delay)


def _about(lease: Lease) -> dict[str, object]:
    return {"tenant": lease.tenant, "job": lease.job, "attempt": lease.attempt}
