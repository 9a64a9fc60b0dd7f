"""Calls in two languages, made by joining clips, and what deciding the language costs."""

import argparse
import json
import subprocess
import tempfile
import time
import wave
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from earmark.domain.engine import EngineRequest, Progress
from earmark.domain.options import Options
from earmark.domain.transcript import Segment
from earmark.settings import Settings
from earmark.speech.vad import Floats
from earmark.speech.whisper.engine import WhisperEngine

RATE = 8000
GREETING_SECONDS = 4


@dataclass(frozen=True)
class Clip:
    path: Path
    language: str
    text: str
    seconds: float

    def samples(self) -> Floats:
        """Return the clip at a telephone's rate, and at one level for all clips."""
        options = ["-ac", "1", "-ar", str(RATE), "-f", "f32le", "-"]
        command = ["ffmpeg", "-v", "error", "-i", str(self.path), *options]
        samples = np.frombuffer(subprocess.check_output(command), np.float32)
        return samples * np.float32(0.05 / samples.std())


def read(folder: Path) -> list[Clip]:
    rows = map(json.loads, (folder / "manifest.jsonl").read_text().splitlines())
    return [Clip(folder / r["audio"], r["language"], r["text"], r["seconds"]) for r in rows]


def calls(english: list[Clip], others: list[Clip]) -> Iterator[tuple[str, list[list[Clip]]]]:
    """Yield each call's kind and its turns. A step of 7 reaches many voices of a sorted set."""
    greetings = cycle([clip for clip in english if clip.seconds <= GREETING_SECONDS])
    turns = islice(cycle([clip for clip in english if 4 < clip.seconds < 12]), 0, None, 7)
    for number, other in enumerate(others):
        order = 1 if number % 2 else -1
        yield "English and another", [[next(turns), other][::order]]
        if number % 3 == 0:
            yield "After an English greeting", [[next(greetings), other]]
            yield "One on each side", [[next(turns)], [other]][::order]
        elif number % 3 == 1:
            yield "There and back", [[next(turns), other, next(turns)]]
        elif (another := others[number - 4]).language != other.language:
            yield "Two other than English", [[other, another]]
    spanish = [clip for clip in others if clip.language == "es"]
    yield "After two minutes", [[*islice(turns, 15), *spanish]]


def write(path: Path, sides: Sequence[Sequence[Clip]]) -> list[tuple[float, float, str]]:
    """Write the turns half a second apart, and return each one's start, end and language."""
    turns = [(side, clip, clip.samples()) for side, clips in enumerate(sides) for clip in clips]
    frames = np.zeros((sum(len(each) + RATE // 2 for *_, each in turns), len(sides)), np.float32)
    truth, at = [], 0
    for side, clip, samples in turns:
        frames[at : at + len(samples), side] = samples
        truth.append((at / RATE, (at + len(samples)) / RATE, clip.language))
        at += len(samples) + RATE // 2
    with wave.open(str(path), "wb") as file:
        file.setparams((len(sides), 2, RATE, 0, "NONE", ""))
        file.writeframes((frames.clip(-1, 1) * 32767).astype("<i2").tobytes())
    return truth


def transcribe(engine: WhisperEngine, path: Path, options: Options) -> list[Segment]:
    steps = engine.transcribe(EngineRequest("benchmark", path, options))
    found = [segment for step in steps if isinstance(step, Progress) for segment in step.segments]
    return sorted(found, key=lambda segment: segment.start)


def letters(parts: Sequence[Clip | Segment]) -> str:
    return "".join(filter(str.isalnum, "".join(part.text for part in parts).lower()))


def mixed(engine: WhisperEngine, model: str, english: list[Clip], others: list[Clip]) -> None:
    totals: dict[str, Floats] = {}
    alone: dict[Clip, list[Segment]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "call.wav")
        for kind, sides in calls(english, others):
            clips = [clip for side in sides for clip in side]
            for clip in set(clips) - alone.keys():
                write(path, [[clip]])
                alone[clip] = transcribe(engine, path, Options(model, language=clip.language))
            truth, said = write(path, sides), letters(clips)
            found = transcribe(engine, path, Options(model))
            overlaps = [
                (max(0, min(end, each.end) - max(start, each.start)), each.language == language)
                for start, end, language in truth
                for each in found
            ]
            totals[kind] = totals.get(kind, 0) + np.array(
                [
                    1,
                    sum(seconds for seconds, is_right in overlaps if is_right),
                    sum(seconds for seconds, _ in overlaps),
                    Levenshtein.distance(said, letters(found)),
                    Levenshtein.distance(said, letters([s for c in clips for s in alone[c]])),
                    len(said),
                ]
            )
    print("| Kind | Calls | Right language | CER | CER of the clips alone |")
    for kind, (count, right, seconds, errors, least, length) in totals.items():
        rates = (f"{rate:.1%}" for rate in (right / seconds, errors / length, least / length))
        print(f"| {kind} | {count:.0f} | {' | '.join(rates)} |")


def unmixed(engine: WhisperEngine, model: str, clips: list[Clip]) -> None:
    """Count the recordings that get a second language, and compare with a given language."""
    spent, flickering, changed = {True: 0.0, False: 0.0}, 0, 0
    for number, clip in enumerate(clips):
        found = {}
        for given in (True, False)[:: 1 if number % 2 else -1]:
            options = Options(model, language=clip.language if given else None)
            started = time.process_time()
            found[given] = transcribe(engine, clip.path, options)
            spent[given] += time.process_time() - started
        flickering += len({segment.language for segment in found[False]}) > 1
        changed += found[True] != found[False]
    print(f"Of {len(clips)} recordings in one language, {flickering} got a second.")
    print(f"Against a given language, {changed} differ, in {spent[False] / spent[True]:.3f} times")
    print("the CPU time.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="base")
    parser.add_argument("--mix", nargs=2, type=Path, metavar=("ENGLISH", "OTHERS"))
    parser.add_argument("--unmixed", nargs="+", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    engine = WhisperEngine(Settings().models, threads=1, device="cpu")
    engine.load(arguments.model)
    if arguments.mix:
        mixed(engine, arguments.model, *map(read, arguments.mix))
    if arguments.unmixed:
        unmixed(engine, arguments.model, [c for folder in arguments.unmixed for c in read(folder)])


if __name__ == "__main__":
    main()
