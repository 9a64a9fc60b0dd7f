"""The `Idempotency-Key` header."""

import asyncio
import hashlib
import json
import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Annotated, Any

import anyio
from fastapi import Header
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from earmark.api.service import Service
from earmark.api.uploads import File
from earmark.db.calls.idempotency import HOLD_TIME, Answer, Hold
from earmark.domain.errors import InvalidRequest, Unavailable

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="For 24 hours, the same request with this key gets the first one's answer.",
    ),
]


class Once:
    def __init__(self, service: Service, tenant: str, hold: Hold | None, earlier: Answer | None):
        self._service, self._tenant, self._hold, self._earlier = service, tenant, hold, earlier

    async def answer(
        self, sent: BaseModel, files: Sequence[File], work: Callable[[], tuple[int, BaseModel]]
    ) -> Answer:
        """Do the work, which gives a status and a body, unless it was done under this key."""
        return await self._service.slowly(self._tenant, self._answer, sent, files, work)

    def _answer(
        self, sent: BaseModel, files: Sequence[File], work: Callable[[], tuple[int, BaseModel]]
    ) -> Answer:
        fingerprint = _fingerprint(sent, files) if self._hold else ""
        if self._earlier:
            if self._earlier.fingerprint != fingerprint:
                message = "This Idempotency-Key was used for a different request."
                raise InvalidRequest(message, code="idempotency_key_reused")
            return self._earlier
        status, body = work()
        answer = Answer(fingerprint, status, body.model_dump(mode="json"))
        if self._hold:
            self._service.store.idempotency.finish(self._hold, answer)
        return answer


@asynccontextmanager
async def once(service: Service, tenant: str, key: str | None) -> AsyncIterator[Once]:
    """Hold the key from before the body is read until the answer is stored."""
    if key is None:
        yield Once(service, tenant, None, None)
        return
    keys, hold = service.store.idempotency, Hold(tenant, key, secrets.token_hex(8))
    earlier = await service.slowly(tenant, keys.begin, hold)
    renewing = asyncio.create_task(_keep_holding(service, hold))
    try:
        yield Once(service, tenant, hold, earlier)
    except BaseException:
        with anyio.CancelScope(shield=True), suppress(Unavailable):  # Else it soon expires.
            await run_in_threadpool(keys.release, hold)
        raise
    finally:
        renewing.cancel()


def created(answer: Answer, collection: str) -> JSONResponse:
    body: dict[str, Any] = answer.body
    return JSONResponse(body, answer.status, {"Location": f"{collection}/{body['id']}"})


async def _keep_holding(service: Service, hold: Hold) -> None:
    while True:
        await asyncio.sleep(HOLD_TIME.total_seconds() / 3)
        with suppress(Unavailable):
            await run_in_threadpool(service.store.idempotency.renew, hold)


def _fingerprint(sent: BaseModel, files: Sequence[File]) -> str:
    """Of what the request means, since a client picks a new multipart boundary each time."""
    contents = [(file.name, file.refusal is None and file.upload.sha256) for file in files]
    meaning = [type(sent).__name__, sent.model_dump(mode="json", exclude_none=True), contents]
    return hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()
