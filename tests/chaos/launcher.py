"""What runs in each earmark process: the real command line, forked with its imports done."""

import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial

import earmark.app
import earmark.db
import earmark.worker.worker
from earmark.cli import main
from earmark.db.queue import claims
from earmark.domain.errors import DiskFull
from earmark.jobs.recordings import Recordings
from earmark.worker.attempt import Attempt
from earmark.worker.messages import EngineSpec
from tests.chaos.sabotage import SABOTAGE
from tests.support.s3 import answer_with

# Instants that a signal from outside would seldom hit.
TRAPS = {
    "after an acceptance": "after earmark.db:Intake.accept",
    "after a claim": "before earmark.worker.attempt:Attempt.run",
    "after a checkpoint": "after earmark.db:Leases.checkpoint",
    "before a completion": "before earmark.db:Leases.complete",
    "after a completion": "after earmark.db:Leases.complete",
}


def launch(arguments, environment, log, folder, engine, without):
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    for name in [name for name in os.environ if name.startswith(("EARMARK_", "AWS_"))]:
        del os.environ[name]
    os.environ.update({name: str(value) for name, value in environment.items()})
    threading.Thread(target=_end_with_the_run, daemon=True).start()

    earmark.app.Context = partial(earmark.app.Context, checkpoint_seconds=0.4)
    earmark.worker.worker.PAUSE_SECONDS = 1.0
    if engine == "test":
        _use_signing_engine(folder / "notes")
    for name, place in TRAPS.items():
        _lay_trap(folder / "traps" / name, *place.split())
    _pause_with_the_claim_lock(folder / "marks")
    _obey_marks(folder / "marks")
    if without:
        SABOTAGE[without]()
    sys.argv = ["earmark", *arguments]
    main()


def _end_with_the_run():
    multiprocessing.parent_process().join()
    os._exit(1)


def _use_signing_engine(notes):
    spec = EngineSpec("tests.chaos.engine:SigningEngine", {"notes": notes})
    earmark.app.App = partial(earmark.app.App, engine=spec)
    follow = Attempt._follow

    def follow_by_name(self, request):
        return follow(self, replace(request, key=f"{request.key} {self._lease.attempt}"))

    Attempt._follow = follow_by_name


def _pause_with_the_claim_lock(marks):
    """The first process to claim while the file `pause` exists puts its id there, and stops."""
    start = claims._start

    def start_and_pause(*arguments):
        lease = start(*arguments)
        with suppress(FileNotFoundError):
            (marks / "pause").rename(marks / f"paused {os.getpid()}")
            os.kill(os.getpid(), signal.SIGSTOP)
        return lease

    claims._start = start_and_pause


def _obey_marks(marks):
    """While a recording's hash is marked, S3 answers 403 for it, or fetching it fills the disk."""
    intact = Recordings.intact

    def intact_unless_marked(self, recording, *arguments):
        if (marks / f"too large {recording.sha256}").exists():
            raise DiskFull("The disk that holds the recordings is full.")
        if (mark := marks / f"denied {recording.sha256}").exists():
            answer_with(self.storage, 403, recording.storage_key, as_long_as=mark.exists)
        return intact(self, recording, *arguments)

    Recordings.intact = intact_unless_marked


def _lay_trap(trigger, when, call):
    """The first process to pass while the file `trigger` exists removes it, and dies."""
    owner, _, name = call.rpartition(".")
    original = pkgutil.resolve_name(call)

    def spring():
        try:
            trigger.unlink()
        except FileNotFoundError:
            return
        os.kill(os.getpid(), signal.SIGKILL)

    def trapped(*arguments, **options):
        if when == "before":
            spring()
        result = original(*arguments, **options)
        if when == "after":
            spring()
        return result

    setattr(pkgutil.resolve_name(owner), name, trapped)
