"""Mono recordings with known turns, made from public sets for the benchmark of speakers.

Each set alternates between the tuning half and the test half.
"""

import json
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, cycle, zip_longest
from pathlib import Path

import numpy as np
import synthesis

RATE = 16000
ANNOUNCEMENTS = [
    "Your call is important to us. Please stay on the line, and someone will be with you shortly.",
    "All of our advisers are busy at the moment. To leave a message, press one.",
    "Thank you for holding. You are number three in the queue. You can also bank online.",
]


@dataclass(frozen=True)
class Conversation:
    name: str
    samples: np.ndarray
    turns: list[dict]
    """As in a manifest of `earmark eval`: each has `speaker`, `start`, `end` and `text`."""


def ffmpeg(*arguments: object, stdin: bytes | None = None) -> bytes:
    command = ["ffmpeg", "-v", "error", *map(str, arguments), "-"]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def read(path: Path, channels: int = 1) -> np.ndarray:
    raw = ffmpeg("-i", path, "-ar", RATE, "-ac", channels, "-f", "f32le")
    return np.frombuffer(raw, np.float32).reshape(-1, channels).T.copy()


def through_gsm(samples: np.ndarray) -> np.ndarray:
    source = ("-f", "f32le", "-ar", RATE, "-i", "-")
    raw = samples.astype(np.float32).tobytes()
    coded = ffmpeg(*source, "-ar", 8000, "-c:a", "libgsm", "-f", "gsm", stdin=raw)
    raw = ffmpeg("-f", "gsm", "-i", "-", "-ar", RATE, "-f", "f32le", stdin=coded)
    return np.frombuffer(raw, np.float32)


def manifest(folder: Path) -> list[dict]:
    return [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]


def during(samples: np.ndarray, turn: dict, margin: float = 0) -> np.ndarray:
    return samples[
        max(int((turn["start"] - margin) * RATE), 0) : int((turn["end"] + margin) * RATE)
    ]


def sides(folder: Path, call: dict) -> Iterator[Conversation]:
    """Yield the caller's channel and then the agent's, with their speech at -26 dBFS."""
    for channel, samples in enumerate(read(folder / call["audio"], 2)):
        turns = [turn for turn in call["turns"] if turn["channel"] == channel]
        level = np.concatenate([during(samples, turn) for turn in turns]).std()
        yield Conversation(f"{call['audio'][:6]}-{channel}", samples * 0.05 / level, turns)


def in_turn(name: str, parts: Sequence[tuple[np.ndarray, dict]], margin: float) -> Conversation:
    """Join the parts. Each has `margin` seconds around its speech."""
    turns, start = [], 0.0
    for samples, turn in parts:
        end = start + len(samples) / RATE
        turns.append(turn | {"start": start + margin, "end": end - margin})
        start = end
    return Conversation(name, np.concatenate([samples for samples, _ in parts]), turns)


def calls(audio: Path) -> Iterator[Conversation]:
    for call in manifest(audio / "calls"):
        samples = read(audio / "calls" / call["audio"], 2).mean(axis=0)
        yield Conversation(call["audio"][:6], samples, call["turns"])


def gsm(audio: Path) -> Iterator[Conversation]:
    for call in manifest(audio / "calls"):
        samples = sum(side.samples for side in sides(audio / "calls", call))
        yield Conversation(call["audio"][:6], through_gsm(samples), call["turns"])


def tight(audio: Path) -> Iterator[Conversation]:
    """The calls at equal levels and through GSM, with 0.2 s between any two turns."""
    for name, parts in _turns_of_calls(audio):
        yield _by_phone(in_turn(name, parts, 0.1))


def transfers(audio: Path) -> Iterator[Conversation]:
    """The tight calls, in which a reader takes over for the agent's last three turns."""
    voices = cycle(_utterances(audio / "librispeech").values())
    for (name, parts), voice in zip(_turns_of_calls(audio), voices, strict=False):
        agents = [index for index, (_, turn) in enumerate(parts) if turn["speaker"] == "agent"]
        for index, (samples, turn) in zip(agents[-3:], voice, strict=False):
            parts[index] = np.pad(samples[: 4 * RATE], RATE // 10), turn
        yield _by_phone(in_turn(name, parts, 0.1))


def holds(audio: Path) -> Iterator[Conversation]:
    """The tight calls, with music and a synthesized announcement that have no reference turn."""
    time = np.arange(4 * RATE) / RATE
    notes = 262 * 2 ** (np.array([0, 4, 7, 12, 9, 5, 7, 2])[(2 * time).astype(int)] / 12)
    music = sum(np.sin(2 * np.pi * k * notes * time) / k for k in (1, 2, 3))
    music *= 0.05 * np.exp(-4 * (time % 0.5))
    scripts = cycle(zip(ANNOUNCEMENTS, synthesis.VOICES, strict=True))
    for (name, parts), script in zip(_turns_of_calls(audio), scripts, strict=False):
        said = synthesis.at_level(synthesis.speak(*script), -26)
        said = 2 * np.fft.irfft(np.fft.rfft(said), 2 * len(said))
        parts.insert(len(parts) // 2, (np.concatenate([music, said, music]), {"speaker": None}))
        joined = _by_phone(in_turn(name, parts, 0.1))
        yield replace(joined, turns=[turn for turn in joined.turns if turn["speaker"]])


def alone(audio: Path) -> Iterator[Conversation]:
    """One voice: a side of each call, each LibriSpeech reader, and the reader of LJ Speech."""
    for index, call in enumerate(manifest(audio / "calls")):
        yield list(sides(audio / "calls", call))[index // 2 % 2]
    for reader, parts in _utterances(audio / "librispeech").items():
        yield in_turn(reader, parts, 0)
    for reader, parts in _utterances(audio / "ljspeech").items():
        yield in_turn(reader, parts, 0)


def readers(audio: Path) -> Iterator[Conversation]:
    """Four readers in turn. The halves share the readers, but none of their utterances."""
    utterances = _utterances(audio / "librispeech")
    for chosen in list(combinations(utterances, 4))[::2]:
        for half in (0, 1):
            rounds = zip(*(utterances[reader][half::2][:4] for reader in chosen), strict=True)
            yield in_turn("+".join(chosen) + f"-{half}", [p for r in rounds for p in r], 0)


def pairs(audio: Path) -> Iterator[Conversation]:
    """Two readers through GSM, in turns of one to four seconds that begin anywhere."""
    utterances = _utterances(audio / "librispeech")
    for chosen in combinations(utterances, 2):
        cuts = (np.cumsum([3, 1, 4, 2, 1.5, 3, 2.5]) * RATE).astype(int)
        parts = []
        for reader in chosen:
            speech = np.concatenate([samples for samples, _ in utterances[reader]])
            parts.append(
                [(p, {"speaker": reader, "text": None}) for p in np.split(speech, cuts)[:-1]]
            )
        rounds = zip_longest(parts[0], parts[1][::-1])
        padded = [(np.pad(samples, RATE // 5), turn) for r in rounds for samples, turn in r]
        yield _by_phone(in_turn("+".join(chosen), padded, 0.2))


def meetings(audio: Path) -> Iterator[Conversation]:
    for meeting in manifest(audio / "meetings"):
        [samples] = read(audio / "meetings" / meeting["audio"])
        yield Conversation(meeting["audio"][:5], samples, meeting["turns"])


def _utterances(folder: Path) -> dict[str, list[tuple[np.ndarray, dict]]]:
    """Return each reader's utterances at -26 dBFS, without the silence around them."""
    found: dict[str, list[tuple[np.ndarray, dict]]] = {}
    for row in manifest(folder):
        [samples] = read(folder / row["audio"])
        samples *= 0.05 / samples.std()
        frames = samples[: len(samples) // 320 * 320].reshape(-1, 320)
        loud = np.flatnonzero(frames.std(axis=1) > 0.015)
        samples = frames[max(loud[0] - 5, 0) : loud[-1] + 8].ravel()
        reader = row["audio"].split("-")[0]
        found.setdefault(reader, []).append((samples, {"speaker": reader, "text": row["text"]}))
    return found


def _turns_of_calls(audio: Path) -> Iterator[tuple[str, list[tuple[np.ndarray, dict]]]]:
    for call in manifest(audio / "calls"):
        both = list(sides(audio / "calls", call))
        parts = [(during(both[t["channel"]].samples, t, 0.1), t) for t in call["turns"]]
        yield call["audio"][:6], parts


def _by_phone(conversation: Conversation) -> Conversation:
    return replace(conversation, samples=through_gsm(conversation.samples))
