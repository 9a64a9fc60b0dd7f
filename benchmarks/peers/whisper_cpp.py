"""whisper.cpp's command line, with weights in q8_0."""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from peers import audio

FLAGS = ("greedy", "bare", "short", "q4", "pieces")
CANDIDATES = ("", "+greedy", "+greedy+bare+vad", "+greedy+bare+short+vad", "+greedy+bare+q4+vad")
LOADS_EACH_CALL = True

OPTIONS = {
    "greedy": ("--beam-size", "1", "--best-of", "1"),
    "bare": ("--no-timestamps", "--no-fallback"),
}
POSITIONS_A_SECOND, ALL_POSITIONS, STEP = 50, 1500, 256


def weights(home: Path, model) -> Path:
    return home / "whisper.cpp" / "models" / model.commit


def program(home: Path, name: str) -> str:
    folders = os.pathsep.join([str(home / "whisper.cpp" / "bin"), *os.get_exec_path()])
    return shutil.which(name, path=folders) or sys.exit(f"whisper.cpp's {name} is not on PATH.")


def prepare(home: Path, source: Callable[[], Path], weights: Path) -> None:
    from peers import ggml

    quantize = program(home, "whisper-quantize")
    weights.mkdir()
    whole = weights / "f16.bin"
    ggml.convert(source(), whole)
    for kind in ("q8_0", "q4_0"):
        command = [quantize, whole, weights / f"{kind}.bin", kind]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    whole.unlink()


def positions(seconds: float) -> int:
    """Size the encoder for a clip, with a margin, in steps so that clips can share a process."""
    return min(ALL_POSITIONS, STEP * math.ceil(seconds * POSITIONS_A_SECOND / STEP + 0.5))


def load(home: Path, weights: Path, threads: int, flags: tuple[str, ...]) -> Callable:
    model = weights / ("q4_0.bin" if "q4" in flags else "q8_0.bin")
    pieces, threads = (threads, 1) if "pieces" in flags else (1, threads)
    command = [program(home, "whisper-cli"), "--model", model, "--language", "auto", "--no-gpu"]
    command += ["--threads", str(threads), "--processors", str(pieces)]
    command += ["--output-json", "--no-prints"]
    command += [option for flag in flags for option in OPTIONS.get(flag, ())]

    def transcribe(signals: list) -> list[tuple[str, str]]:
        with tempfile.TemporaryDirectory() as scratch:
            files = [Path(scratch, f"{number}.wav") for number in range(len(signals))]
            by_size = defaultdict(list)
            for file, signal in zip(files, signals, strict=True):
                audio.write(file, [signal])
                by_size[positions(len(signal) / audio.RATE) if "short" in flags else 0].append(file)
            for size, group in by_size.items():
                sized = [*command, "--audio-ctx", str(size), *group]
                subprocess.run(sized, check=True, stdout=subprocess.DEVNULL)
            return [read(file.with_suffix(".wav.json")) for file in files]

    return transcribe


def read(file: Path) -> tuple[str, str]:
    # A segment may end inside a character, and control characters are not escaped.
    output = json.loads(file.read_text("utf-8", errors="replace"), strict=False)
    return "".join(each["text"] for each in output["transcription"]), output["result"]["language"]
