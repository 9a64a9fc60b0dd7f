"""Download and convert a model of any kind: once, atomically, and in a child process.

The heavy imports and the conversion's memory stay in the child. It can also be killed at once,
whereas a download inside native code cannot be interrupted.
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
from typing import Any

from earmark.domain.errors import DiskFull, ModelUnavailable
from earmark.models import cache
from earmark.models.kinds import Kind
from earmark.models.names import REPOSITORIES, is_folder

OnProgress = Callable[[str, int, int | None], None]
"""Receives the stage (waiting, downloading or converting), the bytes done, and any total."""


def pull(
    kind: Kind,
    name: str,
    models_dir: Path,
    on_progress: OnProgress | None = None,
    origin: str | None = None,
) -> cache.Entry:
    """Return the entry for a canonical name, downloading and converting the model if necessary.

    `origin` is a folder that holds the files which would be downloaded.
    """
    report = on_progress or (lambda *_: None)
    try:
        while (entry := cache.locate(kind, name, models_dir)) is None:
            with _workspace(models_dir / kind.folder, report) as workspace:
                # Another process may have pulled it while this one waited for the lock.
                if cache.locate(kind, name, models_dir) is None:
                    made = _build(
                        kind, name, origin or REPOSITORIES.get(name, name), workspace, report
                    )
                    _move_in(made, cache.entry_path(kind, name, models_dir))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull(
                f"The disk has no room for the {kind.label} {name}. "
                "Free some space, or set EARMARK_MODELS to a folder on another disk."
            ) from error
        raise ModelUnavailable(f"The {kind.label} {name} cannot be installed: {error}.") from error
    return entry


def remove(kind: Kind, name: str, models_dir: Path) -> bool:
    """Delete a canonical name's entry, even a damaged one, and tell if there was one."""
    entry = cache.entry_path(kind, name, models_dir)
    if not (entry / cache.METADATA_FILE).is_file():
        return False
    try:
        with _workspace(models_dir / kind.folder, lambda *_: None) as workspace:
            # Moved first, so that no other process finds a part of it.
            entry.rename(workspace / "removed")
    except OSError as error:
        raise ModelUnavailable(f"The {kind.label} {name} cannot be removed: {error}.") from error
    return True


@contextlib.contextmanager
def _workspace(folder: Path, report: OnProgress) -> Iterator[Path]:
    """Lock a kind's folder against other writers, and yield an empty temporary folder in it."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        report("waiting", 0, None)
        held = lock.acquire()
    partial = folder / ".partial"
    with held:
        try:
            shutil.rmtree(partial, ignore_errors=True)
            # A new name each time: a killed run's child may take a moment to stop writing.
            workspace = partial / uuid.uuid4().hex[:8]
            workspace.mkdir(parents=True)
            yield workspace
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _build(kind: Kind, name: str, origin: str, workspace: Path, report: OnProgress) -> Path:
    # Taken first, so that a folder that changes during the conversion is converted again.
    fingerprint = cache.fingerprint(Path(name)) if is_folder(name) else None
    made = workspace / "model"
    metadata = {"name": name, kind.fingerprint_key: fingerprint}
    metadata |= _run_converter(kind, origin, made, report)
    (made / cache.METADATA_FILE).write_text(json.dumps(metadata))
    return made


def _move_in(made: Path, entry: Path) -> None:
    for file in filter(Path.is_file, made.rglob("*")):
        with file.open("r+b") as stream:
            os.fsync(stream.fileno())
    if entry.exists():
        if not (entry / cache.METADATA_FILE).exists():
            raise ModelUnavailable(f"{entry} is in the way, and is not earmark's. Move it.")
        entry.rename(made.with_name("outdated"))
    made.rename(entry)


def _run_converter(kind: Kind, origin: str, target: Path, report: OnProgress) -> dict[str, Any]:
    """Forward the child's progress and errors, and return the metadata that it reports."""
    log = target.with_name("errors.log")
    with (
        log.open("wb") as errors,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "earmark.models.convert", kind.converter, origin, target],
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
                        raise ModelUnavailable(f"The {kind.label} {origin} {message}")
                    case ["os_error", number, message]:
                        raise OSError(number, message)
                    case ["done", dict() as metadata]:
                        return metadata
        finally:
            child.kill()
            child.wait()
    last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
    reason = last_line or f"the converter ended with status {child.returncode}"
    raise ModelUnavailable(f"The {kind.label} {origin} could not be converted: {reason}")
