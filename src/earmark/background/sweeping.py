"""Deleting what storage holds and nothing refers to. Any number of processes may do it at once."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime

from earmark.db.calls.objects import GRACE, Objects
from earmark.domain.errors import Unavailable
from earmark.storage import Storage

log = logging.getLogger(__name__)

_KEYS_A_TRANSACTION = 50


def sweep(objects: Objects, storage: Storage, stopping: Callable[[], bool] = lambda: False) -> None:
    # Each key is claimed in a committed transaction first, so that no submission can adopt it.
    while not stopping() and (due := objects.claim_garbage(_KEYS_A_TRANSACTION)):
        for key, state in due:
            if stopping():
                return
            try:
                storage.delete(key)
            except Unavailable as error:
                storage.check()  # An outage ends the sweep. One key's fault does not.
                log.warning("object not deleted", extra={"key": key, "error": error.message})
            else:
                objects.deleted(key, state)


def sweep_storage(objects: Objects, storage: Storage, stopping: Callable[[], bool]) -> None:
    """Delete the discarded objects, and the partial uploads that killed processes left."""
    try:
        storage.sweep(datetime.now(UTC) - GRACE)  # First, as it makes room without the database.
    finally:
        sweep(objects, storage, stopping)
