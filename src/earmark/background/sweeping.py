"""Deleting what storage holds and nothing refers to. Any number of processes may do it at once."""

import logging
import random
import threading
from collections.abc import Callable
from datetime import UTC, datetime

from earmark.db.calls.objects import GRACE, Objects
from earmark.domain.errors import Unavailable
from earmark.storage import Storage

log = logging.getLogger(__name__)

_INTERVAL_SECONDS = 60
_KEYS_A_TRANSACTION = 50


def sweep(objects: Objects, storage: Storage, stopping: Callable[[], bool] = lambda: False) -> None:
    # Condemned in a transaction that has committed: from then on no submission can adopt the key.
    while not stopping() and (due := objects.condemn(_KEYS_A_TRANSACTION)):
        random.shuffle(due)  # A key that cannot be deleted must not always stop the same others.
        for key, state in due:
            if stopping():
                return
            storage.delete(key)
            objects.deleted(key, state)


def keep_sweeping(objects: Objects, storage: Storage, stopping: threading.Event) -> None:
    """Give it a thread of its own: silent storage must not hold up the expiry of leases."""
    while True:
        try:
            sweep(objects, storage, stopping.is_set)
            storage.sweep(datetime.now(UTC) - GRACE)
        except Unavailable as error:
            log.warning("sweep put off", extra={"code": error.code, "error": error.message})
        except Exception:
            log.exception("sweep failed")
        if stopping.wait(_INTERVAL_SECONDS * random.uniform(0.5, 1.5)):
            return
