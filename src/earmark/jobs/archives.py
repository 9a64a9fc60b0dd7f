"""Reading ZIP and tar files member by member, within limits.

    with Archive(lambda: path.open("rb"), limits, scratch) as archive:
        for member in archive.members():
            with member.open() as file:
                ...

A member's name is only ever a label. Its bytes go to a temporary file that has no name.
"""

import bz2
import gzip
import lzma
import os
import re
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, BinaryIO, Self, cast

from earmark.domain.disks import writing_to
from earmark.domain.errors import Unusable

ARCHIVE_SUFFIX = re.compile(r"(?<=.)\.(zip|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz))\Z", re.IGNORECASE)

_ZIP_MAGIC = (b"PK\3\4", b"PK\5\6")
# Office files, e-books and programs are ZIP files too, and begin with one of these members.
_DOCUMENT_PARTS = (
    *(b"[Content_Types].xml", b"_rels/", b"docProps/", b"word/", b"xl/", b"ppt/"),
    *(b"mimetype", b"META-INF/", b"AndroidManifest.xml"),
)
_DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
# What the standard library's readers raise on damaged input.
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError),
    *(ValueError, IndexError, OverflowError, RuntimeError),
)
_CHUNK_BYTES = 1 << 16
# zipfile expands all that it reads of these at once, and bzip2 packs 45 MB into 50 bytes.
_ZIP_STEP_BYTES = {zipfile.ZIP_BZIP2: 64, zipfile.ZIP_LZMA: 4096}
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, *_ZIP_STEP_BYTES)
_DIRECTORY_BYTES_AN_ENTRY = 512
_MAX_PART_BYTES = 200
_MAX_FOLDER_BYTES = 600
_UNSAFE = re.compile(r'[\0-\x1f\x7f<>:"|?*]' if os.name == "nt" else r"[\0-\x1f\x7f]")

_Entry = zipfile.ZipInfo | tarfile.TarInfo


@dataclass(frozen=True)
class ArchiveLimits:
    """Entries and bytes are counted with those of nested archives. A depth of 1 allows none."""

    max_entries: int = 100_000
    max_bytes: int = 50_000_000_000
    max_depth: int = 3


class PastLimit(Unusable):
    code = "archive_too_large"


@dataclass(frozen=True, eq=False)
class Member:
    """A file in an archive. `open` unpacks it to a temporary file, or raises `Unusable`.

    `name` is relative and has no `..`. A nested archive is a folder in it. Two members may have one
    name. The part of an archive that cannot be read is a member too, with the name of that archive,
    which for the outermost is empty. `skip` says that it will not be opened after all.
    """

    name: PurePosixPath
    size: int
    open: Callable[[], BinaryIO]
    skip: Callable[[], None] = lambda: None


def is_archive(file: BinaryIO) -> bool:
    """Tell by its first bytes whether a seekable file is a ZIP or tar file, and rewind it."""
    try:
        head = _head(file)
        if head.startswith(_ZIP_MAGIC):
            return not head[30:].startswith(_DOCUMENT_PARTS)
        tarfile.TarInfo.frombuf(_decompressed(file).read(tarfile.BLOCKSIZE), "utf-8", "replace")
    except _DAMAGE:
        return False
    finally:
        file.seek(0)
    return True


def folder_name(name: str) -> str:
    """Return the name of the folder that an archive stands for: export for export.tar.gz."""
    stem = ARCHIVE_SUFFIX.sub("", name)
    return stem if stem.strip(".") else name


@dataclass
class _Budget:
    limits: ArchiveLimits
    entries: int = 0
    bytes: int = 0

    def spend(self, entries: int, size: int) -> None:
        self.entries, self.bytes = self.entries + entries, self.bytes + max(size, 0)
        if self.entries > self.limits.max_entries:
            raise PastLimit(
                f"The archive has more than {self.limits.max_entries:,} entries "
                "(EARMARK_MAX_ARCHIVE_ENTRIES)."
            )
        if self.bytes > self.limits.max_bytes:
            raise PastLimit(
                f"The archive unpacks to more than {self.limits.max_bytes:,} bytes "
                "(EARMARK_MAX_ARCHIVE_SIZE)."
            )


class Archive:
    """An archive that is open only while it is being read, so that a run can hold thousands.

    Reading each member once takes linear time in any order. A compressed tar file can only be read
    forward, so members that are passed before their turn wait in a temporary file in `scratch`.
    """

    def __init__(
        self, open: Callable[[], BinaryIO], limits: ArchiveLimits, scratch: Path | None = None
    ) -> None:
        self._open, self._limits, self._scratch = open, limits, scratch
        self._exits = ExitStack()
        self._reader: zipfile.ZipFile | tarfile.TarFile | None = None
        self._is_forward_only = self._is_listing = False
        self._entries: list[_Entry] = []
        self._nested: list[Archive] = []
        self._unread: set[int] = set()
        self._next = 0
        self._aside: BinaryIO | None = None
        self._waiting: dict[int, tuple[int, int]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for nested in self._nested:
            nested.close()
        self._release()

    def members(self, wanted: Callable[[Member], bool] = lambda _: True) -> list[Member]:
        """List the files once, or raise `PastLimit`. Links, devices and hidden files are left out.

        `wanted` may open the member that it is asked about, at no extra cost.
        """
        return self._list(PurePosixPath(), wanted, _Budget(self._limits), depth=1)

    def _list(
        self, folder: PurePosixPath, wanted: Callable[[Member], bool], budget: _Budget, depth: int
    ) -> list[Member]:
        members: list[Member] = []
        self._is_listing = True
        try:
            for name, size, entry in self._files(budget):
                index = len(self._entries)
                self._entries.append(entry)
                unpack, skip = partial(self._unpack, index), partial(self._finish, index)
                member = Member(folder / name, size, unpack, skip)
                if not ARCHIVE_SUFFIX.search(name.name):
                    found = [member] if wanted(member) else []
                elif depth < self._limits.max_depth:
                    self._nested.append(Archive(member.open, self._limits, self._scratch))
                    found = self._nested[-1]._list(member.name, wanted, budget, depth + 1)
                else:
                    raise PastLimit(
                        f"Archives are nested more than {self._limits.max_depth} deep "
                        "(EARMARK_MAX_ARCHIVE_DEPTH)."
                    )
                if found:
                    members += found
                    self._unread.add(index)
        except PastLimit:
            raise
        except Unusable as error:
            members.append(Member(folder, 0, partial(_refuse, error.message, error.code)))
        finally:
            self._is_listing = False
            self._release()
        return members

    def _files(self, budget: _Budget) -> Iterator[tuple[PurePosixPath, int, _Entry]]:
        with _reading("The archive is damaged or cut short, so calls may be missing from it."):
            reader = self._opened()
            if isinstance(reader, zipfile.ZipFile):
                entries = _zip_files(reader, budget)
            else:
                entries = _tar_files(reader, budget)
            for written, size, entry in entries:
                if name := _cleaned(written):
                    yield name, size, entry

    def _opened(self) -> zipfile.ZipFile | tarfile.TarFile:
        if self._reader is None:
            file = self._exits.enter_context(self._open())
            if _head(file).startswith(_ZIP_MAGIC):
                most = 2 * _CHUNK_BYTES + self._limits.max_entries * _DIRECTORY_BYTES_AN_ENTRY
                self._reader = zipfile.ZipFile(cast(BinaryIO, _Guard(file, most)))
            else:
                stream = _decompressed(file)
                self._is_forward_only = stream is not file
                guarded = cast(BinaryIO, _Guard(stream, _CHUNK_BYTES))
                self._reader = tarfile.TarFile(fileobj=guarded, encoding="utf-8")
        return self._reader

    def _release(self) -> None:
        self._exits.close()
        self._reader, self._aside, self._waiting, self._next = None, None, {}, 0

    def _unpack(self, index: int) -> BinaryIO:
        file = temporary_file(self._scratch)
        try:
            self._write(self._chunks(index), file)
            file.seek(0)
        except BaseException:
            file.close()
            raise
        finally:
            self._finish(index)
        return file

    def _finish(self, index: int) -> None:
        self._unread.discard(index)
        self._waiting.pop(index, None)
        if not self._unread and not self._is_listing:
            self._release()

    def _chunks(self, index: int) -> Iterator[bytes]:
        if self._aside and index in self._waiting:
            start, end = self._waiting.pop(index)
            for position in range(start, end, _CHUNK_BYTES):
                self._aside.seek(position)
                yield self._aside.read(min(_CHUNK_BYTES, end - position))
            if not self._waiting:
                self._aside.truncate(0)
            return
        if self._is_forward_only and not self._is_listing:
            for passed in range(self._next, index):
                if passed in self._unread and passed not in self._waiting:
                    self._set_aside(passed)
            self._next = index + 1
        yield from self._read(self._entries[index])

    def _set_aside(self, index: int) -> None:
        self._aside = self._aside or self._exits.enter_context(temporary_file(self._scratch))
        start = self._aside.seek(0, os.SEEK_END)
        with suppress(Unusable):  # It will fail again in its turn, and be reported then.
            self._write(self._read(self._entries[index]), self._aside)
            self._waiting[index] = start, self._aside.tell()

    def _write(self, chunks: Iterator[bytes], file: BinaryIO) -> None:
        with writing_to("a temporary file"):
            file.writelines(chunks)
            file.flush()

    def _read(self, entry: _Entry) -> Iterator[bytes]:
        with _reading("This file is damaged in its archive."):
            reader, step = self._opened(), _CHUNK_BYTES
            stream: Any
            if isinstance(reader, zipfile.ZipFile) and isinstance(entry, zipfile.ZipInfo):
                _require_readable(entry)
                stream = reader.open(entry)
                stream.MIN_READ_SIZE = step = _ZIP_STEP_BYTES.get(entry.compress_type, step)
            elif isinstance(reader, tarfile.TarFile) and isinstance(entry, tarfile.TarInfo):
                stream = reader.extractfile(entry)
            else:
                raise EOFError("the archive was replaced")
            with stream:
                yield from iter(partial(stream.read1, step), b"")


def temporary_file(folder: Path | None) -> BinaryIO:
    """Open a file that has no name, so that a killed process leaves nothing behind."""
    with writing_to("a temporary file"):
        return cast(BinaryIO, tempfile.TemporaryFile(dir=folder))


class _Guard:
    """Refuses a huge read. zipfile and tarfile read a header whole, whatever size it claims."""

    def __init__(self, file: IO[bytes], most: int) -> None:
        self._file, self._most = file, most
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable
        self.last_read = b""

    def read(self, size: int = -1) -> bytes:
        if size > self._most:
            raise PastLimit("The archive has too many entries, or their names are too long.")
        data = self._file.read(size if size >= 0 else self._most)
        self.last_read = data[: tarfile.BLOCKSIZE]
        return data


def _zip_files(reader: zipfile.ZipFile, budget: _Budget) -> Iterator[tuple[str, int, _Entry]]:
    entries = reader.infolist()
    budget.spend(len(entries), sum(entry.file_size for entry in entries))
    for entry in entries:
        name = entry.filename
        if not entry.flag_bits & 0x800:  # macOS and Linux write UTF-8 without saying so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        is_file = stat.S_IFMT(entry.external_attr >> 16) in (0, stat.S_IFREG, stat.S_IFIFO)
        if is_file and not name.endswith(("/", "\\")):  # `zip` marks what it was piped as a FIFO.
            yield name, entry.file_size, entry


def _tar_files(reader: tarfile.TarFile, budget: _Budget) -> Iterator[tuple[str, int, _Entry]]:
    start = 0
    while entry := reader.next():
        if reader.offset <= start or entry.size < 0:
            raise tarfile.ReadError("a negative size")
        # Long names and attributes take room too, and a sparse file takes less than its size.
        budget.spend(1, max(entry.size, reader.offset - start - 4 * tarfile.BLOCKSIZE))
        # tarfile would keep every attribute, and copy the archive's own to each entry.
        start, entry.pax_headers, reader.pax_headers = reader.offset, {}, {}
        if entry.isreg():
            name = entry.name.encode(errors="surrogateescape")
            try:
                decoded = name.decode()
            except UnicodeDecodeError:
                decoded = name.decode("cp1252", "replace")
            yield decoded, entry.size, entry
    # tarfile takes a damaged header for the end, and never reaches the compressor's checksum.
    stream = cast(_Guard, reader.fileobj)
    if stream.last_read != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("no end mark")
    while padding := stream.read(_CHUNK_BYTES):
        if padding.strip(b"\0"):
            raise tarfile.ReadError("data after the end mark")
        budget.spend(0, len(padding) if len(padding) == _CHUNK_BYTES else 0)


def _require_readable(entry: zipfile.ZipInfo) -> None:
    if entry.flag_bits & 1:
        message = "This file is encrypted in its archive. Unpack it with its password first."
        raise Unusable(message, code="encrypted_archive")
    if entry.compress_type not in _ZIP_METHODS:
        message = "This file is packed by a method that earmark cannot read. Unpack it first."
        raise Unusable(message, code="unsupported_archive")


def _cleaned(written: str) -> PurePosixPath | None:
    """Make a name relative and fit for any file system. Return None for a hidden file."""
    parts = re.split(r"[/\\]", re.sub(r"\A[A-Za-z]:(?=[/\\])", "", written))
    parts = [_UNSAFE.sub("_", part) for part in parts if part.strip(". ")]
    if any(part.startswith(".") or part == "__MACOSX" for part in parts):
        return None
    *folders, name = map(_shortened, parts or ["recording"])
    folder = "/".join(folders).encode()[:_MAX_FOLDER_BYTES].decode(errors="ignore")
    return PurePosixPath(folder, name)


def _shortened(part: str) -> str:
    """Drop the middle of a long name. Its end has the extension and the leg."""
    whole, half = part.encode(), _MAX_PART_BYTES // 2
    if len(whole) <= _MAX_PART_BYTES:
        return part
    return (whole[:half] + b"~" + whole[-half:]).decode(errors="ignore")


def _head(file: BinaryIO) -> bytes:
    file.seek(0)
    head = file.read(64)
    file.seek(0)
    return head


def _decompressed(file: BinaryIO) -> BinaryIO:
    head = _head(file)
    opener = next((o for magic, o in _DECOMPRESSORS.items() if head.startswith(magic)), None)
    return cast(BinaryIO, opener(file)) if opener else file


@contextmanager
def _reading(problem: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise Unusable(problem, code="damaged_archive") from error


def _refuse(message: str, code: str) -> BinaryIO:
    raise Unusable(message, code=code)
