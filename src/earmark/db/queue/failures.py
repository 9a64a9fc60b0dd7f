"""What a failed attempt means for its job."""

from datetime import timedelta
from typing import Any

from earmark.db import rows
from earmark.db.billing import provider_calls
from earmark.db.database import Transaction
from earmark.db.queue.transitions import drop_checkpoints, emit, move, requeue
from earmark.db.rows import Row
from earmark.domain.jobs import EventType, Failure, Status
from earmark.domain.retry import retry_delay


def count_failure(
    tx: Transaction,
    job: Row,
    failure: Failure,
    *,
    terminal: bool = False,
    wait: bool = True,
    at_least: timedelta = timedelta(0),
) -> Status:
    values: dict[str, Any] = {"failures": job.failures + 1}
    # A job that runs out of tries reports the error that began the series; attempts keep the rest.
    if terminal or job.failures == 0:
        values |= rows.error_columns(failure) | {"error_at": tx.now}
    delay = None if terminal else retry_delay(job.failures + 1)
    if delay is not None:
        requeue(tx, job, max(delay, at_least) if wait else timedelta(0), **values)
        return Status.QUEUED
    # A replay starts afresh, in case it was a checkpoint that the engine could not go on from.
    drop_checkpoints(tx, job)
    provider_calls.discard(tx, job.id)
    move(tx, job, Status.FAILED, seconds_done=0.0, seconds_saved=0.0, **values)
    error = {key: values.get(key) or getattr(job, key) for key in ("error_code", "error_class")}
    emit(tx, job, EventType.FAILED, attempt=job.attempts, **error)
    return Status.FAILED
