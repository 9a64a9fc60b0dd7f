"""A CSV that lists recordings, with their external ids, call times and metadata."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any

from earmark.domain.errors import InvalidRequest
from earmark.jobs.lists.sheet import Row, Sheet, invalid, read_sheet
from earmark.jobs.lists.times import BadTime, Calendar

LIST_SUFFIXES = (".csv", ".tsv")

# Of each kind, the first heading that a list has is used. Any other column is metadata.
_FILE = ("file", "filepath", "path", "filename", "audiofile", "audio", "recording")
_ID = ("externalid", "callid", "id")
_MOMENT = ("recordedat", "startedat", "datetime", "timestamp")
_DATE = ("calldate", "startdate", "date")
_TIME = ("calltime", "starttime", "time")

_HEADER_WITHIN_BYTES = 1 << 16
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+")


class NoList(InvalidRequest):
    """The table has no file column, so it is about something else."""

    code = "invalid_list"


@dataclass(frozen=True)
class Listed:
    """`relative` is the file's place under the list. `details` are fields of its submission."""

    path: Path
    relative: PurePath
    details: dict[str, Any]


def read_listing(
    path: Path,
    calendar: Calendar,
    note: Callable[[str], None],
    content: bytes | None = None,
    exists: Callable[[Path], bool] = os.path.lexists,
) -> list[Listed]:
    """Read a call list. An error in any row refuses all of it, before anything is sent.

    For a list in an archive, `content` and `exists` stand in for the disk.
    """
    if content is not None and not _has_file_column(path, content):
        raise _no_list(path)
    sheet = read_sheet(path, _rate_header, content)
    file = sheet and _column(sheet.columns, _FILE)
    if not sheet or not file:
        raise _no_list(path)
    id, when = _column(sheet.columns, _ID), _time_columns(sheet)
    for row in sheet.rows:
        _check(path, row, file, id)
    spelt = {r.line: " ".join(r.cells[c] for c in when if c in r.cells) for r in sheet.rows}
    try:
        times = calendar.read({line: text for line, text in spelt.items() if text}, note)
    except BadTime as error:
        raise invalid(path, error.problem, error.line) from None
    paths = _paths(path.parent, [row.cells[file] for row in sheet.rows], exists)
    calls = []
    for row, found in zip(sheet.rows, paths, strict=True):
        details = {
            "external_id": row.cells.get(id or ""),
            "recorded_at": times[row.line].isoformat() if row.line in times else None,
            "metadata": {k: v for k, v in row.cells.items() if k not in (file, id, *when)},
        }
        given = {name: value for name, value in details.items() if value}
        calls.append(Listed(found, _mirrored(found, path.parent), given))
    return calls


def _no_list(path: Path) -> NoList:
    return NoList(f"{path}: found no header with a file column, such as: file,id,recorded_at")


def _has_file_column(path: Path, content: bytes) -> bool:
    """Look without minding the encoding, which is a fault only in a table that is a call list."""
    encoding = "utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8"
    start = content[:_HEADER_WITHIN_BYTES].decode(encoding, "replace").encode()
    try:
        return read_sheet(path, _rate_header, start) is not None
    except InvalidRequest:  # It was found, and a row that was cut here or elsewhere is wrong.
        return True


def _column(columns: Sequence[str], headings: Sequence[str]) -> str | None:
    squeezed = {column.replace("_", ""): column for column in columns}
    return next((squeezed[heading] for heading in headings if heading in squeezed), None)


def _rate_header(columns: Sequence[str]) -> int:
    known = [_column(columns, kind) is not None for kind in (_FILE, _ID, _MOMENT + _DATE + _TIME)]
    return sum(known) if known[0] else 0


def _time_columns(sheet: Sheet) -> list[str]:
    """Return the column with both date and time, or else the column for each."""
    if moment := _column(sheet.columns, _MOMENT):
        return [moment]
    return [column for kind in (_DATE, _TIME) if (column := _column(sheet.columns, kind))]


def _check(path: Path, row: Row, file: str, id: str | None) -> None:
    if file not in row.cells or "\0" in row.cells[file]:
        raise invalid(path, f'the column "{file}" names no file.', row.line)
    if rounded := _ROUNDED_NUMBER.fullmatch(row.cells.get(id or "", "")):
        problem = f"the spreadsheet has rounded the id to {rounded[0]}. Format its column as text."
        raise invalid(path, problem, row.line)


def _paths(folder: Path, cells: Sequence[str], exists: Callable[[Path], bool]) -> list[Path]:
    # Explorer's "Copy as path" adds quotes. Windows' rules read either kind of slash.
    spelt = [PureWindowsPath(cell.strip('"')) for cell in cells]
    foreign = [path.parts for path in spelt if path.drive and os.name != "nt"]
    skipped = _folders_above(folder, foreign, exists)
    paths = []
    for written in spelt:
        is_moved = skipped and written.drive
        paths.append(folder / (Path(*written.parts[skipped:]) if is_moved else written.as_posix()))
    return paths


def _folders_above(
    folder: Path, paths: Sequence[tuple[str, ...]], exists: Callable[[Path], bool]
) -> int:
    """Count the leading parts of another machine's paths that stand for the list's own folder.

    They must be the same for all paths, or two different files could be taken for one.
    """
    for count in range(1, min(map(len, paths), default=0)):
        if len({PureWindowsPath(*parts[:count]) for parts in paths}) > 1:
            break
        if any(exists(folder.joinpath(*parts[count:])) for parts in paths):
            return count
    return 0


def _mirrored(path: Path, folder: Path) -> PurePath:
    """Return the output's relative path, never with a `..` that leaves the output folder."""
    file, root = (Path(os.path.normpath(each.absolute())) for each in (path, folder))
    return file.relative_to(root) if root in file.parents else PurePath(file.name or "recording")
