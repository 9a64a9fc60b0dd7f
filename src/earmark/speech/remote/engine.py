"""The engine that sends a recording to a provider, a piece at a time."""

import math
from collections.abc import Iterator
from dataclasses import replace

from earmark.domain.engine import (
    HAS_SPEAKERS,
    Calling,
    EngineRequest,
    Finished,
    Loaded,
    Progress,
    Step,
)
from earmark.domain.options import Options
from earmark.domain.providers import CallOutcome, Endpoint, ProviderResult
from earmark.domain.transcript import Segment
from earmark.speech.audio_buffer import AudioBuffer
from earmark.speech.position import open_recording
from earmark.speech.remote.calls import FailedCall, call, connect
from earmark.speech.remote.forms import max_bytes
from earmark.speech.remote.pieces import next_piece
from earmark.speech.remote.replies import Reply
from earmark.speech.vad import FRAME_SECONDS


class RemoteEngine:
    """Never retries a call. The job's own retry does that, from the last checkpoint."""

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self._name, self._endpoint = name, endpoint

    def transcribe(self, request: EngineRequest) -> Iterator[Step]:
        yield Loaded({"provider": self._name})
        limit = max_bytes(self._endpoint, request.options)
        reported: float | None = request.resume["reported"] if request.resume else 0.0
        has_speakers = bool(request.resume and request.resume.get(HAS_SPEAKERS))
        with open_recording(request) as (position, decoder), connect(self._endpoint) as client:
            buffer = AudioBuffer(decoder, position.tracks, decoder.first_sample)
            while buffer.advance_to(min(position.offsets)):
                track = position.behind
                piece = next_piece(buffer, track, position.offsets[track], limit)
                segments: tuple[Segment, ...] = ()
                result = None
                if piece.wav:
                    yield Calling(self._name, piece.seconds)
                    key = f"{request.key}-{track}-{piece.start}-{piece.end}"
                    reply = call(client, self._endpoint, key, piece.wav, request.options)
                    if isinstance(reply, FailedCall):
                        yield reply.result
                        raise reply.error
                    end = min(piece.end * FRAME_SECONDS, buffer.seconds)
                    channel = position.tracks[track].channel
                    language = request.options.language or reply.language_code
                    # A provider's names for speakers hold only within one call to it.
                    is_whole = piece.start == 0 and buffer.read_to(piece.end + 1) == piece.end
                    is_mono = len(position.tracks) == 1
                    has_speakers = is_whole and is_mono and _are_as_asked(reply, request.options)
                    start = piece.start * FRAME_SECONDS
                    placed = reply.placed(start, end, channel, own_speakers=has_speakers)
                    segments = tuple(piece.measured(replace(s, language=language)) for s in placed)
                    result = ProviderResult(CallOutcome.TRANSCRIBED, 200, reply.reported_seconds)
                    reported = _total(reported, reply.reported_seconds)
                    if language:
                        position = position.having_heard(track, language, segments)
                # A retry must send the same bytes under the same key, so only exact seeks will do.
                position = position.moved(track, piece.end).bookmarked(decoder, math.inf)
                state = position.to_json() | {"reported": reported, HAS_SPEAKERS: has_speakers}
                yield Progress(min(position.seconds, buffer.seconds), segments, state, result)
        yield Finished(position.main_language, decoder.seconds, reported, tuple(decoder.warnings))


def _are_as_asked(reply: Reply, options: Options) -> bool:
    count = len(reply.speakers)
    return options.diarize and count > 0 and options.num_speakers in (None, count)


def _total(so_far: float | None, reported: float | None) -> float | None:
    """Add reported seconds. If one piece has no report, the total is unknown."""
    return None if so_far is None or reported is None else so_far + reported
