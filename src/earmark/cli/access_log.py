"""`earmark access-log`"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from earmark.cli.calls_export import print_pieces
from earmark.cli.calls_options import Place, chosen_place, option_groups, require_values, typed_time
from earmark.cli.common import JsonOption, moment, open_app, say, show, show_json, show_table
from earmark.domain.access_log import MIN_DAYS, Action, EntryFilter, check_days
from earmark.domain.errors import InvalidRequest

if TYPE_CHECKING:
    from earmark.app import App
    from earmark.client.connection import Json

_PATH = "/v1/access-log"
_DEFAULT_LIMIT = 200
_ENTRIES_A_PAGE = 1000


def entry_filter(
    actor: Annotated[
        str | None, typer.Option(metavar="WHO", help="A user's email address or id, or a key's id.")
    ] = None,
    call: Annotated[
        str | None, typer.Option(metavar="ID", help="A call or a job, even an erased one.")
    ] = None,
    action: Annotated[
        Action | None,
        typer.Option(metavar="NAME", case_sensitive=False, help="Such as read, played or erased."),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="From then, in UTC or with an offset."),
    ] = None,
    before: Annotated[str | None, typer.Option(metavar="TIME", help="Before then.")] = None,
) -> EntryFilter:
    require_values("--actor", [actor])
    require_values("--call", [call])
    times = typed_time("--from", start), typed_time("--before", before)
    return EntryFilter(actor and actor.strip(), call and call.strip(), action, *times)


@option_groups(only=entry_filter, place=chosen_place)
def access_log(
    only: EntryFilter,
    place: Place,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=10**9, help=f"At most this many. Default: {_DEFAULT_LIMIT}."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Write all as CSV. - prints it."),
    ] = None,
    keep_days: Annotated[
        str | None,
        typer.Option(metavar="N|forever", help=f"Set the log's retention: {MIN_DAYS} or more."),
    ] = None,
    settings: Annotated[bool, typer.Option("--settings", help="Show its retention.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List who signed in, read, played, searched, exported or changed something, newest first."""
    if settings or keep_days is not None:
        if only != EntryFilter() or limit or out:
            raise InvalidRequest("--keep-days and --settings take no filter, --limit or --out.")
        _show_retention(_retention(place, keep_days), as_json)
    elif out:
        if limit or as_json:
            raise InvalidRequest("--out writes every entry as CSV. It takes no --limit or --json.")
        _write_csv(place, only, out)
    else:
        _list(place, only, limit or _DEFAULT_LIMIT, as_json)


def _list(place: Place, only: EntryFilter, most: int, as_json: bool) -> None:
    with _entries(place, only, min(most + 1, _ENTRIES_A_PAGE)) as found:
        wanted, is_empty = islice(found, most), True
        while some := list(islice(wanted, _ENTRIES_A_PAGE)):
            is_empty = False
            if as_json:
                for entry in some:
                    show_json(entry)
            else:
                show_table(("Time", "Who", "Action", "Of", "Details"), map(_row, some))
        if is_empty and not as_json:
            show("Found no entries.")
        if next(found, None):
            say(f"These are the newest {most:,}. Raise --limit, or give --out, to see more.")


@contextmanager
def _entries(place: Place, only: EntryFilter, page_size: int) -> Iterator[Iterator["Json"]]:
    if place.server:
        with place.client() as client:
            yield client.paged(_PATH, "items", _query(only) | {"limit": page_size})
        return
    from earmark.api.routes.access_log import EntryView

    with _home(place) as app:
        entries = chain.from_iterable(app.access_log.pages(place.tenant, only))
        yield (EntryView.model_validate(entry).model_dump(mode="json") for entry in entries)


def _write_csv(place: Place, only: EntryFilter, out: Path) -> None:
    from earmark.exports.saving import save

    keep = print_pieces if out == Path("-") else partial(save, path=out)
    if place.server:
        from earmark.client.exporting import pieces_of

        with place.client() as client:
            query, connection = _query(only) | {"format": "csv"}, client.connection
            with closing(connection.exchange("GET", _PATH, stream=True, params=query)) as response:
                if not response.headers.get("content-type", "").startswith("text/csv"):
                    raise connection.wrong_server("has no access log")
                keep(pieces_of(connection, response))
    else:
        with _home(place) as app:
            app.access_log.command(place.tenant, Action.EXPORTED, "get_access_log")
            keep(app.access_log.csv(place.tenant, only))
    if out != Path("-"):
        say(f"Wrote the access log to {out}.")


def _retention(place: Place, keep_days: str | None) -> "Json":
    days = None if keep_days is None else _days(keep_days)
    if place.server:
        with place.client() as client:
            if keep_days is None:
                return client.connection.send("GET", f"{_PATH}/settings")
            return client.connection.send("PUT", f"{_PATH}/settings", json={"days": days})
    from earmark.domain.users import command_actor

    with _home(place) as app:
        app.tenants.create_if_local(place.tenant)
        if keep_days is None:
            return vars(app.access_log.settings(place.tenant))
        return vars(app.access_log.keep_for(place.tenant, command_actor(), days))


def _days(typed: str) -> int | None:
    if (word := typed.strip().lower()) == "forever":
        return None
    try:
        days = int(word)
    except ValueError:
        raise InvalidRequest("--keep-days takes a number of days, or the word forever.") from None
    check_days(days)
    return days


def _show_retention(settings: "Json", as_json: bool) -> None:
    if as_json:
        show_json(settings)
    elif days := settings["days"]:
        show(f"The access log keeps its entries for {days:,} days.")
    else:
        show("The access log keeps its entries for ever.")


@contextmanager
def _home(place: Place) -> Iterator["App"]:
    with open_app() as app:
        app.require_tenant(place.tenant)
        yield app


def _query(only: EntryFilter) -> dict[str, Any]:
    given = {"actor": only.actor, "call": only.call, "action": only.action and only.action.value}
    times = {"from": only.start, "before": only.before}
    given |= {name: when.isoformat() for name, when in times.items() if when}
    return {name: value for name, value in given.items() if value}


def _row(entry: "Json") -> tuple[object, ...]:
    when = moment(datetime.fromisoformat(entry["at"]))
    subject = entry["call"] or entry["job"] or entry["target"]
    details = dict(entry["details"])
    told = [details.pop("operation", ""), *(f"{name}={value}" for name, value in details.items())]
    return when, entry["actor"]["name"], entry["action"], subject, " ".join(told).strip()
