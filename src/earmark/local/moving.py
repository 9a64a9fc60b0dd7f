"""Moving an embedded installation into a cluster: recordings first, then every table.

Recordings are stored under their content's hash and the tables commit together, so a move that
was killed is simply run again.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from earmark.app import App
from earmark.domain.errors import Conflict, Unusable
from earmark.domain.jobs import Recording
from earmark.storage import Storage
from earmark.storage.links import linked_path
from earmark.store import moving

OnMissing = Callable[[Path, str], None]
"""Told of a recording that cannot be moved, and why."""


@dataclass(frozen=True)
class Moved:
    recordings: int
    missing: int
    rows: dict[str, int]
    requeued: int


def move_into(
    target: App,
    home: Path,
    on_missing: OnMissing,
    *,
    folder: Path | None = None,
    skip_missing: bool = False,
) -> Moved:
    """`folder` holds the stored recordings, if they are not in the home."""
    storage, database = target.recordings.storage, target.store.database
    folder = folder or home / "recordings"
    with moving.held_source(home / "earmark.db") as source:
        moving.require_empty(database)
        stored = missing = 0
        for recording in source.recordings():
            key = recording.storage_key
            path = folder / key if key else linked_path(recording.link or "")
            try:
                _store(storage, recording, path)
                stored += 1
            except Unusable as error:
                on_missing(path, error.message)
                missing += 1
        # Often a disk is only not mounted, and a finished move cannot be run again to mend that.
        if missing and not skip_missing:
            raise Conflict(
                f"{missing:,} of {stored + missing:,} recordings cannot be read, so no table was "
                "moved. Put them back, or leave them behind with --skip-missing.",
                code="recordings_missing",
            )
        copied = moving.copy_tables(source, database, storage.key_for)
    return Moved(stored, missing, copied.rows, copied.requeued)


def _store(storage: Storage, recording: Recording, path: Path) -> None:
    try:
        if not path.is_file():
            raise Unusable("The file is no longer there.")
        file = path.open("rb")
    except PermissionError as error:
        raise Unusable("There is no permission to read it.") from error
    with file, storage.receive() as upload:
        shutil.copyfileobj(file, upload, 1 << 20)
        if upload.sha256 != recording.sha256:
            raise Unusable("The file has changed since it was submitted.")
        storage.keep(recording.tenant, upload)
