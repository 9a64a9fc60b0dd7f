"""Migrating an embedded installation to a cluster: recordings first, then every table.

Each recording goes to the same key every time and the tables commit together, so a migration that
was killed is simply run again.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from earmark.app import App
from earmark.db import to_postgresql
from earmark.domain.errors import Conflict, Unusable
from earmark.domain.jobs import Recording
from earmark.jobs.recordings import explaining_errors, open_regular
from earmark.storage import Storage, moved_key
from earmark.storage.links import linked_path
from earmark.storage.protocol import CHUNK_BYTES

OnMissing = Callable[[Path, str], None]
"""Called with a recording that cannot be copied, and the reason."""


@dataclass(frozen=True)
class Migrated:
    recordings: int
    missing: int
    rows: dict[str, int]
    requeued: int


@dataclass(frozen=True)
class _File:
    path: Path
    key: str
    sha256: str | None = None


def migrate_home(
    target: App,
    home: Path,
    on_missing: OnMissing,
    *,
    folder: Path | None = None,
    skip_missing: bool = False,
) -> Migrated:
    """Copy a home into `target`. `folder` holds its recordings, if the home does not."""
    storage, database = target.recordings.storage, target.store.database
    with to_postgresql.held_source(home / "earmark.db") as source:
        to_postgresql.require_empty(database)
        stored = missing = 0
        for file in _files(source, folder or home / "recordings"):
            try:
                _store(storage, file)
                stored += 1
            except Unusable as error:
                on_missing(file.path, error.message)
                missing += 1
        # The disk may only be unmounted, and a finished migration cannot be run again.
        if missing and not skip_missing:
            raise Conflict(
                f"{missing:,} of {stored + missing:,} recordings cannot be read, so no table was "
                "moved. Put them back, or leave them behind with --skip-missing.",
                code="recordings_missing",
            )
        copied = to_postgresql.copy_tables(source, database, _key_for)
    return Migrated(stored, missing, copied.rows, copied.requeued)


def _key_for(recording: Recording) -> str:
    return recording.storage_key or moved_key(recording.tenant, recording.sha256)


def _files(source: to_postgresql.Source, folder: Path) -> Iterator[_File]:
    for recording in source.recordings():
        key = recording.storage_key
        if key is None and recording.link is None:  # Its audio has expired.
            continue
        path = folder / key if key else linked_path(recording.link or "")
        yield _File(path, _key_for(recording), recording.sha256)
    for derived in source.derived_keys():
        yield _File(folder / derived, derived)


def _store(storage: Storage, file: _File) -> None:
    with explaining_errors():
        content = open_regular(file.path)
    with content, storage.receive() as upload:
        while chunk := content.read(CHUNK_BYTES):
            upload.write(chunk)
        if file.sha256 not in (None, upload.sha256):
            raise Unusable("The file has changed since it was submitted.")
        storage.keep(file.key, upload)
