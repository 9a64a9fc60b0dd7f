"""The names that an export of calls is asked for with."""

from pathlib import PurePath
from typing import Literal

from earmark.domain.errors import InvalidRequest

TableName = Literal["calls", "segments", "words", "rules"]
TableFormat = Literal["csv", "jsonl", "parquet"]

TOKEN_HEADER = "Export-Token"

_BY_EXTENSION: dict[str, TableFormat] = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}


def format_of(file: PurePath) -> TableFormat:
    if format := _BY_EXTENSION.get(file.suffix.lower()):
        return format
    raise InvalidRequest(
        f"The format of {file} is unclear. End its name in .csv, .jsonl or .parquet, "
        "or give the format."
    )
