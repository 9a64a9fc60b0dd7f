"""Download and convert a model: once, atomically, and in a child process.

The child takes the heavy imports and the conversion's memory away with it, and can be ended at
once, which a download inside native code cannot.
"""

import contextlib
import errno
import json
import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from earmark.domain.errors import DiskFull, ModelUnavailable
from earmark.models import cache
from earmark.models.names import REPOSITORIES, is_folder, recall

OnProgress = Callable[[str, int, int | None], None]
"""Told the stage (waiting, downloading or converting), the bytes done, and the total if known."""


def pull(name: str, models_dir: Path, on_progress: OnProgress | None = None) -> cache.LocalModel:
    """The model, downloaded and converted first if it is not here yet."""
    name = recall(name)
    report = on_progress or (lambda *_: None)
    try:
        while (model := cache.locate(name, models_dir)) is None:
            with _workspace(models_dir, report) as workspace:
                # Another process may have pulled it while this one waited for the lock.
                if cache.locate(name, models_dir) is None:
                    _install(name, models_dir, workspace, report)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull(
                f"The disk has no room for the model {name}. "
                "Free some space, or set EARMARK_MODELS to a folder on another disk."
            ) from error
        raise ModelUnavailable(f"The model {name} cannot be installed: {error}.") from error
    return model


@contextlib.contextmanager
def _workspace(models_dir: Path, report: OnProgress) -> Iterator[Path]:
    """An empty folder on the models' disk, under the lock that all who write there hold."""
    from filelock import FileLock, Timeout

    models_dir.mkdir(parents=True, exist_ok=True)
    lock = FileLock(models_dir / ".lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        report("waiting", 0, None)
        held = lock.acquire()
    partial = models_dir / ".partial"
    with held:
        try:
            shutil.rmtree(partial, ignore_errors=True)
            # A new name each time: a killed run's child may take a moment to stop writing.
            workspace = partial / uuid.uuid4().hex[:8]
            workspace.mkdir(parents=True)
            yield workspace
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _install(name: str, models_dir: Path, workspace: Path, report: OnProgress) -> None:
    # Taken first, so that a folder that changes during the conversion is converted again.
    fingerprint = cache.fingerprint(Path(name)) if is_folder(name) else None
    made = workspace / "model"
    commit = _run_converter(REPOSITORIES.get(name, name), workspace, made, report)
    source = {"name": name, "commit": fingerprint or commit}
    (made / cache.SOURCE_FILE).write_text(json.dumps(source))
    for file in filter(Path.is_file, made.rglob("*")):
        with file.open("r+b") as stream:
            os.fsync(stream.fileno())
    entry = cache.entry_path(name, models_dir)
    if entry.exists():
        if not (entry / cache.SOURCE_FILE).exists():
            raise ModelUnavailable(f"{entry} is in the way, and is not earmark's. Move it.")
        entry.rename(workspace / "outdated")
    made.rename(entry)


def _run_converter(source: str, workspace: Path, target: Path, report: OnProgress) -> str | None:
    """Relay the child's progress and errors. Returns the commit that it downloaded, if any."""
    log = workspace / "errors.log"
    with (
        log.open("wb") as errors,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "earmark.models.convert", source, workspace, target],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as child,
    ):
        try:
            for line in child.stdout or ():
                match json.loads(line):
                    case ["progress", stage, done, total]:
                        report(stage, done, total)
                    case ["unavailable", message]:
                        raise ModelUnavailable(message)
                    case ["os_error", number, message]:
                        raise OSError(number, message)
                    case ["done", str() | None as commit]:
                        return commit
        finally:
            child.kill()
            child.wait()
    last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
    reason = last_words or f"the converter ended with status {child.returncode}"
    raise ModelUnavailable(f"The model {source} could not be converted: {reason}")
