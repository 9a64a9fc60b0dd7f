"""Limiting the size of every request body, and dropping uploads that stall."""

import time

import anyio
from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.types import Message

DEFAULT_LIMIT_BYTES = 1 << 20
_MIN_BYTES_A_SECOND = 1000


class Body:
    """Reads a request's body within limits. A route that takes more calls `allow` first.

    Raises HTTPException, the only kind that FastAPI lets through while it reads a body.
    """

    def __init__(self, request: Request, stall_seconds: float) -> None:
        self.limit = DEFAULT_LIMIT_BYTES
        self._receive, self._stall_seconds = request.receive, stall_seconds
        self._declared = int(request.headers.get("content-length") or 0)
        self._size = 0
        self._seconds_left = stall_seconds
        self._complete = False

    async def receive(self) -> Message:
        if self._complete:  # Only a disconnect can follow, and that has no deadline.
            return await self._receive()
        self._check(self._declared)
        started = time.monotonic()
        try:
            with anyio.fail_after(self._seconds_left):
                message = await self._receive()
        except TimeoutError:
            detail = f"Too little arrived for {self._stall_seconds:g} s, so the body was dropped."
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        size = len(message.get("body", b""))
        # The deadline grows with the bytes received, so that a trickle still times out.
        gained = size / _MIN_BYTES_A_SECOND - (time.monotonic() - started)
        self._seconds_left = min(self._stall_seconds, self._seconds_left + gained)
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
