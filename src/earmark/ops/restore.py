"""Checking a backup, and restoring it into any database and storage. The backup is only read.

All is checked before anything is written. The tables then commit together, after the recordings,
so a restore that was killed is simply run again.
"""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.app import App
from earmark.db import Store, copying
from earmark.db.accounts.keyring import Keyring
from earmark.db.accounts.webhooks import encrypt_secrets
from earmark.domain.disks import file_lock, writing_to
from earmark.domain.errors import Conflict, Unusable
from earmark.domain.jobs import Failure, Recording
from earmark.domain.usage import Breach
from earmark.ops.manifest import DATABASE, RECORDINGS, Manifest, damaged, read_manifest
from earmark.ops.transfer import OnMissing, check_file, copy_object, key_for, read_file


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    missing: int
    breaches: list[Breach]


def check_backup(folder: Path, scratch: Path, on_missing: OnMissing) -> Restored:
    with _verified(folder, scratch, on_missing) as (copy, found):
        return replace(found, breaches=copy.audit.breaches())


def restore(
    target: App, folder: Path, on_missing: OnMissing, *, skip_missing: bool = False
) -> Restored:
    store, keyring = target.store, target.store.webhooks.keyring
    copying.require_empty(store.database)
    with _verified(folder, target.settings.home, on_missing) as (copy, found):
        if found.missing and not skip_missing:
            raise Conflict(
                f"The backup is damaged: {found.missing:,} of its recordings cannot be used, so "
                "nothing was restored. Use another backup, or leave them out with --skip-missing.",
                code="backup_damaged",
            )
        storage = target.recordings.storage
        with storage.receive() as nothing:  # Storage counts as reachable once it has kept a file.
            storage.keep(".restored", nothing)
        storage.delete(".restored")
        for recording, path in _files(copy, folder):
            copy_object(read_file(path), storage, key_for(recording), recording.sha256)
        with copying.snapshot(copy.database) as source:
            copying.copy_tables(
                source, store.database, lambda tx: encrypt_secrets(tx, Keyring(), keyring)
            )
    store.scrub()
    return replace(found, breaches=store.audit.breaches())


@contextmanager
def _verified(folder: Path, home: Path, on_missing: OnMissing) -> Iterator[tuple[Store, Restored]]:
    """Yield a migrated copy of the backup's database, which names only the intact recordings."""
    manifest = read_manifest(folder)
    with _scratch(home) as scratch:
        try:
            check_file(folder / DATABASE, manifest.database_sha256)
        except Unusable as error:
            raise damaged(folder / DATABASE) from error
        with writing_to(str(home)):
            shutil.copyfile(folder / DATABASE, scratch / DATABASE)
        with closing(Store(scratch / DATABASE)) as copy:
            missing = 0
            for recording, path in _files(copy, folder):
                try:
                    check_file(path, recording.sha256)
                except Unusable as error:
                    on_missing(path, error.message)
                    missing += 1
                    with copy.database.write() as tx:
                        copying.drop_audio(tx, recording, Failure.of(error))
            yield copy, Restored(manifest, missing, [])


def _files(copy: Store, folder: Path) -> Iterator[tuple[Recording, Path]]:
    for recording in copying.recordings_with_audio(copy.database):
        if key := recording.storage_key:
            if Path(key).anchor or ".." in Path(key).parts:  # It would be written outside storage.
                raise damaged(folder / DATABASE)
            yield recording, folder / RECORDINGS / key


@contextmanager
def _scratch(home: Path) -> Iterator[Path]:
    """Provide a folder of a fixed name, so that the next run removes what a killed one left."""
    folder = home / "restoring"
    with file_lock(f"{folder}.lock", seconds=0):
        shutil.rmtree(folder, ignore_errors=True)
        with writing_to(str(home)):
            folder.mkdir(mode=0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
