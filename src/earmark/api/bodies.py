"""Holding every request body to a size and to a pace."""

import time

import anyio
from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.types import Message

DEFAULT_LIMIT_BYTES = 1 << 20
_MIN_BYTES_A_SECOND = 1000


class Body:
    """Stands between a route and the connection. A route that takes more raises `limit` first.

    Raises HTTPException, the only kind that FastAPI lets through while it reads a body.
    """

    def __init__(self, request: Request, stall_seconds: float) -> None:
        self.limit = DEFAULT_LIMIT_BYTES
        self._receive, self._stall_seconds = request.receive, stall_seconds
        self._declared = int(request.headers.get("content-length") or 0)
        self._size = 0
        self._patience = stall_seconds
        self._complete = False

    async def receive(self) -> Message:
        if self._complete:  # Now it only listens for the client to leave, which may take long.
            return await self._receive()
        self._check(self._declared)
        started = time.monotonic()
        try:
            with anyio.fail_after(self._patience):
                message = await self._receive()
        except TimeoutError:
            detail = f"Too little arrived for {self._stall_seconds:g} s, so the body was dropped."
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        size = len(message.get("body", b""))
        # Bytes buy time, so one byte now and then does not hold a file and a key for ever.
        gained = size / _MIN_BYTES_A_SECOND - (time.monotonic() - started)
        self._patience = min(self._stall_seconds, self._patience + gained)
        self._size += size
        self._complete = not message.get("more_body", False)
        self._check(self._size)
        return message

    def _check(self, size: int) -> None:
        if size > self.limit:
            raise HTTPException(
                413, f"The request is larger than the limit of {self.limit:,} bytes."
            )


def limited(request: Request, stall_seconds: float) -> Request:
    """Return the request with its body read through a `Body`."""
    request.state.body = body = Body(request, stall_seconds)
    return Request(request.scope, body.receive)


def allow(request: Request, limit: int) -> None:
    request.state.body.limit = limit
