"""`earmark search` and `earmark reindex`"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Literal

import typer

from earmark.cli.calls_options import Place, filter_keywords, option_groups
from earmark.cli.common import JsonOption, counted, open_app, say, show, show_json
from earmark.cli.search_options import indexed_home, search_filter, search_place
from earmark.cli.search_results import show_page
from earmark.domain.access_log import Action
from earmark.domain.errors import InvalidRequest
from earmark.domain.search import MAX_HITS, SearchFilter, SearchPage
from earmark.domain.tasks import TaskKind


@option_groups(only=search_filter, place=search_place)
def search(
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help='Words, "phrases", -word and -"phrase".')
    ],
    only: SearchFilter,
    place: Place,
    mode: Annotated[
        Literal["both", "words", "meaning"], typer.Option(help="What counts.")
    ] = "both",
    limit: Annotated[
        int, typer.Option(metavar="N", min=1, max=MAX_HITS, help="The most hits on a page.")
    ] = 10,
    cursor: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Go on where the page before ended.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Find the moment at which something was said, by words, quoted phrases and meaning."""
    from earmark.search.query import parse_query

    text = _typed(query)
    if place.server:
        with place.client() as client:
            filters = filter_keywords(only)
            page = _first_with_hits(
                partial(client.search_page, text, mode=mode, limit=limit, **filters), cursor
            )
    else:
        with indexed_home(place.tenant, only, by_meaning=mode != "words") as app:
            page = _first_with_hits(
                partial(app.finder.page, place.tenant, text, only, limit, mode), cursor
            )
            app.access_log.command(
                place.tenant, Action.SEARCHED, "search", results=len(page.results)
            )
    if as_json:
        show_json(page)
        return
    show_page(page, is_first=not cursor)
    if not page.results and (parsed := parse_query(text)).excluded and not parsed.terms:
        say("A hyphen excludes a word. Give a word to search for as well.")
    if page.next_cursor:
        say(f"There is more. Repeat the command with --cursor {page.next_cursor}")
    if page.notice:
        say(f"Searched by words only. {page.notice} See `earmark doctor`.")


def _first_with_hits(read: Callable[..., SearchPage], cursor: str | None) -> SearchPage:
    """Pass over the pages in which an exclusion or a negation has removed every match."""
    while not (page := read(cursor=cursor)).results and page.next_cursor:
        cursor = page.next_cursor
    return page


def _typed(arguments: Sequence[str]) -> str:
    """Join the arguments. The shell has taken the quotation marks from -"late fee"."""
    if unknown := [each for each in arguments if re.fullmatch(r"--[a-z][\w-]*(=.*)?", each)]:
        raise InvalidRequest(f"No such option: {unknown[0]}. See `earmark search --help`.")
    if len(arguments) == 1:
        return arguments[0]
    return " ".join(re.sub(r'^-([^\W\d][^"]* [^"]*)$', r'-"\1"', each) for each in arguments)


def reindex(
    tenant: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this tenant's. Default: all.")
    ] = None,
) -> None:
    """Build the search index again from the transcripts. Search works meanwhile."""
    with open_app() as app:
        if tenant is not None:
            app.require_tenant(tenant)
        names = [found.name for found in app.store.tenants.all() if tenant in (None, found.name)]
        queued = sum(map(app.store.passages.queue_all, names))
        app.update_index(tenant)
        errors = [task for name in names for task in app.store.tasks.with_errors(name)]
        left = sum(task.kind is TaskKind.INDEX for task in errors)
        show(f"Indexed {counted(max(queued - left, 0), 'transcript')}.")
        if notice := app.finder.why_words_only():
            say(f"By words only. {notice} See `earmark doctor`.")
    if left:
        say(f"{counted(left, 'transcript')} could not be indexed: see `earmark jobs tasks`.", "red")
        raise typer.Exit(1)
