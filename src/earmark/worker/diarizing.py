"""The step that follows a job's text and finds its speakers. Its failure never costs the text."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from earmark.domain.engine import (
    DIARIZATION_FAILED,
    HAS_SPEAKERS,
    TRACKS,
    EngineRequest,
    Labelled,
    Progress,
    SpeakersRequest,
)
from earmark.domain.jobs import Failure
from earmark.domain.leases import MAX_FAILURES, STEP_STATE, Lease
from earmark.domain.options import Options
from earmark.domain.transcript import Notice
from earmark.redaction.cards import mask_cards
from earmark.worker.checkpoints import Checkpoints
from earmark.worker.heartbeat import Heartbeat
from earmark.worker.inference import Inference
from earmark.worker.messages import Failed
from earmark.worker.outcomes import Preempted, Transcribed

log = logging.getLogger(__name__)

KILLS_WORKERS = Failure("worker_died", "WorkerDied", "Its worker was lost twice in a row.")
# The time that this step takes for a second of audio, as a share of the time to transcribe it.
_RELATIVE_COST = 0.2


def is_wanted(options: Options, text: Transcribed, state: Mapping[str, Any]) -> bool:
    """Tell if speakers were asked for, and neither channels nor a provider have given them."""
    is_one_track = len(state.get(TRACKS, ())) == 1
    return options.diarize and bool(text.segments) and is_one_track and not state.get(HAS_SPEAKERS)


def is_last_try(lease: Lease) -> bool:
    """Tell if losing one more worker would fail the job, and its text with it."""
    return lease.failures + 1 >= MAX_FAILURES


def find_speakers(
    text: Transcribed,
    source: EngineRequest,
    inference: Inference,
    checkpoints: Checkpoints,
    heartbeat: Heartbeat,
) -> Transcribed | Failed | Preempted:
    """Run the step, from the state of the last checkpoint if it had begun."""
    ordered = tuple(sorted(text.segments, key=lambda segment: segment.start))
    request = SpeakersRequest(replace(source, resume=checkpoints.state), ordered)
    inference.begin(request)
    duration = text.finished.duration
    while True:
        match step := inference.receive(heartbeat.pulse):
            case Progress(seconds, _, state):
                checkpoints.add(duration, (), {**checkpoints.state, STEP_STATE: state})
                resumed = replace(request, source=replace(source, resume=checkpoints.state))
                left = (duration - seconds) * _RELATIVE_COST
                if preempted := checkpoints.go_on(left, partial(inference.begin, resumed)):
                    return preempted
            case Labelled(segments):
                # A cut segment's text is made of its words, and a provider's words can hold
                # digits that its text lacked.
                masked = mask_cards(segments) if source.options.mask_cards else segments
                return replace(text, segments=masked)
            case _:
                assert isinstance(step, Failed)
                return step


def without_speakers(text: Transcribed, failed: Failed, lease: Lease) -> Transcribed:
    """Add a warning for the user. The details, which may name paths, are for the operator."""
    cause, about = failed.failure, {"tenant": lease.tenant, "job": lease.job}
    about |= {"code": cause.code, "error": cause.message, "trace": failed.trace}
    log.error("finding speakers failed, so the transcript has none", extra=about)
    message = f"The speakers could not be found ({cause.code}). To try again, raise the revision."
    warnings = (*text.finished.warnings, Notice(DIARIZATION_FAILED, message))
    shortfall = Failure(DIARIZATION_FAILED, cause.error_class, message)
    return Transcribed(text.segments, replace(text.finished, warnings=warnings), shortfall)
