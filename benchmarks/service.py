"""The API's speed while workers transcribe on all cores: polls, uploads, and a large upload."""

import argparse
import hashlib
import http.client
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import wave
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
from memory import build

from earmark.db import Store
from earmark.domain.ids import new_id
from earmark.domain.jobs import Details, JobFilter, Recording, Status
from earmark.domain.options import Options, Profile
from earmark.models import hardware
from earmark.runs.evaluation.manifest import read_manifest

TENANT = "bench"
CLIENTS = 4
FORM = {"Content-Type": "multipart/form-data; boundary=boundary-of-the-benchmark"}
HEAD = (
    b"--boundary-of-the-benchmark\r\n"
    b'Content-Disposition: form-data; name="file"; filename="call.wav"\r\n\r\n'
)
TAIL = b"\r\n--boundary-of-the-benchmark--\r\n"


class Client(http.client.HTTPConnection):
    """The standard library's, which takes the least time from the server's cores."""

    def __init__(self, port: int, key: str) -> None:
        super().__init__("127.0.0.1", port)
        self.key = {"Authorization": f"Bearer {key}"}

    def ask(self, method: str, path: str, body=None, headers=None, expect: int = 200) -> dict:
        self.request(method, path, body, self.key | (headers or {}))
        answer = self.getresponse()
        text = answer.read()
        if answer.status != expect:
            sys.exit(f"{method} {path} gave {answer.status}: {text!r}")
        return json.loads(text)

    def upload(self, chunks: Iterable[bytes]) -> dict:
        return self.ask(
            "POST", "/v1/jobs", (c for cs in ([HEAD], chunks, [TAIL]) for c in cs), FORM, 202
        )


@contextmanager
def serving(home: Path, model: str) -> Iterator[tuple[psutil.Process, int]]:
    env = os.environ | {"EARMARK_HOME": str(home), "EARMARK_MODEL": model}
    command = [sys.executable, "-m", "earmark", "serve", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, env=env, **pipes) as server:
        try:
            yield psutil.Process(server.pid), int(re.search(r":(\d+)", server.stdout.readline())[1])
        finally:
            server.terminate()


def wav(frames: int, fill: bytes) -> Iterator[bytes]:
    """A 48 kHz stereo file that repeats `fill`, a piece at a time."""
    with tempfile.TemporaryFile() as file, wave.open(file, "wb") as header:
        header.setparams((2, 2, 48_000, frames, "NONE", ""))
        header.writeframesraw(b"")
        file.seek(0)
        yield file.read()
    for start in range(0, 4 * frames, len(fill)):
        yield fill[: 4 * frames - start]


def fill_queue(store: Store, model: str, size: int) -> list[str]:
    """Jobs that no worker reaches, as they have the lowest priority. Returns their ids."""
    stored = (Recording(new_id("rec"), TENANT, f"{n:064}", 1, 5.0, "absent") for n in range(100))
    items = [(store.intake.save_recording(each), Details("clip", priority=-9)) for each in stored]
    profiles = (Profile(Options(model, revision=n + 2)) for n in range(size // len(items)))
    return [a.job.id for p in profiles for a in store.intake.accept_saved(TENANT, p, items)]


def timings(connect: Callable[[], Client], act: Callable[[Client], object], times: int) -> list:
    def client(_: int) -> list[float]:
        spent = []
        with closing(connect()) as connection:
            for _ in range(times // CLIENTS):
                started = time.perf_counter()
                act(connection)
                spent.append(time.perf_counter() - started)
        return spent

    with ThreadPoolExecutor(CLIENTS) as pool:
        return [seconds for spent in pool.map(client, range(CLIENTS)) for seconds in spent]


def added_memory(server: psutil.Process, act: Callable[[], object]) -> int:
    before, samples, done = server.memory_info().rss, [], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            samples.append(server.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    act()
    done.set()
    return max(samples) - before


def require_busy(store: Store, patience: float = 0) -> None:
    deadline = time.monotonic() + patience
    while True:
        running = store.jobs.page(TENANT, JobFilter(Status.RUNNING))
        if sum(job.seconds_done > 0 for job in running) == hardware.usable_cores():
            return
        if time.monotonic() > deadline:
            sys.exit("The workers were not all transcribing. Give them more with --minutes.")
        time.sleep(0.2)


def measure(scratch: Path, speech: Path, model: str, queued: int) -> dict[str, float]:
    home = Path(tempfile.mkdtemp(dir=scratch))
    with closing(Store(home / "earmark.db")) as store:
        store.tenants.ensure(TENANT)
        _, key = store.keys.create(TENANT)
        for core in range(hardware.usable_cores()):
            options = Options(model, glossary=(f"core {core}",))
            with speech.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            long = Recording(
                new_id("rec"), TENANT, digest, speech.stat().st_size, 3600, link=speech.as_uri()
            )
            store.intake.accept(long, options, Details("long", priority=9))
        ids = fill_queue(store, model, queued)
        with serving(home, model) as (server, port):
            require_busy(store, patience=60)

            def connect() -> Client:
                return Client(port, key)

            def poll(client: Client) -> None:
                client.ask("GET", f"/v1/jobs/{random.choice(ids)}")

            timings(connect, poll, 100)
            polls = statistics.quantiles(timings(connect, poll, 2000), n=100)
            uploads = timings(connect, lambda c: c.upload(wav(48_000, os.urandom(192_000))), 200)
            large = wav(500_000_000, os.urandom(1 << 20))
            added = added_memory(server, lambda: connect().upload(large))
            require_busy(store)
    return {
        "Poll, median (ms)": polls[49] * 1000,
        "Poll, p99 (ms)": polls[98] * 1000,
        "Uploads of 192 kB accepted a second": CLIENTS / statistics.fmean(uploads),
        "Memory added by a 2 GB upload (MB)": added / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path, help="speech to keep the workers busy")
    parser.add_argument("--model", default="base")
    parser.add_argument("--minutes", type=float, default=30, help="of speech for each worker")
    parser.add_argument("--queued", nargs=2, type=int, default=[100, 100_000])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        speech = Path(scratch, "speech.wav")
        build(speech, [reference.audio for reference in read_manifest(args.manifest)], args.minutes)
        short, long = (measure(Path(scratch), speech, args.model, n) for n in args.queued)
    print(f"| | {args.queued[0]:,} queued | {args.queued[1]:,} queued | Ratio |\n|---|--:|--:|--:|")
    for name in short:
        ratio = "" if name.startswith("Memory") else f"{long[name] / short[name]:.2f}"
        print(f"| {name} | {short[name]:.1f} | {long[name]:.1f} | {ratio} |")


if __name__ == "__main__":
    main()
