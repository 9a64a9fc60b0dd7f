"""A job's text as server-sent events, from its checkpoints and then from its transcript."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence

from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from earmark.api.openai.speakers import by_channel, lettered
from earmark.api.openai.views import (
    DiarizedSegment,
    OpenAIError,
    TextDelta,
    TextDone,
    diarized_warnings,
    error_of,
)
from earmark.api.service import Service
from earmark.calls.reading import Transcripts
from earmark.domain.engine import REDACTIONS, SETTLED_SECONDS
from earmark.domain.errors import NotFound, Unavailable
from earmark.domain.jobs import Job, Status
from earmark.domain.spacing import join_text
from earmark.domain.transcript import Segment

# Proxies, and OpenAI's client, give up on a connection that stays silent.
_KEEP_ALIVE_SECONDS = 10
_INTERRUPTED = "The stream was interrupted, but the job goes on. Send the request again."


class SegmentStream:
    """Emits each segment once, after it is stored and is sure to be charged, whatever crashes.

    A job that goes `by_voice` cuts and labels its segments at the end, so the stream waits for
    that, unless the recording turns out to have a channel for each party. It also waits for
    the end of a job that redacts, which may then find more in its earlier text.
    """

    def __init__(
        self,
        source: Transcripts,
        *,
        diarized: bool,
        speakers: Sequence[str],
        by_voice: bool = False,
    ) -> None:
        self._waits = by_voice
        self._source, self._diarized, self._speakers = source, diarized, speakers
        self._checkpoints = self._count = 0
        self._held: list[Segment] = []
        self._sent: Counter[tuple[object, ...]] = Counter()
        self._last_text = ""

    def new_events(self, job: Job) -> str:
        return "".join(map(_event, self._events(job)))

    def _events(self, job: Job) -> Iterator[BaseModel]:
        if job.status is Status.SUCCEEDED:
            # Checkpoints hold the model's text, so a corrected segment would be sent twice.
            transcript = self._source.as_stored(job.tenant, job.id, 0 if self._count else None)
            yield from self._emit(list(self._unsent(lettered(transcript, self._speakers))))
            warnings = diarized_warnings(transcript) if self._diarized else None
            yield TextDone(text=transcript.text, warnings=warnings)
        elif job.status.is_final:
            yield error_of(job)[1]
        elif job.attempts:
            yield from self._emit(by_channel(one, self._speakers) for one in self._settled(job))

    def _settled(self, job: Job) -> list[Segment]:
        """Return the new segments that every channel has passed, in the transcript's order."""
        parts = self._source.checkpoints_since(job.tenant, job.id, self._checkpoints)
        if not parts or REDACTIONS in (parts[-1].state or {}):
            return []
        self._checkpoints += len(parts)
        found = [*self._held, *(segment for part in parts for segment in part.segments)]
        found.sort(key=lambda segment: (segment.start, segment.channel or 0))
        self._waits = self._waits and len({segment.channel for segment in found}) < 2
        if self._waits:
            self._held = found
            return []
        settled = (parts[-1].state or {}).get(SETTLED_SECONDS, parts[-1].seconds)
        self._held = [segment for segment in found if segment.start >= settled]
        ready = found[: len(found) - len(self._held)]
        if ready and not self._source.record_streamed(
            job.tenant, job.id, max(segment.end for segment in ready)
        ):
            self._held = found  # The job has just ended. A cancelled one may be queued again.
            return []
        return ready

    def _unsent(self, segments: Iterable[Segment]) -> Iterator[Segment]:
        for segment in segments:
            if self._sent[_identity(segment)]:
                self._sent[_identity(segment)] -= 1
            else:
                yield segment

    def _emit(self, segments: Iterable[Segment]) -> Iterator[BaseModel]:
        for segment in segments:
            labelled = DiarizedSegment.of(self._count, segment)
            delta = join_text([self._last_text, segment.text]).removeprefix(self._last_text)
            self._count += 1
            self._sent[_identity(segment)] += 1
            self._last_text = segment.text or self._last_text
            yield TextDelta(delta=delta, segment_id=labelled.id if self._diarized else None)
            if self._diarized:
                yield labelled


async def stream(
    service: Service, states: AsyncIterator[Job], segments: SegmentStream
) -> AsyncIterator[str]:
    sent_at = time.monotonic()
    try:
        async for job in states:
            new_events = await service.offload(job.tenant, segments.new_events, job)
            if new_events or time.monotonic() - sent_at >= _KEEP_ALIVE_SECONDS:
                yield new_events or ": waiting\n\n"
                sent_at = time.monotonic()
    except (Unavailable, ClientDisconnect):
        yield _event(OpenAIError.of(503, Unavailable.code, _INTERRUPTED))
    except NotFound as gone:  # The call has left the caller's access limit, or was just erased.
        yield _event(OpenAIError.of(404, gone.code, gone.message))
    yield "data: [DONE]\n\n"


def _identity(segment: Segment) -> tuple[object, ...]:
    return segment.start, segment.channel, segment.text


def _event(body: BaseModel) -> str:
    return f"data: {body.model_dump_json(exclude_none=not isinstance(body, OpenAIError))}\n\n"
