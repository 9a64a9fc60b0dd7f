"""Doing a request's work only once for each idempotency key."""

from collections.abc import Callable
from typing import Any

from earmark.db import Store
from earmark.db.calls.idempotency import HOLD_TIME, Hold, StoredResponse
from earmark.domain.errors import InvalidRequest

__all__ = ["HOLD_TIME", "Hold", "IdempotencyKeys", "StoredResponse"]


class IdempotencyKeys:
    def __init__(self, store: Store) -> None:
        self._keys = keys = store.idempotency
        self.begin, self.renew, self.release = keys.begin, keys.renew, keys.release

    def respond(
        self, hold: Hold, earlier: StoredResponse | None, fingerprint: str, work: Callable[[], Any]
    ) -> StoredResponse:
        """Store the status and body that `work` gives, unless `begin` found an earlier response."""
        if earlier is None:
            self._keys.finish(hold, earlier := StoredResponse(fingerprint, *work()))
        elif earlier.fingerprint != fingerprint:
            message = "This Idempotency-Key was used for a different request."
            raise InvalidRequest(message, code="idempotency_key_reused")
        return earlier
