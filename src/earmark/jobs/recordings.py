"""Creating recordings from files, and checking later that their content has not changed."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO

from earmark.audio import refusals
from earmark.audio.formats import legs as joined
from earmark.audio.formats import signatures
from earmark.db.calls.objects import Copy, Objects, audio_expired
from earmark.domain.errors import InvalidRequest, ReadInterrupted, Unreadable, Unusable
from earmark.domain.ids import random_id
from earmark.domain.jobs import Recording
from earmark.domain.options import AudioInfo, FileLimits
from earmark.domain.raw import RawFormat
from earmark.storage import Storage, Upload, new_key
from earmark.storage.links import link_to, linked_path

_CHUNK_BYTES = 1 << 20
_PULSE_SECONDS = 0.1


@dataclass(frozen=True)
class Leg:
    """One side of a call. `raw_format` is the one that the user gave."""

    name: str
    file: BinaryIO
    raw_format: RawFormat | None = None


@dataclass(frozen=True)
class Recordings:
    """Headerless audio is read in the `raw_format` given, or else the one that its name implies."""

    storage: Storage
    limits: FileLimits
    objects: Objects

    def link(self, tenant: str, path: Path, raw_format: RawFormat | None = None) -> Recording:
        """Make a recording that points to the file, without copying it."""
        with explaining_errors(), open_regular(path) as file:
            # Before the slow hash, as it may refuse.
            seconds, raw_format = _probe(file, self.limits, path.name, raw_format)
            recording = Recording(random_id("rec"), tenant, _hash(file), file.tell(), seconds)
            return replace(recording, link=link_to(path), raw_format=raw_format)

    def copy(self, tenant: str, path: Path, raw_format: RawFormat | None = None) -> Recording:
        """Put a file in storage, where workers on other machines can reach it."""
        linked = self.link(tenant, path, raw_format)
        key = self.objects.key_of(tenant, linked.sha256)
        with suppress(FileNotFoundError, Unreadable):
            if key and self.storage.size(key) == linked.bytes:
                return replace(Copy(**vars(linked)), storage_key=key, link=None, shared=True)
        with self.storage.receive() as upload, explaining_errors(), open_regular(path) as file:
            for chunk in _chunks(file):
                upload.write(chunk)
            return self.keep(self.describe(tenant, upload, path.name, raw_format), upload)

    def describe(
        self, tenant: str, upload: Upload, name: str = "", raw_format: RawFormat | None = None
    ) -> Recording:
        """Probe an upload and return its recording, without storing it."""
        with upload.path.open("rb") as file:
            seconds, raw_format = _probe(file, self.limits, name, raw_format)
        recording = Recording(random_id("rec"), tenant, upload.sha256, upload.size, seconds)
        return replace(recording, raw_format=raw_format)

    def reread(self, recording: Recording, name: str, raw_format: RawFormat | None) -> Recording:
        """Return a stored recording as if it had just been sent with this name and format."""
        named = RawFormat.for_name(name)
        if named == RawFormat.for_name(recording.name or ""):
            named = None  # The same extension again does not undo a format given at the upload.
        wanted = raw_format or named or recording.likely_format
        if wanted is None or wanted == recording.raw_format:
            return recording
        if recording.raw_format is None and signatures.has_header(self._head(recording)):
            return recording
        seconds = wanted.seconds(recording.bytes)
        return replace(recording, raw_format=wanted, estimated_seconds=seconds)

    def join_legs(self, legs: Sequence[Leg], into: Upload) -> None:
        """Write the legs of a call as one file, which is read as a channel for each."""
        if not 0 < len(legs) <= joined.MAX_LEGS:
            raise InvalidRequest(f"A call has from 1 to {joined.MAX_LEGS} legs.")
        entries = [self._entry(leg) for leg in legs]
        header = joined.header(entries)
        size = len(header) + sum(size for _, size in entries)
        refusals.check_size(size, self.limits)
        into.write(header)
        for leg in legs:
            for chunk in _chunks(leg.file):
                into.write(chunk)
        if into.size != size:
            raise _changed()

    def keep(self, recording: Recording, upload: Upload) -> Copy:
        """Store the upload, unless the tenant has it intact. It is swept if it is never saved."""
        copy = Copy(**vars(recording))
        earlier = self.objects.key_of(recording.tenant, recording.sha256)
        if earlier is None:
            self.objects.require_room(copy)
        elif self._holds(earlier, recording.sha256):
            return replace(copy, storage_key=earlier, shared=True)
        return replace(copy, storage_key=self.store(recording.tenant, upload), replaces=earlier)

    def keep_derived(self, recording: Recording, name: str, upload: Upload) -> str:
        """Store something made from a recording, for as long as that is kept. Returns its key."""
        key = self.store(recording.tenant, upload)
        return self.objects.attach(recording.tenant, recording.id, name, key)

    def check(self, recording: Recording) -> None:
        """Raise unless the recording still exists and is within the limits, without reading it.

        Its type was probed on arrival, and the worker's hash check shows that it is unchanged.
        """
        with explaining_errors():
            key = recording.storage_key
            size = self.storage.size(key) if key else _linked(recording).stat().st_size
        if size != recording.bytes:
            raise _changed()
        refusals.check_size(recording.bytes, self.limits)
        if recording.estimated_seconds > self.limits.max_seconds:
            raise refusals.too_long(self.limits)

    @contextmanager
    def verified(
        self, recording: Recording, pulse: Callable[[], None] = lambda: None
    ) -> Iterator[Path]:
        """Do as `intact` does, and also probe the recording against today's limits."""
        with self.intact(recording, pulse) as path:
            self.inspect(recording, path, pulse)
            yield path

    def inspect(self, recording: Recording, path: Path, pulse: Callable[[], None]) -> AudioInfo:
        """Probe the file that `intact` gave against today's limits."""
        with explaining_errors(), open_regular(path) as file:
            return _probe_aside(file, self.limits, recording.likely_format, pulse)

    @contextmanager
    def intact(
        self, recording: Recording, pulse: Callable[[], None] = lambda: None
    ) -> Iterator[Path]:
        """Yield the path of the recording's bytes. Raise if they change before the block ends.

        `pulse` is called often while a large file is read.
        """
        key = recording.storage_key
        with ExitStack() as held:
            with explaining_errors():
                found = self.storage.as_file(key, pulse) if key else nullcontext(_linked(recording))
                path = held.enter_context(found)
            before = _require_unchanged(recording, path, pulse)
            yield path
            with explaining_errors():
                after = path.stat()
            if (after.st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
                if key is None:
                    raise _changed()
                _require_unchanged(recording, path, pulse)  # A restore may have rewritten it.

    def _entry(self, leg: Leg) -> tuple[RawFormat | None, int]:
        try:
            if _head(leg.file).startswith(signatures.LEGS):
                raise refusals.unreadable("it holds several legs already")
            _, raw_format = _probe(leg.file, self.limits, leg.name, leg.raw_format)
        except Unusable as error:
            raise Unusable(f"{leg.name}: {error.message}", code=error.code) from error
        return raw_format, leg.file.seek(0, os.SEEK_END)

    def _head(self, recording: Recording) -> bytes:
        with explaining_errors():
            if key := recording.storage_key:
                stop = min(recording.bytes, signatures.HEAD_BYTES)
                with closing(self.storage.read(key, 0, stop)) as chunks:
                    return b"".join(chunks)
            with open_regular(_linked(recording)) as file:
                return _head(file)

    def store(self, tenant: str, upload: Upload) -> str:
        """Store an upload under a new key. It is swept unless that key is then saved."""
        key = new_key(tenant)
        # Reserve first, so that the sweeper finds the object if this process dies.
        self.objects.reserve(tenant, key)
        self.storage.keep(key, upload)
        return key

    def _holds(self, key: str, sha256: str) -> bool:
        digest = hashlib.sha256()
        try:
            for chunk in self.storage.read(key):
                digest.update(chunk)
        except (FileNotFoundError, PermissionError, ReadInterrupted, Unreadable):
            return False
        return digest.hexdigest() == sha256


def _probe(
    file: BinaryIO, limits: FileLimits, name: str, given: RawFormat | None
) -> tuple[float, RawFormat | None]:
    """Return a file's length, and its format if it has no header."""
    head = _head(file)
    has_header = signatures.has_header(head)
    raw_format = None if has_header else given or RawFormat.for_name(name)
    try:
        return _probe_aside(file, limits, raw_format).seconds, raw_format
    except Unusable as error:
        is_unknown = not (has_header or raw_format or error.code in ("empty_file", "too_large"))
        if is_unknown and (clearer := refusals.by_name(name, head)):
            raise clearer from error
        raise


def _head(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read(signatures.HEAD_BYTES)


def probe_seconds(
    file: BinaryIO,
    limits: FileLimits,
    pulse: Callable[[], None] = lambda: None,
    raw_format: RawFormat | None = None,
) -> float:
    return _probe_aside(file, limits, raw_format, pulse).seconds


def _probe_aside(
    file: BinaryIO,
    limits: FileLimits,
    raw_format: RawFormat | None,
    pulse: Callable[[], None] = lambda: None,
) -> AudioInfo:
    from earmark.audio.probe import probe  # FFmpeg's libraries are slow to load.

    file.seek(0)
    # Ctrl-C is raised in the main thread, and PyAV drops it if FFmpeg is just then reading.
    with ThreadPoolExecutor(1) as aside:
        probing = aside.submit(probe, file, limits, raw_format)
        while not wait([probing], _PULSE_SECONDS).done:
            pulse()
        return probing.result()


def _linked(recording: Recording) -> Path:
    if recording.link is None:
        raise audio_expired()
    return linked_path(recording.link)


def _require_unchanged(
    recording: Recording, path: Path, pulse: Callable[[], None]
) -> os.stat_result:
    with explaining_errors(), open_regular(path) as file:
        found = os.fstat(file.fileno())
        if found.st_size != recording.bytes or _hash(file, pulse) != recording.sha256:
            raise _changed()
    return found


def open_regular(path: Path) -> BufferedReader:
    if path.exists() and not path.is_file():  # Opening a pipe would wait for ever.
        raise Unusable("It is not a regular file.", code="unreadable_file")
    return path.open("rb")


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, _CHUNK_BYTES), b"")


def _hash(file: BinaryIO, pulse: Callable[[], None] = lambda: None) -> str:
    digest = hashlib.sha256()
    for chunk in _chunks(file):
        digest.update(chunk)
        pulse()
    return digest.hexdigest()


def _changed() -> Unusable:
    return Unusable("The file has changed since it was submitted.", code="recording_changed")


@contextmanager
def explaining_errors() -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError) as error:
        raise Unusable("The file is no longer there.", code="recording_missing") from error
    except PermissionError as error:
        raise Unusable("There is no permission to read it.", code="unreadable_file") from error
