"""Following a job on behalf of a request that waits for its transcript."""

from collections.abc import AsyncIterator

from fastapi import Request
from starlette.requests import ClientDisconnect

from earmark.api.openai.views import OpenAIError, OpenAIErrorDetail
from earmark.api.service import Service
from earmark.domain.errors import Unavailable, Unusable
from earmark.domain.jobs import Job

_TURN_SECONDS = 1


async def following(request: Request, service: Service, job: Job) -> AsyncIterator[Job]:
    """The job at each change and each second, until it ends. Leaving early does not stop it."""
    yield job
    while not job.status.is_final:
        if service.draining.is_set():
            raise Unavailable("The server is stopping.", code="server_stopping")
        if await request.is_disconnected():
            raise ClientDisconnect
        job = await service.watcher.changed(job, _TURN_SECONDS)
        yield job


def why_no_transcript(job: Job) -> tuple[int, OpenAIError]:
    """The status and the body for a job that failed or was cancelled."""
    if job.error is None:
        status, code, message = 409, "job_cancelled", f"The job {job.id} was cancelled."
    # What a provider refuses is the operator's to mend: the client's request was good.
    elif job.error.error_class == Unusable.__name__ and not job.error.code.startswith("provider_"):
        status, code, message = 400, job.error.code, job.error.message
    else:
        advice = f"To try again, POST /v1/jobs/{job.id}/replay."
        status, code, message = 500, job.error.code, f"{job.error.message} {advice}"
    kind = "server_error" if status == 500 else "invalid_request_error"
    return status, OpenAIError(error=OpenAIErrorDetail(message=message, type=kind, code=code))
