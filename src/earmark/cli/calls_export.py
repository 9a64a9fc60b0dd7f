"""`earmark calls export`"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, cast

import typer

from earmark.cli.calls_options import (
    Place,
    call_filter,
    chosen_place,
    filter_keywords,
    option_groups,
)
from earmark.cli.common import open_app, say
from earmark.cli.evaluating import evaluate_calls
from earmark.domain.access_log import Action
from earmark.domain.calls import CallFilter
from earmark.domain.disks import file_lock, write_durably, writing_to
from earmark.domain.errors import DiskFull, InvalidRequest
from earmark.domain.tables import TableFormat, TableName, format_of

_MAX_STATE_BYTES = 1000


@option_groups(only=call_filter, place=chosen_place)
def export(
    *,
    table: Annotated[TableName, typer.Option(help="What each row is.")] = "calls",
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Default: standard output."),
    ] = None,
    format: Annotated[
        TableFormat | None, typer.Option(help="Default: the extension of --out, or else csv.")
    ] = None,
    metadata_column: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="Give a metadata key a column. May be repeated."),
    ] = None,
    state: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            dir_okay=False,
            help="Export only the changes since the last export with this file.",
        ),
    ] = None,
    only: CallFilter,
    place: Place,
) -> None:
    """Export calls, segments, words or rule results as CSV, JSON lines or Parquet."""
    from earmark.exports.saving import save

    out = None if out == Path("-") else out
    format = format or (format_of(out) if out else "csv")
    if out and state and out.resolve() == state.resolve():
        raise InvalidRequest("--out and --state must be two files.")
    if not out and format == "parquet" and sys.stdout.isatty():
        raise InvalidRequest("Parquet is not text. Give --out, or redirect the output.")
    keep = partial(save, path=out) if out else print_pieces
    keys = metadata_column or ()

    with _last_token(state) as since:
        if place.server:
            from earmark.client.arguments import Filters
            from earmark.client.exporting import download

            filters = cast(Filters, filter_keywords(only))
            with place.client() as client:
                fetch = partial(download, client.connection, keep)
                token = fetch(filters, table, format, since=since, metadata_columns=keys)
        else:
            with open_app() as app:
                app.require_tenant(place.tenant)
                if table in ("calls", "rules") or only.rules:
                    with suppress(DiskFull):  # What is stored can still be exported.
                        evaluate_calls(app, place.tenant)
                begin = partial(app.exporter.export, place.tenant)
                begun = begin(only, table, format, since=since, metadata_columns=keys)
                app.access_log.command(
                    place.tenant, Action.EXPORTED, "export_calls", table=table, format=format
                )
                keep(begun.pieces)
                token = begun.token
        if state:
            with writing_to(str(state)):
                write_durably(state.resolve(), f"{token}\n")
    if out:
        say(f"Wrote the {table if since is None else f'changes to the {table}'} to {out}.")


@contextmanager
def _last_token(state: Path | None) -> Iterator[str | None]:
    """Hold the state file's lock, since two exports at once could be loaded in the wrong order."""
    if state is None:
        yield None
        return
    with ExitStack() as held:
        with writing_to(str(state)):
            held.enter_context(file_lock(f"{state.resolve()}.lock", seconds=0))
            if state.exists() and not 0 < state.stat().st_size <= _MAX_STATE_BYTES:
                raise InvalidRequest(f"{state} is not the state file of an export.")
            token = state.read_text("utf-8-sig", "replace").strip() if state.exists() else None
        yield token


def print_pieces(pieces: Iterator[bytes]) -> None:
    from earmark.exports.saving import write

    with writing_to("standard output"):
        write(pieces, sys.stdout.buffer)
