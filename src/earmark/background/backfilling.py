"""The routines that evaluate the archive. A backfill gives way to transcription on this machine."""

import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from earmark.background.loop import Routine, Stopping
from earmark.insights.evaluating import Evaluator

# For each second of work, a backfill rests this many seconds.
_REST_BESIDE_JOBS = 3.0
_REST_OTHERWISE = 0.1
_NAP_SECONDS = 0.1
_POLL_SECONDS = 1.0


def backfill_routines(
    evaluator: Evaluator, lease_time: timedelta, is_transcribing: Callable[[], bool]
) -> list[Routine]:
    def step(stopping: Stopping, *, by_meaning: bool) -> bool:
        started = time.monotonic()
        if not evaluator.backfill_next(lease_time, by_meaning=by_meaning):
            return False
        share = _REST_BESIDE_JOBS if is_transcribing() else _REST_OTHERWISE
        until = (now := time.monotonic()) + share * (now - started)
        while not stopping() and (left := until - time.monotonic()) > 0:
            time.sleep(min(left, _NAP_SECONDS))
        return True

    return [
        Routine("outdated insights", lambda _: evaluator.store.backfills.start_outdated(), 60.0),
        Routine("backfill", partial(step, by_meaning=False), _POLL_SECONDS),
        Routine("backfill by meaning", partial(step, by_meaning=True), _POLL_SECONDS),
    ]
