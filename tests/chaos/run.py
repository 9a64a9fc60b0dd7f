"""One run: start everything, let clients and faults loose, and judge."""

import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from random import Random

from earmark.settings import Settings
from tests.chaos import plan
from tests.chaos.bad_jobs import BadJobs
from tests.chaos.clients import Api, Client
from tests.chaos.evidence import gather
from tests.chaos.faults import LEASE_SECONDS, Faults
from tests.chaos.judge import jobs_of, judge, most_running
from tests.chaos.processes import Processes
from tests.chaos.servers import running_servers

_CLIENTS, _FAULTS_AT_ONCE = 12, 8


def run(options, folder, say):
    began = time.monotonic()
    record = plan.record_noise if options.engine == "test" else plan.record_speech
    limits = plan.tenants(options.tenants, options.jobs)
    errands = plan.errands(Random(options.seed), limits, options.jobs, record, not options.embedded)
    limits[plan.SPARE_TENANT] = {"monthly_minutes": 60}
    settings = {
        "EARMARK_MODEL": "tiny",
        "EARMARK_MODELS": Settings().models,
        "EARMARK_DEVICE": "cpu",
        "EARMARK_LEASE_SECONDS": LEASE_SECONDS,
        "EARMARK_MAX_RUNNING": plan.MAX_RUNNING,
        "EARMARK_DRAIN_SECONDS": 2,
    }
    with ExitStack() as stack:
        if options.embedded:
            servers, settings["EARMARK_HOME"] = None, folder / "home"
        else:
            servers = stack.enter_context(running_servers(folder))
            settings |= servers.environment
        processes = Processes(folder, settings, options.engine, options.without)
        api = stack.enter_context(closing(Api(processes.urls)))
        stack.enter_context(processes)  # All at once, on a database that has no tables yet.
        api.keys["operator"] = processes.run("key", "create", "--operator")["api_key"]
        for name, limit in limits.items():
            made = api.ask(
                "operator", "POST", "/v1/operator/tenants", (201,), json={"name": name} | limit
            )
            api.keys[name] = made.json()["api_key"]
        database = servers.database.url if servers else folder / "home" / "earmark.db"
        bad_jobs = BadJobs(processes, api, record, database)
        faults = Faults(processes, servers, api, limits, record, options.engine == "test", bad_jobs)
        say("Started.")
        _storm(api, errands, faults, options, say)
        say("Reading every job's story.")
        evidence = gather(api, limits, lambda: processes.run("audit"))
    return _report(evidence, faults, folder) | {"seconds": round(time.monotonic() - began)}


def _storm(api, errands, faults, options, say):
    """Errands and faults begin in one order, evenly mixed, so that neither runs out first."""
    names = faults.schedule(Random(f"{options.seed} faults"), options.faults, options.only)
    clients = threading.Semaphore(min(_CLIENTS, max(2, len(errands) // 4)))
    troubles = threading.Semaphore(min(_FAULTS_AT_ONCE, max(5, len(names) // 10)))
    steps = [
        (n / len(errands), clients, Client(api, errand).run, ()) for n, errand in enumerate(errands)
    ]
    steps += [
        ((n + 0.5) / len(names), troubles, faults.inflict, (name, Random(f"{options.seed} {n}")))
        for n, name in enumerate(names)
    ]
    begun = []
    with ThreadPoolExecutor(_CLIENTS + _FAULTS_AT_ONCE) as threads:
        try:
            for _, room, step, arguments in sorted(steps, key=lambda step: step[0]):
                room.acquire()
                begun.append(threads.submit(step, *arguments))
                begun[-1].add_done_callback(lambda _, room=room: room.release())
                if len(begun) % 50 == 0:
                    say(f"{len(api.told.jobs):,} jobs accepted, {faults.done.total()} faults.")
            for step in begun:
                step.result()
        except BaseException:
            api.ending.set()
            raise


def _report(evidence, faults, folder):
    jobs = jobs_of(evidence)
    attempts = [attempt for job in jobs for attempt in job.attempts]
    return {
        "jobs": dict(Counter(job.status for job in jobs)),
        "tenants": len({job.tenant for job in jobs}),
        "faults": {name: faults.done[name] for name in faults.kinds},
        "attempts": dict(Counter(attempt["outcome"] for attempt in attempts)),
        "resumed": sum(attempt["resumed_at_second"] > 0 for attempt in attempts),
        "most_running": most_running(jobs),
        "setbacks": dict(evidence.told.setbacks),
        "errors_logged": dict(Counter(_errors_logged(folder / "logs"))),
        "breaches": judge(evidence),
    }


def _errors_logged(logs):
    for log in logs.iterdir():
        for line in log.read_text().splitlines():
            if '"level": "error"' in line and line.startswith("{") and line.endswith("}"):
                record = json.loads(line)
                yield ": ".join(
                    [record["event"].strip().splitlines()[-1], *record.get("trace", [])[-1:]]
                )
