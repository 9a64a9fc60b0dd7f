"""How soon a job starts on an idle worker, and how soon again after its worker is killed.

Each worker is a process with a home of its own, as on another machine.
"""

import argparse
import multiprocessing
import os
import random
import secrets
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from pathlib import Path

from queues import OPTIONS, empty_schema, settings, sql, write_noise

from earmark.app import App
from earmark.broker.rabbit import Rabbit
from earmark.domain.jobs import Details
from earmark.domain.options import Profile
from earmark.jobs.submitting import Submitter
from earmark.settings import Settings
from earmark.worker.messages import EngineSpec

BROKER_URL = os.environ.get("EARMARK_TEST_BROKER_URL", "amqp://guest:guest@127.0.0.1:5672")
TENANT = "acme"


def work(own: Settings, engine: EngineSpec) -> None:
    with App(own, engine) as app, app.background("worker", 1):
        multiprocessing.parent_process().join()


class Cluster:
    def __init__(self, scratch: Path, url: str, broker: str, lease_seconds: float) -> None:
        self.scratch, self.url = scratch, url
        self.shared = {
            "broker_url": broker,
            "storage_url": (scratch / "recordings").as_uri(),
            "lease_seconds": lease_seconds,
        }

    def machine(self) -> Settings:
        return settings(Path(tempfile.mkdtemp(dir=self.scratch)), self.url, **self.shared)

    @contextmanager
    def worker(self, *, hangs: bool = False) -> Iterator[BaseProcess]:
        engine = EngineSpec("stamps:StampingEngine", {"folder": self.scratch, "hangs": hangs})
        process = multiprocessing.get_context("spawn").Process(
            target=work, args=(self.machine(), engine)
        )
        process.start()
        try:
            yield process
        finally:
            process.kill()
            process.join()

    def submit(self, app: App) -> tuple[str, float, float]:
        """The job, and the times at which its upload began and was accepted."""
        audio = write_noise(self.scratch / "noise.wav").read_bytes()
        submitter = Submitter(app.store, app.recordings, app.wakeups)
        began = time.time()
        with app.recordings.storage.receive() as upload:
            upload.write(audio)
            accepted = submitter.submit(TENANT, Profile(OPTIONS), upload, Details("a.wav"))
        return accepted.job.id, began, time.time()

    def start_of(self, job: str, patience: float = 30) -> float:
        """Wait until an engine begins the job."""
        stamp, deadline = self.scratch / job, time.monotonic() + patience
        while not stamp.exists():
            assert time.monotonic() < deadline, "The job did not start."
            time.sleep(0.02)
        started = float(stamp.read_text())
        stamp.unlink()
        return started


@contextmanager
def empty_queues() -> Iterator[str]:
    joiner = "&" if "?" in BROKER_URL else "?"
    url = f"{BROKER_URL}{joiner}prefix=earmark_benchmark_{secrets.token_hex(6)}"
    try:
        yield url
    finally:
        with Rabbit(url).session() as session:
            for queue in session.rabbit.queues:
                session.channel.queue_delete(queue)


def print_starts(cluster: Cluster, app: App, jobs: int) -> None:
    waits = []
    with cluster.worker():
        cluster.start_of(cluster.submit(app)[0])  # Both processes load their libraries.
        for _ in range(jobs):
            time.sleep(random.uniform(0.05, 0.15))  # Idle again, and out of step with any polling.
            job, began, accepted = cluster.submit(app)
            started = cluster.start_of(job)
            waits.append((1000 * (started - began), 1000 * (started - accepted)))
        same_name = "application_name = current_setting('application_name')"
        [connections] = sql(cluster.url, f"SELECT count(*) FROM pg_stat_activity WHERE {same_name}")
    own = 1 + app.store.database.engine.pool.checkedin()
    print(f"The worker's process holds {connections - own} connections to the database.\n")
    print("| To the engine's start, from | Median (ms) | 95th percentile (ms) | Slowest (ms) |")
    print("|---|--:|--:|--:|")
    for name, times in zip(("upload", "acceptance"), zip(*waits, strict=True), strict=True):
        median = statistics.median(times)
        slow = statistics.quantiles(times, n=20, method="inclusive")[-1]
        print(f"| {name} | {median:.0f} | {slow:.0f} | {max(times):.0f} |")


def print_takeover(cluster: Cluster, app: App, lease_seconds: float) -> None:
    with cluster.worker(hangs=True) as doomed:
        job = cluster.submit(app)[0]
        cluster.start_of(job)
        with cluster.worker():
            cluster.start_of(cluster.submit(app)[0])  # So it is up, and idle again.
            # The worst case: the kill comes just after a renewal.
            query = f"SELECT lease_expires_at FROM jobs WHERE id = '{job}'"
            before = sql(cluster.url, query)
            while sql(cluster.url, query) == before:
                time.sleep(0.02)
            doomed.kill()
            killed = time.time()
            seconds = cluster.start_of(job, lease_seconds + 30) - killed
    print(f"Running again {seconds:.1f} s after the kill, with a lease of {lease_seconds:g} s.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=50)
    parser.add_argument("--lease-seconds", type=float, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, empty_schema() as url, empty_queues() as broker:
        Path(scratch, "recordings").mkdir()
        cluster = Cluster(Path(scratch), url, broker, args.lease_seconds)
        with App(cluster.machine()) as app:
            app.store.tenants.create(TENANT)
            print_takeover(cluster, app, args.lease_seconds)
            print_starts(cluster, app, args.jobs)


if __name__ == "__main__":
    main()
