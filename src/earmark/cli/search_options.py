"""The options that `search` and `ask` share: where to look, in which calls, and who spoke."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from inspect import signature
from typing import TYPE_CHECKING, Annotated, Any

import typer

from earmark.cli.calls_options import HomeTenantOption, KeyOption, Place, call_filter, chosen_place
from earmark.cli.common import open_app
from earmark.cli.evaluating import evaluate_calls
from earmark.cli.filters import RoleFilter, SpeakerFilter
from earmark.domain.calls import metadata_pairs
from earmark.domain.errors import InvalidRequest
from earmark.domain.search import SearchFilter
from earmark.domain.speakers.roles import role_named

if TYPE_CHECKING:
    from earmark.app import App

_EARLIEST, _LATEST = datetime(1900, 1, 1, tzinfo=UTC), datetime(2999, 1, 1, tzinfo=UTC)


def search_place(
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="A server. Default: this home.")
    ] = None,
    key: KeyOption = None,
    tenant: HomeTenantOption = None,
) -> Place:
    """Ignore EARMARK_SERVER, since scripts set it for `submit` and still search this home."""
    if server is None and tenant is None:
        if key is not None:
            raise InvalidRequest("--key needs --server.")
        return Place()
    return chosen_place(server, key, tenant)


@contextmanager
def indexed_home(tenant: str, only: SearchFilter, *, by_meaning: bool = True) -> Iterator["App"]:
    """Open this home, and first index and evaluate what the tenant has waiting."""
    with open_app() as app:
        app.require_tenant(tenant)
        if only.role:
            app.store.passages.queue_without_roles(tenant)
        app.update_index(tenant, by_meaning=by_meaning)
        if only.rules:
            evaluate_calls(app, tenant)
        yield app


def search_filter(
    speaker: SpeakerFilter = None, role: RoleFilter = None, **of_calls: Any
) -> SearchFilter:
    """Build the filter for `option_groups`. An empty value is ignored, since nothing is erased."""
    metadata = metadata_pairs([pair for pair in of_calls.pop("metadata", None) or () if pair])
    of_calls |= {name: _as_released(of_calls.get(name)) for name in ("start", "before")}
    calls = call_filter(**{name: value for name, value in of_calls.items() if value != ""})
    given: dict[str, Any] = vars(calls) | {"metadata": metadata}
    return SearchFilter(**given, speaker=speaker or None, role=role_named(role))


def _as_released(time: str | None) -> str | None:
    """Accept what earlier releases did: 9:5:3, and 0001 or 9999 as a year that sets no bound."""
    for spelling in ("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S"):
        with suppress(ValueError):
            when = datetime.strptime(time or "", spelling).replace(tzinfo=UTC)
            return min(max(when, _EARLIEST), _LATEST).isoformat()
    return time


*_OWN, _ = signature(search_filter).parameters.values()
search_filter.__signature__ = signature(search_filter).replace(  # type: ignore[attr-defined]
    parameters=[*signature(call_filter).parameters.values(), *_OWN]
)
