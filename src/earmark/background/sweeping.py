"""Deleting what storage holds and nothing refers to. Any number of processes may do it at once."""

import random
from collections.abc import Callable
from datetime import UTC, datetime

from earmark.db.calls.objects import GRACE, Objects
from earmark.storage import Storage

_KEYS_A_TRANSACTION = 50


def sweep(objects: Objects, storage: Storage, stopping: Callable[[], bool] = lambda: False) -> None:
    # Each key is claimed in a committed transaction first, so that no submission can adopt it.
    while not stopping() and (due := objects.claim_garbage(_KEYS_A_TRANSACTION)):
        random.shuffle(due)  # A key that cannot be deleted must not always stop the same others.
        for key, state in due:
            if stopping():
                return
            storage.delete(key)
            objects.deleted(key, state)


def sweep_storage(objects: Objects, storage: Storage, stopping: Callable[[], bool]) -> None:
    """Delete the discarded objects, and the partial uploads that killed processes left."""
    try:
        storage.sweep(datetime.now(UTC) - GRACE)  # First, as it makes room without the database.
    finally:
        sweep(objects, storage, stopping)
