"""Transcripts, models and errors in OpenAI's shapes."""

import math
import zlib
from collections.abc import Sequence
from statistics import fmean
from typing import Literal, Self

from pydantic import BaseModel, Field

from earmark.api.openai.speakers import lettered
from earmark.domain.errors import Unusable
from earmark.domain.jobs import Job
from earmark.domain.transcript import Segment, Transcript
from earmark.speech.languages import language_name

_LEAST_PROBABILITY = 1e-4

_NO_SPEAKERS = (
    "This transcript has no speakers, so every segment is A. If its job did not look for them, "
    "send `diarize=true`, which transcribes and bills the recording again."
)


class OpenAIErrorDetail(BaseModel):
    message: str
    type: str
    param: str | None = None
    code: str


class OpenAIError(BaseModel):
    error: OpenAIErrorDetail

    @classmethod
    def of(cls, status: int, code: str, message: str) -> Self:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        if status == 429:
            kind = "insufficient_quota" if code.endswith("quota_exceeded") else "rate_limit_error"
        return cls(error=OpenAIErrorDetail(message=message, type=kind, code=code))


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = Field(description="When the tenant was created, in Unix time.")
    owned_by: str = "earmark"


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


class DurationUsage(BaseModel):
    """The job's billable length. It is charged once, however often the file is sent."""

    type: Literal["duration"] = "duration"
    seconds: float


class Transcription(BaseModel):
    text: str
    usage: DurationUsage | None = Field(None, description="Absent if a provider reported none.")


class TimedWord(BaseModel):
    word: str
    start: float
    end: float


class VerboseSegment(BaseModel):
    """Clients require the last four fields. earmark does not keep them, so they are neutral."""

    id: int
    start: float
    end: float
    text: str
    avg_logprob: float = Field(description="Over the words if they were timed, and otherwise 0.")
    compression_ratio: float
    seek: int = 0
    tokens: list[int] = []
    temperature: float = 0.0
    no_speech_prob: float = 0.0

    @classmethod
    def of(cls, number: int, segment: Segment) -> Self:
        logs = [math.log(max(w.probability, _LEAST_PROBABILITY)) for w in segment.words or ()]
        encoded = segment.text.encode()
        return cls(
            id=number,
            start=segment.start,
            end=segment.end,
            text=segment.text,
            avg_logprob=round(fmean(logs or [0]), 4),
            compression_ratio=round(len(encoded) / len(zlib.compress(encoded)), 4),
        )


class VerboseTranscription(Transcription):
    task: Literal["transcribe"] = "transcribe"
    language: str = Field(description="Its English name, in lower case.")
    duration: float
    segments: list[VerboseSegment]
    words: list[TimedWord] | None = None

    @classmethod
    def of(cls, transcript: Transcript, usage: DurationUsage | None, *, words: bool) -> Self:
        timed = (
            TimedWord(word=word.text, start=word.start, end=word.end)
            for segment in transcript.segments
            for word in segment.words or ()
        )
        return cls(
            text=transcript.text,
            usage=usage,
            language=language_name(transcript.language) if transcript.language else "unknown",
            duration=transcript.duration,
            segments=[VerboseSegment.of(*numbered) for numbered in enumerate(transcript.segments)],
            words=list(timed) if words else None,
        )


class DiarizedSegment(BaseModel):
    type: Literal["transcript.text.segment"] = "transcript.text.segment"
    id: str
    start: float
    end: float
    text: str
    speaker: str

    @classmethod
    def of(cls, number: int, segment: Segment) -> Self:
        return cls(
            id=f"seg_{number}",
            start=segment.start,
            end=segment.end,
            text=segment.text,
            speaker=segment.speaker,
        )


class DiarizedTranscription(Transcription):
    task: Literal["transcribe"] = "transcribe"
    duration: float
    segments: list[DiarizedSegment]
    warnings: list[str] | None = Field(None, description="Faults, such as a lack of speakers.")

    @classmethod
    def of(cls, transcript: Transcript, usage: DurationUsage | None, names: Sequence[str]) -> Self:
        return cls(
            warnings=diarized_warnings(transcript),
            text=transcript.text,
            usage=usage,
            duration=transcript.duration,
            segments=[DiarizedSegment.of(*each) for each in enumerate(lettered(transcript, names))],
        )


class TextDelta(BaseModel):
    type: Literal["transcript.text.delta"] = "transcript.text.delta"
    delta: str
    segment_id: str | None = None


class TextDone(BaseModel):
    type: Literal["transcript.text.done"] = "transcript.text.done"
    text: str
    warnings: list[str] | None = None


def diarized_warnings(transcript: Transcript) -> list[str] | None:
    warnings = [warning.message for warning in transcript.warnings]
    if transcript.segments and not transcript.speakers:
        warnings.append(_NO_SPEAKERS)
    return warnings or None


def error_of(job: Job) -> tuple[int, OpenAIError]:
    """Return the status and the body for a job that failed or was cancelled."""
    if job.error is None:
        status, code, message = 409, "job_cancelled", f"The job {job.id} was cancelled."
    # A provider's refusal is a server error, since the client's request was valid.
    elif job.error.error_class == Unusable.__name__ and not job.error.code.startswith("provider_"):
        status, code, message = 400, job.error.code, job.error.message
    else:
        advice = f"To try again, POST /v1/jobs/{job.id}/replay."
        if job.streamed_seconds:
            advice = f"To try again, DELETE /v1/jobs/{job.id} and send the file again."
        status, code, message = 500, job.error.code, f"{job.error.message} {advice}"
    return status, OpenAIError.of(status, code, message)
