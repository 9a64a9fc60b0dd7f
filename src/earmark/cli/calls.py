"""`earmark calls`"""

import json
import sys
from itertools import islice
from typing import Annotated, Any, Literal

import typer

from earmark.cli.calls_display import show_call, show_calls
from earmark.cli.calls_erase import erase, erasures
from earmark.cli.calls_history import history, restore
from earmark.cli.calls_insights import insights
from earmark.cli.calls_options import (
    Place,
    call_filter,
    chosen_place,
    filter_keywords,
    option_groups,
    require_values,
    typed_time,
)
from earmark.cli.common import JsonOption, say, show, show_json
from earmark.domain.calls import CallFilter, metadata_pairs
from earmark.domain.errors import InvalidRequest, NotFound

app = typer.Typer(no_args_is_help=True, help="List, correct and erase calls, here or on a server.")

CallArgument = Annotated[str, typer.Argument(metavar="CALL", help="A call's id.")]

_DEFAULT_LIMIT = 200
_ROWS_A_TABLE = 1000  # A table is laid out in memory, so a long list is printed as several.


@app.command("list")
@option_groups(only=call_filter, place=chosen_place)
def list_calls(
    only: CallFilter,
    place: Place,
    sort: Annotated[
        Literal["newest", "oldest"], typer.Option(help="By the call's date.")
    ] = "newest",
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", metavar="KEY", help="Metadata to show. May be repeated."),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help=f"At most this many. Default: {_DEFAULT_LIMIT}."),
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="List them all.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the calls that meet every filter."""
    if every and limit:
        raise InvalidRequest("Give --all or --limit, but not both.")
    most = None if every else min(limit or _DEFAULT_LIMIT, sys.maxsize - 1)
    with place.open() as (calls, where):
        found = calls.calls(sort=sort, limit=most and most + 1, **filter_keywords(only))
        wanted, is_empty = islice(found, most), True
        while some := list(islice(wanted, _ROWS_A_TABLE)):
            is_empty = False
            if as_json:
                for call in some:
                    show_json(call)
            else:
                show_calls(some, columns or ())
        if is_empty and not as_json:
            show(f"Found no calls {where}.")
        if next(found, None):
            say(f"These are the {sort} {most:,}. Raise --limit, or give --all, to see more.")


@app.command("show")
@option_groups(place=chosen_place)
def show_one(
    call: CallArgument,
    place: Place,
    transcript: Annotated[
        bool, typer.Option("--transcript", help="Print its transcript instead.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a call's details, or its transcript."""
    require_values("CALL", [call])
    with place.open() as (calls, _):
        found = calls.call(call)
        if not transcript:
            show_call(found, as_json)
        elif as_json:
            show_json(json.loads(calls.transcript(found, "json")))
        else:
            for line in calls.transcript(found, "txt").splitlines():
                show(line)


@app.command()
@option_groups(place=chosen_place)
def update(
    call: CallArgument,
    place: Place,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="Its new name.")] = None,
    recorded_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Its date, in UTC or with an offset.")
    ] = None,
    external_id: Annotated[str | None, typer.Option(metavar="ID", help="Your id for it.")] = None,
    remove_external_id: Annotated[
        bool, typer.Option("--remove-external-id", help="Leave it without one.")
    ] = False,
    metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Set a key. May be repeated.")
    ] = None,
    remove_metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Remove a key. May be repeated.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Correct a call's details. This makes no job and no charge."""
    pairs, removed = metadata_pairs(metadata or ()), dict.fromkeys(remove_metadata or ())
    require_values("CALL", [call])
    require_values("--name", [name])
    require_values("--external-id", [external_id])
    require_values("--metadata", [*pairs, *pairs.values()])
    if (external_id and remove_external_id) or pairs.keys() & removed.keys():
        raise InvalidRequest("A value cannot be both set and removed.")
    given = {"name": name, "external_id": external_id, "metadata": pairs | removed}
    changes: dict[str, Any] = {field: value for field, value in given.items() if value}
    if recorded_at is not None:
        changes["recorded_at"] = typed_time("--recorded-at", recorded_at)
    if remove_external_id:
        changes["external_id"] = None
    if not changes:
        raise InvalidRequest("Give a change: --name, --recorded-at, --external-id or --metadata.")
    with place.open() as (calls, _):
        show_call(calls.update(call, **changes), as_json)


@app.command()
@option_groups(place=chosen_place)
def delete(
    ids: Annotated[list[str], typer.Argument(metavar="CALL...", help="The ids of calls.")],
    place: Place,
) -> None:
    """Delete calls, for good. A transcript and its audio go with the last call that has them."""
    require_values("CALL", ids)
    failed = False
    with place.open() as (calls, where):
        for id in dict.fromkeys(ids):
            try:
                calls.delete(id)
            except NotFound:
                failed = True
                say(f"There is no call {id} {where}.", style="red")
            else:
                show(f"Deleted {id}.")
    raise typer.Exit(int(failed))


app.command()(insights)
app.command()(history)
app.command()(restore)
app.command()(erase)
app.command()(erasures)
