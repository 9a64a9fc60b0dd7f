"""Jobs a second on PostgreSQL with an engine that does nothing, beside Procrastinate."""

import argparse
import logging
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import count, cycle
from pathlib import Path

import idle
import procrastinate
from queues import LEASE, OPTIONS, SEGMENTS, complete, empty_schema, settings, sql, write_noise
from sqlalchemy import event

from earmark.app import App
from earmark.billing.publisher import publish
from earmark.db import Store
from earmark.domain.jobs import Details, Recording
from earmark.domain.leases import Checkpoint, Scope

TENANTS = [f"tenant{number}" for number in range(10)]
JOBS_A_PUBLISH = 50  # A worker publishes twice a second, whatever has been finished.

# It warns of an app made in the main module, which matters only to its own command line.
logging.getLogger("procrastinate").setLevel(logging.ERROR)


def store_loop(url: str) -> None:
    with closing(Store(url)) as store:
        for done in count(1):
            if not (lease := store.claims.claim_next("benchmark", LEASE)):
                break
            complete(store, lease)
            if done % JOBS_A_PUBLISH == 0:
                publish(store)
        publish(store)


def real_worker(home: Path, url: str) -> None:
    with App(settings(home, url), idle.SPEC) as app, app.background("worker", 1):
        while any(tenant.queued or tenant.running for tenant in app.store.tenants.all()):
            time.sleep(0.5)


def nothing_app(url: str) -> procrastinate.App:
    app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=url))

    @app.task(name="nothing")
    async def nothing() -> None:
        pass

    return app


def procrastinate_worker(url: str) -> None:
    nothing_app(url).run_worker(wait=False)


def in_processes(processes: int, work: Callable[[str], None], url: str) -> None:
    fork = multiprocessing.get_context("fork")
    started = [fork.Process(target=work, args=(url,)) for _ in range(processes)]
    for process in started:
        process.start()
    for process in started:
        process.join()
    assert not any(process.exitcode for process in started)


def rate(finishes: list, jobs: int) -> float:
    """The first quarter is left out, as processes are still starting."""
    assert len(finishes) == jobs, f"{len(finishes)} of {jobs} jobs were finished."
    timed = sorted(finishes)[jobs // 4 :]
    return (len(timed) - 1) / (timed[-1] - timed[0]).total_seconds()


def fill(store: Store, recordings: list[Recording]) -> None:
    for tenant in TENANTS:
        store.tenants.create(tenant)
    for recording in recordings:
        store.intake.accept(recording, OPTIONS, Details("call.wav"))


def ours(work: Callable[[str], None], recordings: list[Recording], processes: int) -> float:
    with empty_schema() as url:
        with closing(Store(url)) as store:
            fill(store, recordings)
        in_processes(processes, work, url)
        with closing(Store(url)) as store:
            assert store.audit.breaches() == []
        return rate(sql(url, "SELECT occurred_at FROM ledger"), len(recordings))


def theirs(jobs: int, processes: int) -> float:
    with empty_schema() as url:
        with nothing_app(url).open() as app:
            app.schema_manager.apply_schema()
            app.tasks["nothing"].batch_defer(*[{}] * jobs)
        in_processes(processes, procrastinate_worker, url)
        return rate(sql(url, "SELECT at FROM procrastinate_events WHERE type = 'succeeded'"), jobs)


def print_calls(recordings: list[Recording]) -> None:
    """What each call to the store costs when nothing else runs."""
    costs: dict[str, list[tuple[float, float, int]]] = {}
    statements: list[None] = []

    def timed(name: str, call: Callable, *arguments: object):
        statements.clear()
        wall, cpu = time.perf_counter(), time.process_time()
        result = call(*arguments)
        cost = 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)
        costs.setdefault(name, []).append((*cost, len(statements)))
        return result

    with empty_schema() as url, closing(Store(url)) as store:
        fill(store, [])
        for sent in ("before_cursor_execute", "commit"):
            event.listen(store.database.engine, sent, lambda *_: statements.append(None))
        for recording in recordings:
            timed("accept", store.intake.accept, recording, OPTIONS, Details("call.wav"))
        while lease := timed("claim", store.claims.claim_next, "benchmark", LEASE):
            timed("renew", store.leases.renew, lease, LEASE)
            timed("checkpoint", store.leases.checkpoint, lease, Checkpoint(1.0, SEGMENTS, {}))
            timed("check for preemption", store.claims.should_preempt, lease, Scope())
            timed("complete", complete, store, lease)
            publish(store)
            timed("upkeep", lambda: (store.recovery.expire_leases(), publish(store)))
    print("| Call | Time (ms) | CPU in earmark (ms) | Statements |\n|---|--:|--:|--:|")
    for name, found in costs.items():
        wall, cpu, sent = map(statistics.median, zip(*found, strict=True))
        print(f"| {name} | {wall:.1f} | {cpu:.1f} | {sent:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=400)
    parser.add_argument("--processes", type=int, nargs="+", default=[1, 2, 4])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        files = [write_noise(Path(scratch, f"{number}.wav")) for number in range(args.jobs)]
        with empty_schema() as url, App(settings(home, url)) as app:
            # Linked, so that every schema can use them. A worker hashes and probes them alike.
            recordings = list(map(app.recordings.link, cycle(TENANTS), files))
        print_calls(recordings[:100])
        print("\n| Processes | Procrastinate | Store alone | Ratio | Real workers | Ratio |")
        print("|--:|--:|--:|--:|--:|--:|")
        for processes in args.processes:
            peer = theirs(args.jobs, processes)
            ways = (store_loop, partial(real_worker, home))
            rates = [ours(work, recordings, processes) for work in ways]
            cells = " | ".join(f"{found:.0f} | {found / peer:.2f}" for found in rates)
            print(f"| {processes} | {peer:.0f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
