"""Doing a request's work only once for each idempotency key."""

from collections.abc import Callable
from typing import Any

from earmark.db import Store
from earmark.db.calls.idempotency import (
    HOLD_TIME,
    NO_KEY,
    Hold,
    Progress,
    StoredResponse,
    key_reused,
)

__all__ = ["HOLD_TIME", "NO_KEY", "Hold", "IdempotencyKeys", "Progress", "StoredResponse"]


class IdempotencyKeys:
    def __init__(self, store: Store) -> None:
        self._keys = keys = store.idempotency
        self.begin, self.renew, self.release = keys.begin, keys.renew, keys.release

    def respond(
        self,
        hold: Hold,
        earlier: StoredResponse | None,
        fingerprint: str,
        work: Callable[[Progress], Any],
    ) -> StoredResponse:
        """Store the status and body that `work` gives, unless `begin` found an earlier response."""
        if earlier is None:
            progress = self._keys.progress(hold, fingerprint)
            self._keys.finish(hold, earlier := StoredResponse(fingerprint, *work(progress)))
        elif earlier.fingerprint != fingerprint:
            raise key_reused()
        return earlier
