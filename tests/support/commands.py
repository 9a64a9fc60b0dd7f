"""Running earmark as a user does: as a process, with a home of its own."""

import json
import os
import select
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import needs

ROOT = Path(__file__).parents[2]
PATIENCE = 120


class Command:
    """With `real`, the installed command and Whisper; otherwise `tests.support.launch`."""

    def __init__(self, folder, real=False, **settings):
        needs("earmark processes, which take seconds to start")
        self.folder, self.home = folder, folder / "home"
        self.module = "earmark" if real else "tests.support.launch"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("EARMARK_")}
        given = {"home": self.home, "model": "tiny", **settings}
        self.environment = inherited | {"PYTHONPATH": str(ROOT)}
        self.environment |= {f"EARMARK_{name.upper()}": str(value) for name, value in given.items()}
        self.started = []

    def start(self, *arguments, engine=None, kill="", env=None, **options):
        extra = {"TEST_ENGINE": json.dumps(engine or {}, default=str), "TEST_KILL": kill}
        process = subprocess.Popen(
            [sys.executable, "-m", self.module, *map(str, arguments)],
            env=self.environment | extra | (env or {}),
            cwd=self.folder,
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )
        self.started.append(process)
        return process

    def __call__(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(timeout=PATIENCE)
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def json(self, *arguments, **options):
        printed = self(*arguments, "--json", **options).stdout
        return [json.loads(line) for line in printed.splitlines()]

    def close(self):
        for process in self.started:
            if process.poll() is None:
                process.kill()
                process.communicate()


class Barrier:
    """Where a hanging engine reports that it has got there."""

    def __init__(self, path):
        self.path = path
        os.mkfifo(path)
        self.pipe = os.open(path, os.O_RDWR)

    def wait(self):
        """The id of the process that arrived."""
        assert select.select([self.pipe], [], [], PATIENCE)[0], "the engine never got there"
        return int(os.read(self.pipe, 64))


@pytest.fixture
def barrier(tmp_path):
    made = Barrier(tmp_path / "barrier")
    yield made
    os.close(made.pipe)


@pytest.fixture
def earmark(tmp_path):
    command = Command(tmp_path)
    yield command
    command.close()


@pytest.fixture
def earmark_on_each_database(tmp_path, database_url):
    # A lease so long that a test which sat it out would time out instead.
    command = Command(tmp_path, database_url=database_url, lease_seconds=3600)
    yield command
    command.close()
