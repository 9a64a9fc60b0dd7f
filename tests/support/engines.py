"""An engine that counts seconds instead of hearing words, and ways to run it."""

import json
import os
import random
import signal
import threading
import wave
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from earmark.domain.engine import TRACKS, Finished, Labelled, Loaded, Progress, SpeakersRequest
from earmark.domain.errors import Unusable
from earmark.domain.leases import STEP_STATE
from earmark.domain.options import FileLimits
from earmark.domain.transcript import Segment, Word
from earmark.worker.messages import EngineSpec, Failed

RATE = 8000


def write_recording(path, seconds=3, seed=None):
    """Noise that differs with the seed, which by default is the file's name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = random.Random(os.fsencode(path.name) if seed is None else seed)
    with path.open("wb") as raw, wave.open(raw, "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(noise.randbytes(2 * RATE * seconds))
    return path


def counted(seconds):
    """The text that the engine gives for a recording of this length."""
    return " ".join(f"s{second}" for second in range(seconds))


def spec(**arguments):
    return EngineSpec("tests.support.engines:CountingEngine", arguments)


class CountingEngine:
    """Gives one segment a second. At second `at` it does its `mishap`, if it has one.

    `journal` is a file that gets a line for every second worked on. To "hang" is to write this
    process's id to the pipe `barrier`, and then wait for ever.
    """

    def __init__(self, threads=1, mishap=None, at=1, journal=None, barrier=None):
        self.threads, self.mishap, self.at = threads, mishap, at
        self.journal, self.barrier = journal, barrier

    def load(self, model):
        pass

    def transcribe(self, request):
        yield Loaded({"device": "none"})
        seconds = _seconds(request)
        for second in range(request.resume["next"] if request.resume else 0, seconds):
            if second == self.at and self.mishap:
                self._misbehave()
            self._record(second)
            segment = Segment(second, second + 1, f"s{second}", "Speaker 1", 0)
            yield Progress(second + 1, (segment,), {"next": second + 1})
        yield Finished("en", seconds, seconds)

    def _record(self, second):
        if self.journal:
            with Path(self.journal).open("a") as journal:
                print(json.dumps({"second": second, "threads": self.threads}), file=journal)

    def _misbehave(self):
        match self.mishap:
            case "raise":
                raise ZeroDivisionError("words that were spoken")
            case "refuse":
                raise Unusable("Nothing in it decodes.", code="unreadable_audio")
            case "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            case "hang":
                if self.barrier:
                    Path(self.barrier).write_text(str(os.getpid()))
                threading.Event().wait()


class MonoEngine(CountingEngine):
    """Counts without speakers, and then gives the seconds to two in turn. Only that has mishaps.

    The journal has the seconds of the second step as negative numbers, from -1.
    """

    VOICE = "a voice embedding"

    def __init__(self, threads=1, tracks=1, journal=None, **mishap):
        super().__init__(threads, journal=journal, **mishap)
        self.tracks, self.counter = tracks, CountingEngine(threads, journal=journal)

    def transcribe(self, request):
        for step in self.counter.transcribe(request):
            if not isinstance(step, Progress):
                yield step
                continue
            [said] = step.segments
            if self.tracks == 1:
                said = replace(said, speaker=None, channel=None)
            if request.options.words:
                said = replace(said, words=(Word(said.start, said.end, said.text, 1.0),))
            yield Progress(step.seconds, (said,), {**step.state, TRACKS: [{}] * self.tracks})

    def find_speakers(self, request):
        assert all(segment.words for segment in request.segments)
        voices = request.source.resume.get(STEP_STATE, {"voices": []})["voices"]
        for second in range(len(voices), len(request.segments)):
            if second == self.at and self.mishap:
                self._misbehave()
            self._record(-1 - second)
            voices = [*voices, self.VOICE]
            yield Progress(second + 1, (), {"voices": voices})
        turns = enumerate(request.segments)
        yield Labelled(tuple(replace(said, speaker=f"Speaker {1 + n % 2}") for n, said in turns))


class ProbedEngine(MonoEngine):
    """Answers the model "probe" by telling, as its language, whether it still holds voices."""

    holds_voices = False

    def find_speakers(self, request):
        self.holds_voices = True
        try:
            yield from super().find_speakers(request)
        finally:
            self.holds_voices = False

    def transcribe(self, request):
        if request.options.model == "probe":
            return iter([Finished(f"holds voices: {self.holds_voices}", 0, 0)])
        return super().transcribe(request)


def _seconds(request):
    with request.audio.open("rb") as raw:
        with suppress(wave.Error), wave.open(raw) as file:
            return file.getnframes() // file.getframerate()
        from earmark.audio.probe import probe  # Slow to load, and only legs and raw audio need it.

        return round(probe(raw, FileLimits(), request.raw_format).seconds)


def read_journal(path, field="second"):
    return [json.loads(line)[field] for line in path.read_text().splitlines()]


class InlineInference:
    """Runs the engine in the worker's own thread, calling `before(step)` ahead of each reply."""

    threads = 1

    def __init__(self, before=lambda step: None, **arguments):
        self.engine, self.before = CountingEngine(**arguments), before

    def prepare(self, threads):
        self.threads = self.engine.threads = threads

    def begin(self, request):
        is_text = not isinstance(request, SpeakersRequest)
        self.steps = (self.engine.transcribe if is_text else self.engine.find_speakers)(request)

    def receive(self, pulse):
        try:
            step = next(self.steps)
        except Exception as error:
            return Failed.of(error)
        self.before(step)
        return step

    def next_step(self):
        pass

    abandon = close = next_step
