"""When a job that failed is tried again."""

from datetime import timedelta

RETRY_DELAYS = (timedelta(seconds=10), timedelta(seconds=30))
MAX_FAILURES = len(RETRY_DELAYS) + 1


def retry_delay(failures: int) -> timedelta | None:
    """The wait after this many failures in a row, or None when the job has run out of tries."""
    return RETRY_DELAYS[failures - 1] if failures < MAX_FAILURES else None
