"""The retry policy for failed attempts."""

from datetime import timedelta

RETRY_DELAYS = (timedelta(seconds=10), timedelta(seconds=30))
MAX_FAILURES = len(RETRY_DELAYS) + 1


def retry_delay(failures: int) -> timedelta | None:
    """Return the delay after this many failures in a row, or None if no retry is left."""
    return RETRY_DELAYS[failures - 1] if failures < MAX_FAILURES else None
