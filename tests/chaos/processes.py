"""The API and worker processes, and the supervisor that starts them again."""

import itertools
import json
import multiprocessing.connection
import os
import signal
import threading
from contextlib import suppress

from tests.chaos.launcher import launch
from tests.chaos.waiting import free_port

APIS, WORKER_PROCESSES, WORKERS_EACH = 2, 3, 2

# Importing these takes ten times as long as the rest of a start, so it is done once.
_PRELOADED = [
    "tests.chaos.launcher",
    "earmark.api.application",
    "earmark.api.server",
    "earmark.audio.probe",
    "earmark.broker.wakeups",
    "earmark.cli.logs",
    "earmark.cli.progress",
    "earmark.storage.s3",
    "earmark.background.webhooks.dispatcher",
    "sqlalchemy.dialects.postgresql.psycopg",
    "psycopg",
    "structlog",
]


class Processes:
    def __init__(self, folder, environment, engine, without):
        self.folder, self._environment, self._patches = folder, environment, (engine, without)
        self._forks = multiprocessing.get_context("forkserver")
        self._forks.set_forkserver_preload(_PRELOADED)
        self._numbers = itertools.count(1)
        self._lock = threading.RLock()
        self._ending = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise)
        self._running = {}
        ports = [free_port() for _ in range(APIS)]
        self.urls = [f"http://127.0.0.1:{port}" for port in ports]
        self._commands = [("serve", "--workers", "0", "--port", str(port)) for port in ports]
        each = WORKERS_EACH if engine == "test" else 1
        self._commands += [("worker", "--workers", str(each))] * WORKER_PROCESSES
        for name in ("logs", "notes", "traps", "marks"):
            (folder / name).mkdir()

    def __enter__(self):
        self._supervisor.start()
        return self

    def __exit__(self, *_):
        self._ending.set()
        self._supervisor.join()
        for process in self._running.values():
            process.kill()
            process.join()

    def run(self, *arguments):
        """Run a command to its end, and return the JSON that it printed."""
        process, log = self._start((*arguments, "--json"))
        multiprocessing.connection.wait([process.sentinel])
        return json.loads(log.read_text().splitlines()[-1])

    def pids(self, command):
        with self._lock:
            alive = [(slot, found) for slot, found in self._running.items() if found.is_alive()]
            return [found.pid for slot, found in alive if self._commands[slot][0] == command]

    def signal(self, pid, number):
        """False if that process has ended, and its id may be someone else's by now."""
        with self._lock, suppress(ProcessLookupError):
            if any(found.pid == pid and found.is_alive() for found in self._running.values()):
                os.kill(pid, number)
                return True
        return False

    def kill(self, pid):
        return self.signal(pid, signal.SIGKILL)

    def _start(self, arguments):
        name = f"{next(self._numbers):03}-{arguments[0]}"
        log = self.folder / "logs" / f"{name}.log"
        # Unless a home is given, each has its own, as if on a machine that is never seen again.
        environment = {"EARMARK_HOME": self.folder / "homes" / name} | self._environment
        given = (arguments, environment, log, self.folder, *self._patches)
        with self._lock:
            process = self._forks.Process(target=launch, args=given, daemon=True)
            process.start()
        return process, log

    def _supervise(self):
        while not self._ending.is_set():
            with self._lock:
                for slot, arguments in enumerate(self._commands):
                    if slot not in self._running or not self._running[slot].is_alive():
                        self._running[slot], _ = self._start(arguments)
            self._ending.wait(0.7)
