"""Backing up an installation while it runs.

Most audio is copied first, which holds nothing up. Then deletion is put on hold, the tables are
copied from one snapshot, and the audio that came meanwhile follows. Last, the copies that the
snapshot does not refer to are removed.
"""

import hashlib
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile

from filelock import FileLock, Timeout

from earmark.app import App
from earmark.background.loop import Routine, running
from earmark.background.sweeping import sweep
from earmark.db import Store, copying
from earmark.db.accounts.webhooks import SecretCounts
from earmark.db.calls.holds import HOLD_TIME
from earmark.db.migrate import SCHEMA_VERSION
from earmark.domain.disks import write_durably, writing_to
from earmark.domain.errors import Conflict, DiskFull, Unavailable, Unusable
from earmark.domain.ids import new_id
from earmark.domain.jobs import Failure, Recording
from earmark.domain.usage import Breach
from earmark.ops.manifest import DATABASE, FORMAT, INCOMPLETE, MANIFEST, RECORDINGS, Manifest
from earmark.ops.transfer import OnMissing, copy_object, key_for, read_file
from earmark.storage import FolderStorage, Storage
from earmark.storage.links import linked_path

_LOCK = f"{INCOMPLETE}.lock"
_RETRY_SECONDS = (1, 4, 10)


@dataclass(frozen=True)
class BackedUp:
    """`missing` counts lost recordings that were in storage, or that an unfinished job needs.

    `linked_left_out` counts the other linked files that are gone or were not wanted.
    """

    source: str
    manifest: Manifest
    missing: int
    linked_left_out: int
    secrets: SecretCounts
    breaches: list[Breach]


def back_up(app: App, folder: Path, on_missing: OnMissing, *, linked: bool = True) -> BackedUp:
    """Without `linked`, a file that is read in place is copied only if a job still needs it."""
    with _writing_backup(folder), _claimed(folder):
        (folder / DATABASE).touch(mode=0o600)  # The folder may have been there, and open to all.
        (folder / RECORDINGS).mkdir(mode=0o700)
        with closing(Store(folder / DATABASE)) as copy:
            audio = _Audio(app.recordings.storage, FolderStorage(folder / RECORDINGS), linked)
            with audio.copied_ahead(app.store, copy), _deletion_on_hold(app) as require_hold:
                taken_at = datetime.now(UTC)
                with copying.snapshot(app.store.database) as source:
                    rows = copying.copy_tables(source, copy.database, copying.drop_derived).rows
                audio.complete(copy, on_missing, require_hold)
            breaches = copy.audit.breaches()
            copying.make_single_file(copy.database)
        (folder / f"{DATABASE}.lock").unlink(missing_ok=True)
        with (folder / DATABASE).open("rb") as file:
            manifest = Manifest(
                format=FORMAT,
                earmark_version=version("earmark"),
                schema_version=SCHEMA_VERSION,
                taken_at=taken_at,
                database_sha256=hashlib.file_digest(file, "sha256").hexdigest(),
                tenants=rows["tenants"],
                jobs=rows["jobs"],
                recordings=audio.recordings,
                bytes=audio.bytes,
            )
        write_durably(folder / MANIFEST, manifest.model_dump_json(indent=2) + "\n")
    secrets = app.store.webhooks.count_secrets()
    origin = copying.location(app.store.database)
    return BackedUp(origin, manifest, audio.missing, audio.linked_left_out, secrets, breaches)


@dataclass
class _Audio:
    source: Storage
    target: FolderStorage
    linked: bool
    recordings: int = 0
    bytes: int = 0
    missing: int = 0
    linked_left_out: int = 0

    @contextmanager
    def copied_ahead(self, live: Store, copy: Store) -> Iterator[None]:
        """Copy what is there now. After the block, remove what the copied tables do not name."""
        with TemporaryFile("w+", encoding="utf-8", dir=self.target.root.parent) as copied:
            for recording in copying.recordings_with_audio(live.database):
                if recording.storage_key or self.linked:
                    with suppress(Unusable):  # It may have been erased. The snapshot will tell.
                        self._copy(recording)
                        print(recording.tenant, recording.sha256, key_for(recording), file=copied)
            yield
            copied.seek(0)
            for tenant, sha256, key in map(str.split, copied):
                if copy.objects.key_of(tenant, sha256) != key:
                    self.target.delete(key)

    def complete(
        self, copy: Store, on_missing: OnMissing, require_hold: Callable[[], None]
    ) -> None:
        """Copy the audio that the copied tables name and the backup still lacks."""
        for recording in copying.recordings_with_audio(copy.database):
            with copy.database.read() as tx:
                needed = bool(recording.storage_key) or copying.is_awaited(tx, recording)
            if not (needed or self.linked):
                self.linked_left_out += 1
                continue
            try:
                self._copy(recording)
            except Unusable as error:
                require_hold()
                place = recording.storage_key or linked_path(recording.link or "")
                on_missing(place, error.message)
                self.missing += needed
                self.linked_left_out += not needed
                with copy.database.write() as tx:
                    copying.drop_audio(tx, recording, Failure.of(error))
                continue
            self.recordings += 1
            self.bytes += recording.bytes
            if recording.link:
                with copy.database.write() as tx:
                    copying.point_to_storage(tx, recording, key_for(recording))

    def _copy(self, recording: Recording) -> None:
        for seconds in _RETRY_SECONDS:
            try:
                return self._copy_once(recording)
            except DiskFull:
                raise
            except Unavailable:
                time.sleep(seconds)
        return self._copy_once(recording)

    def _copy_once(self, recording: Recording) -> None:
        if not (self.target.root / key_for(recording)).exists():
            key, link = recording.storage_key, recording.link or ""
            chunks = self.source.read(key) if key else read_file(linked_path(link))
            copy_object(chunks, self.target, key_for(recording), recording.sha256)


@contextmanager
def _deletion_on_hold(app: App) -> Iterator[Callable[[], None]]:
    """Keep discarded audio in storage. Yield a function that raises if the hold has expired."""
    store, holder, every = app.store, new_id("bak"), HOLD_TIME.total_seconds() / 8

    def renew(_stopping: object = None) -> None:
        if not store.reserve.run(store.holds.renew, holder):
            raise Unavailable("The backup stalled, and audio was deleted under it. Run it again.")

    store.reserve.run(store.holds.take, holder)
    try:
        with running(Routine("hold", renew, every, every, on_error=lambda error: None)):
            yield renew
    finally:
        with suppress(Unavailable):  # The hold then expires, and a service sweeps.
            store.reserve.run(store.holds.release, holder)
            sweep(store.objects, app.recordings.storage)


@contextmanager
def _writing_backup(folder: Path) -> Iterator[None]:
    try:
        with writing_to(str(folder)):
            yield
    except DiskFull as error:  # Its own message would blame the installation's disk.
        raise DiskFull(f"The disk that holds {folder} has no room for the backup.") from error


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """Take an empty folder, or that of a killed backup. Empty it again if the block fails."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _require_free(folder)
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(folder / _LOCK, blocking=False))
        except Timeout:
            raise Conflict(f"Another backup is writing to {folder}.", code="in_use") from None
        _require_free(folder)  # Another backup may just have finished.
        (folder / INCOMPLETE).touch()
        _clear(folder)
        try:
            yield
        except BaseException:
            _clear(folder)
            raise
        finally:
            (folder / INCOMPLETE).unlink()
            with suppress(OSError):  # Windows removes it on release instead.
                (folder / _LOCK).unlink()


def _require_free(folder: Path) -> None:
    names = {path.name for path in folder.iterdir()} - {_LOCK, "lost+found"}
    if MANIFEST in names or (names and INCOMPLETE not in names):
        message = f"{folder} is not empty. Give each backup a folder of its own."
        raise Conflict(message, code="target_not_empty")


def _clear(folder: Path) -> None:
    for path in (*folder.glob(f"{MANIFEST}*"), *folder.glob(f"{DATABASE}*")):
        path.unlink()
    with suppress(FileNotFoundError):
        shutil.rmtree(folder / RECORDINGS)
