"""Keeping a lease while its job is worked on."""

from collections.abc import Callable, Mapping

from earmark.domain.errors import DiskFull, Unavailable
from earmark.domain.leases import Lease
from earmark.worker.context import Context

# A renewal is also how progress is reported and how a cancellation is noticed.
_MAX_INTERVAL_SECONDS = 2.0
_RETRY_SECONDS = 0.5


class Stopping(Exception):
    """The process was asked to stop."""


class Heartbeat:
    def __init__(self, context: Context, lease: Lease) -> None:
        self._context, self._lease = context, lease
        self._lease_seconds = context.lease_time.total_seconds()
        self._interval = min(self._lease_seconds / 3, _MAX_INTERVAL_SECONDS)
        self._tried_at = self._renewed_at = context.monotonic()
        self._stop_at: float | None = None
        self.in_call = False
        self.seconds_done = 0.0
        self.runtime: Mapping[str, str] | None = None

    def pulse(self) -> None:
        """Renew the lease if that is due, and raise if the work must stop. Call this often."""
        now = self._context.monotonic()
        if self._context.stopping.is_set():
            if self._stop_at is None:
                self._stop_at = now + self._context.drain_seconds
            # A window of our own is cheap to do again, but a provider's call may be paid for twice.
            if not self.in_call or now >= self._stop_at:
                raise Stopping
        if now - self._tried_at < self._interval:
            return
        self._tried_at = now
        try:
            self._context.store.leases.renew(
                self._lease, self._context.lease_time, self.seconds_done, self.runtime
            )
        except Unavailable as error:
            # A short outage is tolerated. Once the lease expires, another worker may have the job.
            if isinstance(error, DiskFull) or self.has_lapsed():
                raise
        else:
            self._renewed_at = now

    def with_retries(self, write: Callable[[], None]) -> None:
        """Retry `write`, which must be idempotent, through an outage while the lease lasts."""
        while True:
            try:
                return write()
            except Unavailable as error:
                if isinstance(error, DiskFull) or self.has_lapsed():
                    raise
                if self._context.stopping.wait(_RETRY_SECONDS):
                    raise

    def has_lapsed(self) -> bool:
        return self._context.monotonic() - self._renewed_at >= self._lease_seconds
