"""An engine whose text says who wrote it, so that a stale holder's write shows in a transcript."""

import hashlib
import io
import os
import time
import wave
from enum import IntEnum

from earmark.domain.engine import Finished, Loaded, Progress
from earmark.domain.errors import Unusable
from earmark.domain.transcript import Notice, Segment

RATE = 8000
SLOW_STEP_SECONDS = 0.25


class Nature(IntEnum):
    """What a recording does to the engine. It is the first byte of the audio."""

    QUICK = 0
    SLOW = 1  # Long enough for renewals and checkpoints.
    FLAKY = 2  # Its first attempt raises.
    BROKEN = 3  # It can never be transcribed.
    UNDERSTATED = 4  # It decodes to ten hours, whatever its header says.

    @property
    def is_hopeless(self):
        return self in (Nature.BROKEN, Nature.UNDERSTATED)


class Flake(Exception):
    pass


def noise(random, nature, seconds):
    with wave.open(raw := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(bytes([nature]) + random.randbytes(2 * RATE * seconds - 1))
    return raw.getvalue()


def signature(job, attempt, sha256):
    return f"{job} attempt {attempt} heard {sha256[:16]}"


class SigningEngine:
    """Signs every second, and the end. Whoever begins a slow job leaves a note in `notes`."""

    def __init__(self, threads, notes):
        self.notes = notes

    def load(self, model):
        pass

    def transcribe(self, request):
        job, attempt = request.key.split()
        yield Loaded({"device": "none"})
        content = request.audio.read_bytes()
        with wave.open(io.BytesIO(content)) as file:
            seconds, nature = file.getnframes() // RATE, file.readframes(1)[0]
        if nature == Nature.BROKEN:
            raise Unusable("Nothing in it decodes.", code="unreadable_audio")
        if nature == Nature.FLAKY and attempt == "1":
            raise Flake
        if nature == Nature.UNDERSTATED:
            yield from (Progress(second, (), {"next": 0}) for second in range(0, 36_000, 600))
            yield Finished("en", 36_000, 36_000)
        if nature == Nature.SLOW:
            (self.notes / f"{job} {attempt} {os.getppid()}").touch()
        text = signature(job, attempt, hashlib.sha256(content).hexdigest())
        for second in range(request.resume["next"] if request.resume else 0, seconds):
            if nature == Nature.SLOW:
                time.sleep(SLOW_STEP_SECONDS)
            segment = Segment(second, second + 1, text, None, None)
            yield Progress(second + 1, (segment,), {"next": second + 1})
        yield Finished("en", seconds, seconds, (Notice("signed", text),))
