"""Hearing a job's recording. A worker prepares the copy; these routes only hand it on."""

import hashlib
import json
import re
from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import Header, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.exceptions import HTTPException

from earmark.api.access import TenantName, tenant_router
from earmark.api.document import BINARY
from earmark.api.problems import documented
from earmark.api.service import Service, Services
from earmark.api.views import ErrorView, View
from earmark.calls.playback import Playable, Unplayable
from earmark.domain.errors import Conflict
from earmark.storage.protocol import CHUNK_BYTES

router = tenant_router("playback")

_MEDIA_TYPE = "audio/mpeg"
_AUDIO = {"content": {_MEDIA_TYPE: {"schema": BINARY}}}
_ONE_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})", re.IGNORECASE)


class WaveformView(View):
    status: Literal["ready", "preparing", "failed", "expired", "withheld"]
    reason: ErrorView | None = Field(None, description="Why it is not ready.")
    duration: float | None = None
    seconds_per_peak: float | None = None
    channels: list[list[float]] = Field([], description="Up to 2,000 peaks each, from 0 to 1.")


@router.get("/jobs/{id}/waveform", responses=documented(404))
async def get_waveform(id: str, service: Services, tenant: TenantName) -> WaveformView:
    """Whether the audio can be played, and its peaks. The first request has both prepared."""

    def look() -> WaveformView:
        found = service.player.find(tenant, id)
        if isinstance(found, Unplayable):
            return WaveformView(status=found.status, reason=ErrorView.model_validate(found))
        return WaveformView(status="ready", **json.loads(service.player.waveform(found)))

    return await service.offload(tenant, look)


@router.get(
    "/jobs/{id}/audio",
    response_class=Response,
    responses={200: _AUDIO, 206: _AUDIO} | documented(404, 409, 416),
)
async def get_audio(
    id: str,
    service: Services,
    tenant: TenantName,
    wanted: Annotated[str, Header(alias="Range", description="One range of bytes.")] = "",
    if_range: Annotated[str | None, Header()] = None,
) -> Response:
    """The recording as MP3 on the transcript's timeline. 409 until its waveform is `ready`."""
    found = await service.offload(tenant, service.player.find, tenant, id)
    if isinstance(found, Unplayable):
        raise Conflict(found.message, code=found.code)
    tag = f'"{hashlib.sha256(found.audio_key.encode()).hexdigest()[:32]}"'
    # Not stored, or erased audio would live on in browsers' caches.
    headers = {"Accept-Ranges": "bytes", "ETag": tag, "Cache-Control": "private, no-store"}
    part = _part(wanted, found.audio_bytes) if if_range in (None, tag) else None
    if part:
        headers["Content-Range"] = f"bytes {part.start}-{part.stop - 1}/{found.audio_bytes}"
    sent = part or range(found.audio_bytes)
    headers["Content-Length"] = str(len(sent))
    pieces = _pieces(service, tenant, found, sent)
    return StreamingResponse(pieces, 206 if part else 200, headers, _MEDIA_TYPE)


def _part(header: str, size: int) -> range | None:
    """None for all of it, which is how HTTP lets a server answer a range that it does not take."""
    first, last = asked.groups() if (asked := _ONE_RANGE.fullmatch(header)) else ("", "")
    if not (first or last) or (first and last and int(last) < int(first)):
        return None
    if first:
        part = range(int(first), min(size, int(last) + 1) if last else size)
    else:
        part = range(max(0, size - int(last)), size)
    if not part:
        raise HTTPException(
            416, f"The audio has {size} bytes.", {"Content-Range": f"bytes */{size}"}
        )
    return part


async def _pieces(
    service: Service, tenant: str, found: Playable, part: range
) -> AsyncIterator[bytes]:
    """Each is read apart, so that a paused player holds no thread, file or connection to S3."""
    for start in part[::CHUNK_BYTES]:
        stop = min(start + CHUNK_BYTES, part.stop)
        yield await service.offload(tenant, service.player.audio, found, start, stop)
