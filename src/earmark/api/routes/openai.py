"""OpenAI's transcription API. The job is durable, so a request that is sent again joins it."""

from dataclasses import replace
from typing import Any

from fastapi import Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from earmark.accounts.profiles import Choices
from earmark.api.access import TenantName, for_editors, tenant_router
from earmark.api.access_log import record_submission
from earmark.api.document import also_as_text, form_schema, request_body
from earmark.api.openai.models import model_ids, profile_for
from earmark.api.openai.requests import TranscriptionFields
from earmark.api.openai.streaming import SegmentStream, stream
from earmark.api.openai.views import (
    DiarizedTranscription,
    DurationUsage,
    Model,
    ModelList,
    OpenAIError,
    Transcription,
    VerboseTranscription,
    error_of,
)
from earmark.api.requests import parts_of
from earmark.api.service import Service, Services
from earmark.api.uploads import File, receiving_form
from earmark.calls.reading import Transcripts
from earmark.domain.jobs import Accepted, Job, Status
from earmark.domain.within_limit import within_limit
from earmark.exports import MEDIA_TYPES, render
from earmark.jobs.legs import MAX_LEGS
from earmark.jobs.speakers_wanted import FormatSubmitter, diarizing

_EVENTS = "text/event-stream"


def _documented(*statuses: int | str) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": OpenAIError} for status in statuses}


# With "4XX" there, FastAPI does not add a 422 of its own, which these routes never send.
router = tenant_router("openai", responses=_documented(401, 403, 429, "4XX", 503))


@router.post(
    "/audio/transcriptions",
    response_model=Transcription | VerboseTranscription | DiarizedTranscription,
    responses=also_as_text(_EVENTS) | _documented(400, 404, 408, 409, 413, 500, 507),
    openapi_extra=request_body(form=form_schema(TranscriptionFields)),
)
@for_editors
async def create_transcription(request: Request, service: Services, tenant: TenantName) -> Response:
    """Upload a file and wait for its transcript. `X-Request-Id` in the answer is the job's id."""
    async with receiving_form(request, service, tenant, MAX_LEGS) as form:
        sent = TranscriptionFields.read(form.fields)
        accepted, by_voice = await service.offload(
            tenant, _submit, service, tenant, sent, form.files
        )
    job, speakers = accepted.job, accepted.submission.details.speakers
    request.state.job = job.id
    await record_submission(request, accepted)
    headers = {"X-Request-Id": job.id}
    states = service.watcher.until_final(request, job)
    if sent.stream and job.status is not Status.FAILED:
        diarized = sent.response_format == "diarized_json"
        segments = SegmentStream(
            service.transcripts, diarized=diarized, speakers=speakers, by_voice=by_voice
        )
        events = stream(service, states, segments)
        unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        return StreamingResponse(events, headers=headers | unbuffered, media_type=_EVENTS)
    async for state in states:
        job = state
    if job.status is Status.SUCCEEDED:
        body, kind = await service.offload(tenant, _body, service.transcripts, job, sent, speakers)
        return Response(body, headers=headers, media_type=kind)
    status, error = error_of(job)
    request.state.error_code = error.error.code
    # A retry would fail in the same way, or requeue a job that was just cancelled.
    return JSONResponse(error.model_dump(), status, headers | {"X-Should-Retry": "false"})


@router.get("/models")
def list_models(service: Services, tenant: TenantName) -> ModelList:
    """List the values for `model`: your profiles, the allowed models, and OpenAI's names."""
    created = _created(service, tenant)
    ids = model_ids(service.profiles, tenant)
    return ModelList(data=[Model(id=id, created=created) for id in ids])


@router.get("/models/{id:path}", responses=_documented(404))
def get_model(id: str, service: Services, tenant: TenantName) -> Model:
    profile_for(service.profiles, tenant, id, lambda _: Choices())
    return Model(id=id, created=_created(service, tenant))


def _created(service: Service, tenant: str) -> int:
    return int(service.tenants.get(tenant).created_at.timestamp())


def _submit(
    service: Service, tenant: str, sent: TranscriptionFields, files: list[File]
) -> tuple[Accepted, bool]:
    """Submit the request, and tell whether the job that it gets is one that diarizes."""
    profile = profile_for(service.profiles, tenant, sent.model, sent.choices)
    # Most of OpenAI's clients cannot send metadata, so a limited caller need not choose a value.
    parts = parts_of(files, within_limit(sent.details("", None), take_first=True))
    unpacker = service.unpacker
    if not profile.options.diarize:
        submitter = FormatSubmitter(**vars(unpacker.submitter), wants_speakers=sent.wants_speakers)
        unpacker = replace(unpacker, submitter=submitter)
    _, accepted = unpacker.submit_call(tenant, profile, parts, sent.reading())
    return accepted, accepted.job.profile == diarizing(profile.options).digest


def _body(
    source: Transcripts, job: Job, sent: TranscriptionFields, speakers: tuple[str, ...]
) -> tuple[str, str]:
    """Return the response's body and its media type."""
    transcript = source.as_stored(job.tenant, job.id)
    seconds = source.billable_seconds(job.tenant, job.id)
    usage = None if seconds is None else DurationUsage(seconds=seconds)
    match format := sent.response_format:
        case "text":
            return transcript.text + "\n", MEDIA_TYPES["txt"]
        case "srt" | "vtt":
            return render(transcript.with_speakers(speakers), format), MEDIA_TYPES[format]
        case "json":
            body = Transcription(text=transcript.text, usage=usage)
        case "verbose_json":
            body = VerboseTranscription.of(transcript, usage, words=sent.wants_words)
        case "diarized_json":
            body = DiarizedTranscription.of(transcript, usage, speakers)
    return body.model_dump_json(exclude_none=True), MEDIA_TYPES["json"]
