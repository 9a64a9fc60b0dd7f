"""The `Idempotency-Key` header."""

import asyncio
import hashlib
import json
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Annotated, Any

import anyio
from fastapi import Header
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from earmark.api.service import Service
from earmark.api.uploads import File
from earmark.domain.errors import Unavailable
from earmark.domain.limits import current_digest
from earmark.jobs.idempotency import HOLD_TIME, NO_KEY, Hold, Progress, StoredResponse

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="For 24 hours, the same request with this key gets the first one's answer.",
    ),
]

# A retry may reach a newer release, so a renamed model keeps its first name in fingerprints.
_STORED_NAMES = {"JobFields": "SubmissionFields"}

Work = Callable[[Progress], tuple[int, BaseModel]]
Respond = Callable[[BaseModel, Sequence[File], Work], Awaitable[StoredResponse]]


@asynccontextmanager
async def idempotent(service: Service, tenant: str, key: str | None) -> AsyncIterator[Respond]:
    """Hold the key from before the body is read until the response is stored.

    Yield a function of the request's fields, its files, and the work that gives a status and body.
    """
    if key is None:
        yield lambda sent, files, work: service.offload(
            tenant, lambda: StoredResponse("", *_as_json(work, NO_KEY))
        )
        return
    if digest := current_digest():  # Each access limit has its own keys. No header has a newline.
        key = f"{key}\n{digest}"
    keys, hold = service.idempotency, Hold(tenant, key, secrets.token_hex(8))
    earlier = await service.offload(tenant, keys.begin, hold)

    def respond(sent: BaseModel, files: Sequence[File], work: Work) -> StoredResponse:
        return keys.respond(hold, earlier, _fingerprint(sent, files), partial(_as_json, work))

    renewing = asyncio.create_task(_keep_holding(service, hold))
    try:
        yield lambda sent, files, work: service.offload(tenant, respond, sent, files, work)
    except BaseException:
        with anyio.CancelScope(shield=True), suppress(Unavailable):  # Else it soon expires.
            await run_in_threadpool(keys.release, hold)
        raise
    finally:
        renewing.cancel()


def created(stored: StoredResponse, collection: str) -> JSONResponse:
    location = f"{collection}/{stored.body['id']}"
    return JSONResponse(stored.body, stored.status, {"Location": location})


def _as_json(work: Work, progress: Progress) -> tuple[int, Any]:
    status, body = work(progress)
    return status, body.model_dump(mode="json")


async def _keep_holding(service: Service, hold: Hold) -> None:
    while True:
        await asyncio.sleep(HOLD_TIME.total_seconds() / 3)
        with suppress(Unavailable):
            await run_in_threadpool(service.idempotency.renew, hold)


def _fingerprint(sent: BaseModel, files: Sequence[File]) -> str:
    """Hash the parsed request, since a client picks a new multipart boundary each time."""
    contents = [(file.name, file.refusal is None and file.upload.sha256) for file in files]
    kind = type(sent).__name__
    meaning = [
        _STORED_NAMES.get(kind, kind),
        sent.model_dump(mode="json", exclude_none=True),
        contents,
    ]
    return hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()
