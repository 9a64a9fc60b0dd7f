"""Time a command as a whole process, and watch its memory. Linux only."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from earmark.models import hardware

SAMPLE_SECONDS = 0.2


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    tree_bytes: int
    """The peak of resident memory summed over all processes, sampled."""
    largest_bytes: int
    """The peak of the largest process."""


def measure(command: list[str], env: dict[str, str] | None = None) -> tuple[Cost, str]:
    """The command's cost and its output. A failed command ends the benchmark."""
    samples, finished = [[0]], threading.Event()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        with subprocess.Popen(command, env=env, stdout=output, stderr=errors) as process:
            watcher = threading.Thread(
                target=_watch, args=(process.pid, samples, finished), daemon=True
            )
            watcher.start()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        finished.set()
        watcher.join()
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{' '.join(command[:4])} failed:\n{output.read()}{errors.read()}")
        # The kernel's figure is exact, but misses a child that was never waited for.
        largest = max(usage.ru_maxrss * 1024, *map(max, samples))
        return Cost(seconds, max(largest, *map(sum, samples)), largest), output.read()


def _watch(pid: int, samples: list[list[int]], finished: threading.Event) -> None:
    while not finished.wait(SAMPLE_SECONDS):
        with contextlib.suppress(psutil.NoSuchProcess):
            root = psutil.Process(pid)
            samples.append([p.memory_info().rss for p in (root, *root.children(recursive=True))])


def run_earmark(files: list[Path], model: str) -> tuple[Cost, list[dict]]:
    """`earmark transcribe` in a fresh home: its cost, and the transcript of each file."""
    with tempfile.TemporaryDirectory() as scratch:
        env = os.environ | {"EARMARK_HOME": f"{scratch}/home"}
        for name in ("EARMARK_DATABASE_URL", "EARMARK_STORAGE_URL", "EARMARK_BROKER_URL"):
            env.pop(name, None)
        command = [str(Path(sys.executable).with_name("earmark")), "transcribe", *map(str, files)]
        options = ["--model", model, "--out", f"{scratch}/out", "--format", "json", "--json"]
        cost, output = measure([*command, *options], env)
        lines = map(json.loads, output.splitlines())
        written = {Path(line["input"]).resolve(): Path(line["outputs"]["json"]) for line in lines}
        return cost, [json.loads(written[file.resolve()].read_bytes()) for file in files]


def run_peer(name: str, files: list[Path], weights: Path) -> tuple[Cost, list[dict]]:
    """faster-whisper as DECODING[+percore][+split]: its cost, and the text of each file."""
    decoding, *flags = name.split("+")
    cores = hardware.usable_cores()
    processes, threads = (cores, 1) if "percore" in flags else (1, cores)
    command = [sys.executable, Path(__file__).with_name("peer.py"), weights, *files]
    command += ["--decoding", decoding, "--processes", processes, "--threads", threads]
    command += ["--split"] if "split" in flags else []
    cost, output = measure([str(part) for part in command])
    return cost, json.loads(output)
