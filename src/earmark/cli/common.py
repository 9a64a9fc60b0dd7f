"""The options and the printing helpers that most commands use."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from earmark.domain.serializing import json_default

if TYPE_CHECKING:
    from rich.console import Console

    from earmark.app import App

WorkersOption = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", min=1, help="Files at a time. Default: one a core."),
]
TenantOption = Annotated[str, typer.Option("--tenant", metavar="NAME", help="Whose jobs.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def open_app() -> "App":
    from earmark.app import App
    from earmark.settings import Settings

    return App(Settings())


@cache
def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    # Without markup, a file name with brackets is only a file name.
    terminal = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not terminal.is_terminal:
        terminal.width = 10_000  # Piped output must keep each row on one line.
    return terminal


def printable(text: object) -> str:
    """Replace control characters and undecodable bytes, which must not reach a terminal."""
    return "".join("\ufffd" if unicodedata.category(c) in ("Cc", "Cs") else c for c in str(text))


def say(text: str, style: str | None = None) -> None:
    """Print a message on standard error, which leaves standard output to results."""
    console(stderr=True).print(printable(text), style=style, soft_wrap=True)


def show(text: str = "", style: str | None = None) -> None:
    console().print(printable(text), style=style, soft_wrap=True)


def show_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.table import Table

    table = Table(box=None, show_header=any(headers), pad_edge=False, header_style="bold")
    for number, header in enumerate(headers):
        table.add_column(header, overflow="fold", no_wrap=number == 0)
    for row in rows:
        table.add_row(*("" if cell is None else printable(cell) for cell in row))
    console().print(table)


def show_json(value: object) -> None:
    print(json.dumps(value, default=json_default), flush=True)


def clock_time(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def moment(when: datetime | None) -> str:
    return f"{when:%Y-%m-%d %H:%M:%S}Z" if when else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
