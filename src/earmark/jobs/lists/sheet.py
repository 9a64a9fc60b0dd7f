"""Reading a table as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import regex

from earmark.domain.errors import InvalidRequest

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 50


@dataclass(frozen=True)
class Row:
    """`cells` has those that are filled, by column name."""

    line: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Sheet:
    columns: Sequence[str]
    rows: Sequence[Row]


def read_sheet(
    path: Path, rate_header: Callable[[Sequence[str]], int], content: bytes | None = None
) -> Sheet | None:
    """Read a table under its best-rated header line. Return None if no line rates above 0."""
    lines = io.StringIO(_read(path, content), newline=None).readlines()
    stated = re.match(r'"?sep=(.)', lines[0], re.IGNORECASE) if lines else None
    best, start, separator, columns = (0, 0), 0, ",", list[str]()
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for candidate in stated[1] if stated else _SEPARATORS:
            names = _names(line, candidate)
            rating = (rate_header(names), sum(map(bool, names)))
            if rating[0] and rating > best:
                best, start, separator, columns = rating, number, candidate, names
    if not columns:
        return None
    if twice := next((name for name in columns if name and columns.count(name) > 1), None):
        raise invalid(path, f'two columns are called "{twice}". Rename one.', start + 1)
    return Sheet(columns, _rows(path, lines, start + 1, separator, columns))


def invalid(path: Path, problem: str, line: int | None = None) -> InvalidRequest:
    place = f"{path}, line {line}" if line else path
    return InvalidRequest(f"{place}: {problem}", code="invalid_list")


def _read(path: Path, content: bytes | None) -> str:
    try:
        return (path.read_bytes() if content is None else content).decode("utf-8-sig")
    except OSError as error:
        raise invalid(path, f"cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise invalid(path, 'this is not UTF-8 text. Save it as "CSV UTF-8".') from error


def _names(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [_name(cell) for cell in cells]


def _name(heading: str) -> str:
    """Turn `Agent Name`, `agentName` or `AGENT-NAME` into `agent_name`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return "_".join(regex.findall(r"[\p{L}\p{M}\p{N}]+", spaced.lower()))


def _rows(
    path: Path, lines: list[str], start: int, separator: str, columns: Sequence[str]
) -> list[Row]:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], start + 1
    try:
        for cells in reader:
            pairs = zip_longest(columns, map(str.strip, cells), fillvalue="")
            filled = {name: cell for name, cell in pairs if cell}
            if "" in filled:
                problem = f'"{filled[""]}" has no heading. Name its column, or if it is part'
                raise invalid(path, f"{problem} of the cell before, put that in quotes.", line)
            is_header_again = all(_name(cell) == name for name, cell in filled.items())
            if filled and not is_header_again:
                rows.append(Row(line, filled))
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise invalid(path, f"a quotation mark is out of place ({error}).", line) from error
    return rows
