"""The options and the printing helpers that most commands use."""

import json
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from earmark.domain.errors import EarmarkError
from earmark.domain.serializing import json_default

if TYPE_CHECKING:
    from rich.console import Console

    from earmark.app import App

# C0 and C1 controls, line separators, bidirectional overrides and isolates, and undecodable bytes.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

WorkersOption = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", min=1, help="Files at a time. Default: one a core."),
]
TenantOption = Annotated[str, typer.Option("--tenant", metavar="NAME", help="Whose jobs.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def open_app() -> "App":
    from earmark.app import App
    from earmark.settings import Settings

    with starting():
        return App(Settings())


@contextmanager
def starting() -> Iterator[None]:
    """Reduce a failure to one line. At this stage its cause is a setting or the machine."""
    try:
        yield
    except Exception as error:
        if isinstance(error, EarmarkError) or sys.flags.dev_mode:
            raise
        cause = getattr(error, "orig", error)  # The database driver's, without the statement.
        reason = str(cause).strip().partition("\n")[0].rstrip(".")
        raise EarmarkError(f"Cannot start: {reason} ({type(cause).__name__}).") from error


@cache
def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    # Without markup, a file name with brackets is only a file name.
    terminal = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not terminal.is_terminal:
        terminal.width = 10_000  # Piped output must keep each row on one line.
    return terminal


def printable(text: object) -> str:
    """Replace each character that a terminal would obey, and not show, with U+FFFD."""
    return _UNPRINTABLE.sub("\ufffd", str(text))


def say(text: str, style: str | None = None) -> None:
    """Print a message on standard error, which leaves standard output to results."""
    console(stderr=True).print(printable(text), style=style, soft_wrap=True)


def say_lines(text: str, style: str | None = None) -> None:
    for line in text.rstrip("\n").split("\n"):
        say(line, style)


def show_uncaught(_kind: object, error: BaseException, _frames: object) -> None:
    """Print a traceback as text, since an error's message may quote a file's name."""
    say_lines("".join(traceback.format_exception(error)))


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
