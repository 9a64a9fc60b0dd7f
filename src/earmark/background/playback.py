"""Preparing recordings for the browser, beside transcription, since a listener is waiting."""

import json
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO

from earmark.db import Store
from earmark.db.calls.playbacks import AUDIO, MAX_TRIES, WAVEFORM, Wish
from earmark.domain.errors import LeaseLost, NotFound, Unavailable, Unusable
from earmark.jobs.recordings import Recordings
from earmark.storage import Upload
from earmark.worker.pool import log_trouble

# One tenant never has both, so its ten-hour recording keeps no other tenant waiting.
_THREADS = 2
_IDLE_SECONDS = 0.5
_TROUBLE_SECONDS = 5.0
_PULSE_SECONDS = 0.1
_STALL_SECONDS = 120.0


class Preparer:
    def __init__(self, store: Store, recordings: Recordings, lease_time: timedelta) -> None:
        self._playbacks, self._recordings = store.playbacks, recordings
        self._lease_time = lease_time
        self._serving: set[str] = set()
        self._choosing = threading.Lock()
        self.stopping = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        threads = [threading.Thread(target=self._run, daemon=True) for _ in range(_THREADS)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self.stopping.set()
            for thread in threads:
                thread.join()

    def work_once(self) -> bool:
        """Whether there was a wish to take."""
        with self._choosing:
            wish = self._playbacks.take(self._lease_time, [*self._serving])
            if wish is None:
                return False
            self._serving.add(wish.recording.tenant)
        try:
            self._prepare(wish)
            self._playbacks.settle(wish)
        except Unusable as error:
            self._playbacks.settle(wish, error)
        except (LeaseLost, NotFound):  # Stopping, taken over, or erased meanwhile.
            self._playbacks.hand_back(wish)
        except Unavailable:
            self._playbacks.hand_back(wish)
            raise
        finally:
            with self._choosing:
                self._serving.remove(wish.recording.tenant)
        return True

    def _run(self) -> None:
        pause = _IDLE_SECONDS
        while not self.stopping.wait(pause):
            try:
                pause = 0 if self.work_once() else _IDLE_SECONDS
            except Exception as error:
                log_trouble(error)
                pause = _TROUBLE_SECONDS

    def _prepare(self, wish: Wish) -> None:
        if wish.tries > MAX_TRIES:
            raise _failed(f"Preparing it was cut short {MAX_TRIES} times.")
        recordings, pulse = self._recordings, self._pulse(wish)
        with recordings.storage.receive() as audio, recordings.storage.receive() as waveform:
            with recordings.intact(wish.recording, pulse) as path:
                waveform.write(json.dumps(self._convert(path, audio, pulse)).encode())
            recordings.keep_derived(wish.recording, AUDIO, audio)
            recordings.keep_derived(wish.recording, WAVEFORM, waveform)

    def _pulse(self, wish: Wish) -> Callable[[], None]:
        renewed = time.monotonic()

        def pulse() -> None:
            nonlocal renewed
            if self.stopping.is_set():
                raise LeaseLost("This process is stopping.")
            if time.monotonic() - renewed > self._lease_time.total_seconds() / 3:
                renewed = time.monotonic()
                if not self._playbacks.renew(wish, self._lease_time):
                    raise LeaseLost("The wish is another's, or its recording is gone.")

        return pulse

    def _convert(self, path: Path, audio: Upload, pulse: Callable[[], None]) -> object:
        """Write the copy and return the waveform. A decoder that hangs or crashes can be ended."""
        with _start_child() as child, ThreadPoolExecutor(1) as aside:
            try:
                assert child.stdin is not None
                assert child.stdout is not None
                with suppress(OSError), child.stdin:  # A dead child shows when its replies end.
                    pickle.dump((path, self._recordings.limits), child.stdin)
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
    environment = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "earmark.background.playback_child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            process_group=0,  # Ctrl-C must reach only the worker, which hands the wish back.
        )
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
