"""The groups of options that the `calls` commands share: which calls, and where they are.

@app.command()
@option_groups(only=call_filter, place=chosen_place)
def export(only: CallFilter, place: Place, as_json: JsonOption = False) -> None: ...
"""

import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import TYPE_CHECKING, Annotated, Any

import typer

from earmark.cli.common import open_app, say
from earmark.cli.filters import BatchFilter, LanguageFilter, MetadataFilter, PeriodFilter
from earmark.domain.calls import CallFilter, metadata_pairs, rule_choices
from earmark.domain.errors import InvalidRequest
from earmark.domain.jobs import Status
from earmark.domain.serializing import storable
from earmark.domain.tenants import LOCAL_TENANT

if TYPE_CHECKING:
    from earmark.cli.calls_home import Home
    from earmark.client.commands import CommandClient

    Calls = CommandClient | Home

Command = Callable[..., None]

_PATIENCE_SECONDS = 60
_MAX_IDS = 100  # As many as a server takes in a query.
_WHEN = "2026-03, 2026-03-14, 2026-03-14T09:30 or 2026-03-14T09:30+01:00"


def option_groups(**groups: Callable[..., object]) -> Callable[[Command], Command]:
    """Replace parameters of a command by the options of the functions that make their values."""
    members = {name: signature(make).parameters for name, make in groups.items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def expanded(**given: Any) -> None:
            made = {
                name: make(**{option: given.pop(option) for option in members[name]})
                for name, make in groups.items()
            }
            command(**given, **made)

        parameters = [
            parameter.replace(kind=Parameter.KEYWORD_ONLY)
            for name, own in signature(command).parameters.items()
            for parameter in (members[name].values() if name in members else [own])
        ]
        expanded.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        expanded.__annotations__ = {each.name: each.annotation for each in parameters}
        return expanded

    return decorate


@dataclass(frozen=True)
class Place:
    """A server with a key, or else a tenant of this machine's home."""

    server: str | None = None
    key: str = field(default="", repr=False)
    tenant: str = LOCAL_TENANT

    def client(self) -> "CommandClient":
        from earmark.client.commands import CommandClient

        return CommandClient(self.server or "", self.key, _PATIENCE_SECONDS, say)

    @contextmanager
    def open(self) -> Iterator[tuple["Calls", str]]:
        """Yield the calls, and the words that say where they are."""
        if self.server:
            with self.client() as client:
                yield client, f"on the server {client.connection.url}"
            return
        from earmark.cli.calls_home import Home

        with open_app() as app:
            app.require_tenant(self.tenant)
            home = f"the home {app.settings.home}" if app.is_embedded else "this machine's database"
            yield Home(app, self.tenant), f"in {home}, for the tenant {self.tenant}"


KeyOption = Annotated[
    str | None, typer.Option("--key", metavar="KEY", help="Your API key. Default: EARMARK_API_KEY.")
]
HomeTenantOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="A tenant of this home. Default: local.")
]


def chosen_place(
    server: Annotated[
        str | None,
        typer.Option(metavar="URL", help="A server. Default: EARMARK_SERVER, or else this home."),
    ] = None,
    key: KeyOption = None,
    tenant: HomeTenantOption = None,
) -> Place:
    # The variables are read here, so that a flag always wins over them.
    if tenant is not None:
        if server is not None or key is not None:
            raise InvalidRequest(
                "--tenant is for this home. On a server, the key names the tenant."
            )
        return Place(tenant=tenant)
    if server is None and not (server := os.environ.get("EARMARK_SERVER")):
        if key is not None:
            raise InvalidRequest("--key needs --server.")
        return Place()
    if not server.strip():
        raise InvalidRequest("--server is empty.")
    return Place(server, os.environ.get("EARMARK_API_KEY", "") if key is None else key)


def call_filter(
    metadata: MetadataFilter = None,
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Any part of the name, in any case.")
    ] = None,
    external_id: Annotated[
        str | None, typer.Option(metavar="ID", help="Your own id for the call.")
    ] = None,
    period: PeriodFilter = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="TIME", help="Recorded from then, in UTC or with an offset."
        ),
    ] = None,
    before: Annotated[
        str | None, typer.Option(metavar="TIME", help="Recorded before then.")
    ] = None,
    batch: BatchFilter = None,
    status: Annotated[
        Status | None, typer.Option(case_sensitive=False, help="Only calls with this status.")
    ] = None,
    language: LanguageFilter = None,
    min_seconds: Annotated[
        float | None, typer.Option(metavar="N", min=0, max=1e9, help="At least this long.")
    ] = None,
    max_seconds: Annotated[
        float | None, typer.Option(metavar="N", min=0, max=1e9, help="At most this long.")
    ] = None,
    job: Annotated[
        str | None, typer.Option(metavar="ID", help="Calls that have or had this job.")
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", metavar="CALL", help="May be repeated.")
    ] = None,
    rule: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=false]", help="Matches the rule, or not. May be repeated."),
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="With no value for this metadata key. May be repeated."),
    ] = None,
) -> CallFilter:
    from earmark.billing.periods import choose_period

    wanted = metadata_pairs(metadata or ())
    require_values("--metadata", [*wanted, *wanted.values()])
    require_values("--id", ids or ())
    require_values("--without", without or ())
    require_values("--rule", rule or ())
    texts = {"name": name, "external-id": external_id, "batch": batch, "language": language}
    for flag, text in (texts | {"job": job, "period": period}).items():
        require_values(f"--{flag}", [text])
    if len(ids or ()) > _MAX_IDS:
        raise InvalidRequest(f"Give --id at most {_MAX_IDS} times.")
    if any(seconds and math.isnan(seconds) for seconds in (min_seconds, max_seconds)):
        raise InvalidRequest("A length is a number of seconds.")
    recorded = choose_period(period, typed_time("--from", start), typed_time("--before", before))
    return CallFilter(
        wanted,
        name,
        external_id,
        batch,
        status,
        language,
        min_seconds,
        max_seconds,
        recorded.start,
        recorded.end,
        job,
        ids or None,
        rule_choices(rule or ()),
        without=without or None,
    )


def require_values(flag: str, values: Sequence[str | None]) -> None:
    """Refuse an empty value, which is most often an unset variable and would widen an erasure."""
    for value in values:
        if value is not None and not value.strip():
            raise InvalidRequest(f"{flag} has an empty value.")
        if value != storable(value):
            raise InvalidRequest(f"{flag} holds bytes that are not UTF-8.")


def filter_keywords(only: CallFilter) -> dict[str, Any]:
    """Spell a filter as the keywords of the client, which are also the names in the API."""
    return {name: getattr(only, name) for name in only.given}


def typed_time(flag: str, text: str | None) -> datetime | None:
    """Read a year, a month or a day as its start, or a time. It is UTC unless it has an offset."""
    from earmark.billing.periods import parse_period

    if text is None:
        return None
    day, time = re.split(r"[Tt]|\s+|$", text.strip(), maxsplit=1)
    try:
        when = parse_period(day).start
        assert when, "A named period has a start."
        if time:
            # Python would read 09.30 as a fraction of a second after nine.
            if len(re.findall(r"\d+", day)) < 3 or not re.match(r"\d\d?:", time):
                raise ValueError
            clock = re.sub(r"^(?=\d:)", "0", time.upper().replace(" ", "").replace("UTC", "Z"))
            when = datetime.fromisoformat(f"{when.date()}T{clock}")
        if not 1900 <= when.year <= 2999:
            raise ValueError
    except (InvalidRequest, ValueError):
        raise InvalidRequest(f"{flag} takes a time such as {_WHEN}.") from None
    return when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)
