"""The task that encodes a recording for playback in a browser, and computes its waveform."""

import json
import pickle
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from earmark.calls.playback import file_names
from earmark.db import Store
from earmark.domain.children import start_child
from earmark.domain.errors import Unavailable, Unusable
from earmark.domain.raw import RawFormat
from earmark.domain.tasks import Handler, TaskKind, TaskLease
from earmark.jobs.recordings import Recordings
from earmark.storage import Upload

_PULSE_SECONDS = 0.1
_STALL_SECONDS = 120.0


@dataclass
class PlaybackEncoder(Handler):
    store: Store
    recordings: Recordings
    kind = TaskKind.PLAYBACK

    def run(self, lease: TaskLease, pulse: Callable[[], None]) -> None:
        """The first copy to be attached stays, so an attempt that lost its lease does no harm."""
        store, recordings, tenant = self.store, self.recordings, lease.tenant
        recording = store.jobs.recording_of(tenant, lease.job)
        names = file_names(recording, store.jobs.options(tenant, lease.job))
        # Another job of the same recording may have had them made.
        if not all(store.objects.derived(tenant, recording.id, name) for name in names):
            with recordings.storage.receive() as audio, recordings.storage.receive() as waveform:
                with recordings.intact(recording, pulse) as path:
                    peaks = self._convert(path, recording.raw_format, audio, pulse)
                    waveform.write(json.dumps(peaks).encode())
                for name, upload in zip(names, (audio, waveform), strict=True):
                    recordings.keep_derived(recording, name, upload)
        store.tasks.finish(lease)

    def _convert(
        self, path: Path, raw_format: RawFormat | None, audio: Upload, pulse: Callable[[], None]
    ) -> object:
        """Write the copy and return the waveform. A decoder that hangs or crashes can be ended."""
        with _start_child() as child, ThreadPoolExecutor(1) as aside:
            try:
                assert child.stdin is not None
                assert child.stdout is not None
                with suppress(OSError), child.stdin:  # A dead child shows when its replies end.
                    pickle.dump((path, raw_format, self.recordings.limits), child.stdin)
                result = aside.submit(_receive, child.stdout, audio)
                size, grew = 0, time.monotonic()
                while not wait([result], _PULSE_SECONDS).done:
                    pulse()
                    if audio.size > size:
                        size, grew = audio.size, time.monotonic()
                    elif time.monotonic() - grew > _STALL_SECONDS:
                        raise _failed(f"Its decoder made no progress for {_STALL_SECONDS:g} s.")
                return result.result()
            finally:
                child.kill()


def _start_child() -> subprocess.Popen[bytes]:
    try:
        return start_child("earmark.background.playback_child", {"OPENBLAS_NUM_THREADS": "1"})
    except OSError as error:
        raise Unavailable(f"Cannot start the decoder's process: {error.strerror}.") from error


def _receive(replies: IO[bytes], audio: Upload) -> object:
    try:
        while isinstance(reply := pickle.load(replies), bytes):
            audio.write(reply)
    except (EOFError, pickle.UnpicklingError) as error:
        raise _failed("Its decoder ended before the recording did.") from error
    if isinstance(reply, Unusable):
        raise reply
    return reply


def _failed(message: str) -> Unusable:
    return Unusable(message, code="audio_failed")
