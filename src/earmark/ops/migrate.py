"""Migrating an embedded installation to a cluster: recordings first, then every table.

Each recording goes to the same key every time and the tables commit together, so a migration that
was killed is simply run again.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.app import App
from earmark.db import copying
from earmark.db.accounts.keyring import KEY_FILE
from earmark.db.accounts.stored_secrets import encrypt_secrets
from earmark.db.database import Transaction
from earmark.domain.errors import Conflict, InvalidRequest, Unusable
from earmark.ops.transfer import OnMissing, copy_object, key_for, read_file
from earmark.storage.links import linked_path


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
    keyring = target.store.webhooks.keyring
    if (home / KEY_FILE).exists() and not keyring.can_encrypt:
        raise InvalidRequest(
            "That home's stored secrets are encrypted. Set EARMARK_SECRET_KEY to the cluster's "
            "key, here and on every machine, and they are encrypted with that."
        )
    with copying.held_source(home / "earmark.db") as source:
        copying.require_empty(database)
        stored = missing = 0
        for file in _files(source, folder or home / "recordings"):
            try:
                copy_object(read_file(file.path), storage, file.key, file.sha256)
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

        def finish(tx: Transaction) -> None:
            for recording in source.recordings():
                if recording.link is not None:
                    copying.point_to_storage(tx, recording, key_for(recording))
            encrypt_secrets(tx, replace(keyring, file=home / KEY_FILE), keyring)

        copied = copying.copy_tables(source, database, finish)
    return Migrated(stored, missing, copied.rows, copied.requeued)


def _files(source: copying.Source, folder: Path) -> Iterator[_File]:
    for recording in source.recordings():
        key = recording.storage_key
        path = folder / key if key else linked_path(recording.link or "")
        yield _File(path, key_for(recording), recording.sha256)
    for derived in source.derived_keys():
        yield _File(folder / derived, derived)
