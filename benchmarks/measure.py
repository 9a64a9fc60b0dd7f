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
from peers import PEERS, Setting
from platformdirs import user_cache_path

from earmark.models import LocalModel, hardware

SAMPLE_SECONDS = 0.2
PEERS_HOME = Path(
    os.environ.get("BENCHMARK_PEERS") or user_cache_path("earmark") / "peers"
).resolve()


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float
    """The time in user and kernel mode, with that of every child that was waited for."""
    tree_bytes: int
    """The peak of resident memory summed over all processes, sampled."""
    largest_bytes: int
    """The peak of the largest process."""
    samples: list[list[int]]
    """The resident memory of each process, at even intervals."""


def measure(
    command: list[str], env: dict[str, str] | None = None, cores: int | None = None
) -> tuple[Cost, str]:
    """Return the command's cost and output on the first `cores`. A failure ends the benchmark."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    pinned = ["taskset", "--cpu-list", allowed, *command]
    samples, finished = [[0]], threading.Event()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        with subprocess.Popen(pinned, env=env, stdout=output, stderr=errors) as process:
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
        tree = max(largest, *map(sum, samples))
        return Cost(seconds, usage.ru_utime + usage.ru_stime, tree, largest, samples), output.read()


def _watch(pid: int, samples: list[list[int]], finished: threading.Event) -> None:
    while not finished.wait(SAMPLE_SECONDS):
        with contextlib.suppress(psutil.NoSuchProcess):
            root = psutil.Process(pid)
            samples.append([p.memory_info().rss for p in (root, *root.children(recursive=True))])


def run_earmark(files: list[Path], model: str, cores: int | None = None) -> tuple[Cost, list[dict]]:
    """`earmark transcribe` in a fresh home: its cost, and the transcript of each file."""
    with tempfile.TemporaryDirectory() as scratch:
        env = os.environ | {"EARMARK_HOME": f"{scratch}/home"}
        for name in ("EARMARK_DATABASE_URL", "EARMARK_STORAGE_URL", "EARMARK_BROKER_URL"):
            env.pop(name, None)
        command = [str(Path(sys.executable).with_name("earmark")), "transcribe", *map(str, files)]
        options = ["--model", model, "--out", f"{scratch}/out", "--format", "json", "--json"]
        cost, output = measure([*command, *options], env, cores)
        lines = map(json.loads, output.splitlines())
        written = {Path(line["input"]).resolve(): Path(line["outputs"]["json"]) for line in lines}
        return cost, [json.loads(written[file.resolve()].read_bytes()) for file in files]


def run_peer(
    setting: Setting, files: list[Path], model: LocalModel, cores: int | None = None
) -> tuple[Cost, list[dict]]:
    """Run a peer, and return its cost and the text of each file."""
    weights = prepared_weights(setting, model)
    cores = cores or hardware.usable_cores()
    command = [sys.executable, "-m", "peers", setting, PEERS_HOME, weights, cores, *files]
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    cost, output = measure([str(part) for part in command], env, cores)
    return cost, json.loads(output)


def prepared_weights(setting: Setting, model: LocalModel) -> Path:
    weights = PEERS[setting.peer].weights(PEERS_HOME, model)
    if not weights.exists():
        sys.exit(f"First run: python benchmarks/prepare.py {setting.peer} --models {model.name}")
    return weights
