"""The task that detects the speech of a transcript which was stored without it."""

import pickle
import subprocess
import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from operator import itemgetter

from earmark.background.loop import Routine
from earmark.background.tasks import TaskRunner
from earmark.db import Store
from earmark.domain.children import start_child
from earmark.domain.errors import Unusable
from earmark.domain.tasks import Handler, TaskKind, TaskLease
from earmark.domain.transcript import Segment, Transcript
from earmark.insights.speech import Stretch, joined
from earmark.jobs.recordings import Recordings

ByChannel = Mapping[int | None, Sequence[Stretch]]

_NICENESS = 19
_PULSE_SECONDS = 0.5
# With the recording's own length added, this is ample even on a machine that is busy transcribing.
_PATIENCE_SECONDS = 600.0


@dataclass
class SpeechMeasurer(Handler):
    store: Store
    recordings: Recordings
    kind = TaskKind.SPEECH

    def routines(self, lease_time: timedelta) -> tuple[Routine, ...]:
        runner = TaskRunner(self.store.tasks, self, lease_time)
        return (
            Routine("unmeasured speech", lambda _: self.store.unmeasured.queue(), 600, 30),
            Routine(self.kind, runner.run_next, 5),
        )

    def run(self, lease: TaskLease, pulse: Callable[[], None]) -> None:
        audio = self.store.copies.of_job(lease.tenant, lease.job)
        recording = audio.original
        if audio.source is not recording:  # A redacted copy has tones in place of some speech.
            self.store.tasks.finish(lease)
            return
        with self.recordings.intact(recording, pulse) as path:
            request = path, recording.raw_format, self.recordings.limits, audio.options.channels
            seconds = self.store.jobs.transcript(lease.tenant, lease.job).duration
            detected = _detect(request, _PATIENCE_SECONDS + seconds, pulse)
        self.store.unmeasured.save(lease, lambda stored: with_detected(stored, detected))


def with_detected(transcript: Transcript, detected: ByChannel) -> Transcript:
    """Give each segment without speech that of its channel, or of all if it has none."""
    anywhere = joined(stretch for speech in detected.values() for stretch in speech)

    def measured(segment: Segment) -> Segment:
        speech = detected.get(segment.channel, anywhere)
        first = bisect_right(speech, segment.start, key=itemgetter(1))
        last = bisect_left(speech, segment.end, key=itemgetter(0))
        return segment.with_speech(speech[first:last])

    segments = (measured(each) if each.speech is None else each for each in transcript.segments)
    return replace(transcript, segments=tuple(segments))


def _detect(request: object, patience: float, pulse: Callable[[], None]) -> ByChannel:
    """Run the VAD in a child process, so that a decoder which hangs or crashes can be ended."""
    deadline = time.monotonic() + patience
    unsent: bytes | None = pickle.dumps(request)
    module, environment = "earmark.background.measuring_child", {"OPENBLAS_NUM_THREADS": "1"}
    with start_child(module, environment, _NICENESS) as child:
        try:
            while time.monotonic() < deadline:
                try:
                    reply, _ = child.communicate(unsent, _PULSE_SECONDS)
                except subprocess.TimeoutExpired:
                    unsent = None
                    pulse()
                    continue
                if child.returncode:
                    raise ChildProcessError("The decoder ended before the recording did.")
                found: ByChannel | Unusable = pickle.loads(reply)
                if isinstance(found, Unusable):
                    raise found
                return found
        finally:
            child.kill()
    raise TimeoutError(f"The speech was not measured within {patience:.0f} s.")
