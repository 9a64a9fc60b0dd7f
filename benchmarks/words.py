"""How often the words that matter on a call come out right, on a synthesized set.

    python benchmarks/words.py [--half tuning] [--model base] [--kind digits] [--errors]

Thresholds are chosen on the tuning half, and figures are reported from the test half.
"""

import argparse
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
from synthesis import RATE, VOICES, at_level, over_the_phone, silence, speak, tone, write_ulaw

from earmark.domain.engine import EngineRequest, Progress
from earmark.domain.options import Options
from earmark.settings import Settings
from earmark.speech.whisper.engine import WhisperEngine

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
# Each list has the tuning half at its even places, and the test half at its odd ones.
NUMBERS = [
    *("4729 1835", "8302 6597", "5555 0192", "7777 3104", "2000 0008", "6000 0031"),
    *("9111 1146", "3888 8825", "4111 1111 1111 1111", "4000 0000 0000 0002"),
    *("4242 4242 4242", "5151 5151 5151", "333 777 7720", "888 222 2261"),
]
NAMES = ["Nguyen", "Okafor", "Schmidt", "Kowalski", "Abbott", "Phillips", "Vasquez", "Dubois"]
REPLIES = ["Yes.", "Yes!", "No.", "No!", "Okay.", "Right."]
SENTENCES = [
    "Hello, this is the front desk.",
    "Good morning, how can I help?",
    "Please call me back today.",
    "Sorry, I missed your call.",
]
# The frequencies, and the seconds on and off.
TONES = {
    "North American ringback": ((440, 480), (2,)),
    "British ringback": ((400, 450), (0.4, 0.2, 0.4)),
    "European ringback": ((425,), (1,)),
    "North American dial tone": ((350, 440), (2,)),
    "North American busy": ((480, 620), (0.5, 0.5, 0.5, 0.5, 0.5)),
    "European busy": ((425,), (0.5, 0.5, 0.5, 0.5, 0.5)),
    "Japanese ringback": ((384, 400, 416), (1,)),
    "Australian ringback": ((400, 425, 450), (0.4, 0.2, 0.4)),
    "voicemail beep": ((1000,), (0.5,)),
    "recorder's beep": ((1400,), (0.3,)),
    "key 5, held": ((770, 1336), (2,)),
    "key #, held": ((941, 1477), (1,)),
    "key 1, four times": ((697, 1209), (0.1,) * 7),
    "key 9, four times": ((852, 1477), (0.08,) * 7),
}


@dataclass(frozen=True)
class Case:
    """It is right if `read` finds the same in the transcript as in what was `said`."""

    note: str
    audio: np.ndarray
    said: str
    read: Callable[[str], object]


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower().replace("ok.", "okay"))


def digits(text: str) -> str:
    spelled = [str(DIGITS.index(word)) if word in DIGITS else word for word in words(text)]
    return re.sub(r"\D", "", "".join(spelled))


def letters(text: str) -> str:
    return "".join(words(re.split("spel[a-z]*", text, maxsplit=1)[-1]))


def after_a_pause(*parts: np.ndarray, pause: float = 0.5) -> np.ndarray:
    return np.concatenate([silence(pause), *parts, silence(0.5)])


def numbers(half: slice) -> Iterator[Case]:
    for number in NUMBERS[half]:
        groups = (" ".join(DIGITS[int(digit)] for digit in group) for group in number.split())
        text = f"The number is {', '.join(groups)}."
        for voice in VOICES:
            yield Case(voice, after_a_pause(speak(text, voice)), number, digits)


def names(half: slice) -> Iterator[Case]:
    for name in NAMES[half]:
        text = f"That is spelled {', '.join(name.upper())}."
        for voice in VOICES:
            yield Case(voice, after_a_pause(speak(text, voice)), text, letters)


def replies(half: slice) -> Iterator[Case]:
    for text in REPLIES[half]:
        for voice in VOICES:
            for decibels, pause in ((-20, 8 + half.start), (-38, 20 + half.start)):
                audio = after_a_pause(at_level(speak(text, voice), decibels), pause=pause)
                yield Case(f"{voice}, {decibels} dB", audio, text, words)


def signal(name: str, decibels: float) -> np.ndarray:
    hertz, cadence = TONES[name]
    parts = [silence(s) if i % 2 else tone(hertz, s, decibels) for i, s in enumerate(cadence)]
    return np.concatenate(parts)


def beside_tones(half: slice) -> Iterator[Case]:
    """Speech starts the moment that a tone ends, and in every other case it runs into one."""
    texts, levels = cycle(SENTENCES[half]), cycle((-10, -20, -32, -14))
    for name in list(TONES)[half]:
        for voice in VOICES:
            text, decibels = next(texts), next(levels)
            speech, sound = at_level(speak(text, voice), -24), signal(name, decibels)
            audio = after_a_pause(sound, speech, sound[: len(sound) * (decibels in (-20, -14))])
            yield Case(f"{voice}, {name}, {decibels} dB", audio, text, words)


def noises(half: slice) -> Iterator[Case]:
    """Tones, clicks and breaths, and pieces of words that are too short to be one."""
    random = np.random.default_rng(half.start)
    for name in list(TONES)[half]:
        yield Case(name, after_a_pause(signal(name, -16)), "", words)
    for seconds in (0.004, 0.02, 0.3, 0.6):
        hiss = random.normal(size=round(seconds * RATE))
        burst = np.convolve(hiss, np.hanning(6), "same") * np.hanning(len(hiss))
        yield Case(f"noise of {seconds} s", after_a_pause(at_level(burst, -25)), "", words)
    for voice in VOICES:
        for text, seconds in zip(cycle(SENTENCES[half]), (0.05, 0.1, 0.15, 0.2, 0.3), strict=False):
            speech = speak(text, voice)
            snippet = speech[random.integers(len(speech) - RATE // 2) :][: round(seconds * RATE)]
            yield Case(f"{voice}, {seconds} s of {text!r}", snippet, "", words)
            yield Case(f"{voice}, {seconds} s in silence", after_a_pause(snippet), "", words)


KINDS = {
    "digits": numbers,
    "spelled": names,
    "replies": replies,
    "tones": beside_tones,
    "noises": noises,
}
HALVES = {"tuning": slice(0, None, 2), "test": slice(1, None, 2)}


def transcribe(engine: WhisperEngine, model: str, audio: np.ndarray) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        path = write_ulaw(Path(scratch, "case.wav"), over_the_phone(audio))
        steps = engine.transcribe(EngineRequest("case", path, Options(model, language="en")))
        return " ".join(
            s.text for step in steps if isinstance(step, Progress) for s in step.segments
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="base")
    parser.add_argument("--half", choices=HALVES, default="test")
    parser.add_argument("--kind", choices=KINDS, action="append")
    parser.add_argument("--errors", action="store_true", help="Print each wrong transcript.")
    arguments = parser.parse_args()
    engine = WhisperEngine(Settings().models, threads=1, device="cpu")
    engine.load(arguments.model)
    print("| Kind | Right | Cases | CPU (s) |\n|---|--:|--:|--:|")
    for kind in arguments.kind or KINDS:
        cases = list(KINDS[kind](HALVES[arguments.half]))
        started = time.process_time()
        heard = [(case, transcribe(engine, arguments.model, case.audio)) for case in cases]
        seconds = time.process_time() - started
        wrong = [(case, text) for case, text in heard if case.read(text) != case.read(case.said)]
        print(f"| {kind} | {len(cases) - len(wrong)} | {len(cases)} | {seconds:.1f} |", flush=True)
        for case, text in wrong if arguments.errors else ():
            print(f"    {case.note}: {case.said!r} gave {text!r}", flush=True)


if __name__ == "__main__":
    main()
