"""Checking a backup, and restoring it into any database and storage. The backup is only read.

All is checked before anything is written. The tables then commit together, after the recordings,
so a restore that was killed is simply run again.
"""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.app import App
from earmark.db import Store, copying
from earmark.db.accounts.keyring import Keyring
from earmark.db.accounts.stored_secrets import encrypt_secrets
from earmark.domain.disks import file_lock, writing_to
from earmark.domain.errors import Conflict, Unusable
from earmark.domain.jobs import Failure, Recording
from earmark.domain.usage import Breach
from earmark.ops.manifest import DATABASE, RECORDINGS, Manifest, damaged, read_manifest
from earmark.ops.transfer import OnMissing, check_file, copy_object, key_for, read_file
from earmark.storage import Storage
from earmark.storage.keys import has_tenant_prefix


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    missing: int
    breaches: list[Breach]


def check_backup(folder: Path, scratch: Path, on_missing: OnMissing) -> Restored:
    with _scratch(scratch) as work, _verified(folder, work, on_missing) as (copy, found):
        return replace(found, breaches=copy.audit.breaches())


def restore(
    target: App, folder: Path, on_missing: OnMissing, *, skip_missing: bool = False
) -> Restored:
    store, keyring = target.store, target.store.webhooks.keyring
    with ExitStack() as stack:
        # First, since a restore that was killed after its commit left transcripts in it.
        scratch = stack.enter_context(_scratch(target.settings.home))
        copying.require_empty(store.database)
        copy, found = stack.enter_context(_verified(folder, scratch, on_missing))
        if found.missing and not skip_missing:
            raise Conflict(
                f"The backup is damaged: {found.missing:,} of its recordings cannot be used, so "
                "nothing was restored. Use another backup, or leave them out with --skip-missing.",
                code="backup_damaged",
            )
        storage = target.recordings.storage
        _require_no_other_audio(storage, {key_for(each) for each, _ in _files(copy, folder)})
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


def _require_no_other_audio(storage: Storage, restored: set[str]) -> None:
    """No row would name other audio, so no erasure could ever remove it."""
    for key in storage.keys():  # noqa: SIM118
        if has_tenant_prefix(key) and key not in restored:
            raise Conflict(
                f"{storage.location} holds audio that the backup does not, such as {key}. "
                "Nothing was restored. Restore into an empty folder, bucket or prefix.",
                code="target_not_empty",
            )


@contextmanager
def _verified(
    folder: Path, scratch: Path, on_missing: OnMissing
) -> Iterator[tuple[Store, Restored]]:
    """Yield a migrated copy of the backup's database, which names only the intact recordings."""
    manifest = read_manifest(folder)
    try:
        check_file(folder / DATABASE, manifest.database_sha256)
    except Unusable as error:
        raise damaged(folder / DATABASE) from error
    with writing_to(str(scratch)):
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
