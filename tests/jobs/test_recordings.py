import os
import signal
import threading

import pytest

from earmark.audio.reader import Reader
from earmark.domain.options import FileLimits
from earmark.jobs.recordings import Recordings
from earmark.storage import FolderStorage
from tests.support.engines import write_recording


def test_ctrl_c_while_ffmpeg_reads_a_header_is_not_lost(tmp_path, monkeypatch):
    read = Reader.read

    def interrupted(self, count):
        if not pressed:
            pressed.append(True)
            os.kill(os.getpid(), signal.SIGINT)
        return read(self, count)

    pressed = []
    monkeypatch.setattr(Reader, "read", interrupted)
    recordings = Recordings(FolderStorage(tmp_path), FileLimits(), objects=None)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            recordings.link("local", write_recording(tmp_path / "call.wav"))
    finally:
        signal.signal(signal.SIGINT, before)


def test_a_worker_keeps_its_lease_while_it_probes(tmp_path, monkeypatch):
    recordings = Recordings(FolderStorage(tmp_path), FileLimits(), objects=None)
    recording = recordings.link("local", write_recording(tmp_path / "call.wav"))
    read, probing, renewed = Reader.read, threading.Event(), threading.Event()

    def stalled_until_renewed(self, count):
        probing.set()
        assert renewed.wait(30)
        return read(self, count)

    monkeypatch.setattr(Reader, "read", stalled_until_renewed)
    with recordings.verified(recording, pulse=lambda: probing.is_set() and renewed.set()):
        assert renewed.is_set()
