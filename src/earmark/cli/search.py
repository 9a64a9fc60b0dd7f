"""`earmark search` and `earmark reindex`"""

from datetime import UTC, datetime
from typing import Annotated, Literal

import typer

from earmark.cli.common import (
    JsonOption,
    TenantOption,
    clock_time,
    console,
    counted,
    open_app,
    printable,
    say,
    show,
    show_json,
)
from earmark.domain.search import MAX_HITS, Hit
from earmark.domain.tenants import LOCAL_TENANT


def search(
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help='Words and "phrases".')],
    period: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Recorded in 2026, 2026-03 or 2026-03-14.")
    ] = None,
    start: Annotated[
        datetime | None, typer.Option("--from", metavar="TIME", help="Recorded from then, in UTC.")
    ] = None,
    end: Annotated[
        datetime | None, typer.Option("--before", metavar="TIME", help="Recorded before then.")
    ] = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="Only this batch.")] = None,
    speaker: Annotated[str | None, typer.Option(metavar="NAME", help="Who said it.")] = None,
    language: Annotated[str | None, typer.Option(metavar="CODE", help="Such as en.")] = None,
    metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="May be repeated.")
    ] = None,
    mode: Annotated[
        Literal["both", "words", "meaning"], typer.Option(help="What counts.")
    ] = "both",
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=MAX_HITS, help="How many.")] = 10,
    tenant: TenantOption = LOCAL_TENANT,
    as_json: JsonOption = False,
) -> None:
    """Find what was said, by words, quoted phrases and meaning."""
    from earmark.search.filters import search_filter
    from earmark.search.indexing import catch_up

    only = search_filter(
        period=period,
        start=start and start.replace(tzinfo=UTC),
        end=end and end.replace(tzinfo=UTC),
        batch=batch,
        speaker=speaker,
        language=language,
        metadata=metadata or (),
    )
    with open_app() as app:
        app.require_tenant(tenant)
        catch_up(app.store, None if mode == "words" else app.embedder(), tenant)
        notice = None if mode == "words" else app.finder.why_words_only()
        hits = app.finder.search(tenant, " ".join(query), only, limit, mode)
    if as_json:
        show_json({"results": hits, "mode": "words" if notice else mode, "notice": notice})
        return
    for hit in hits:
        _show_hit(hit)
    if not hits:
        show("Nothing found.")
    if notice:
        say(f"Searched by words only. {notice} See `earmark doctor`.")


def reindex(
    tenant: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this tenant's. Default: all.")
    ] = None,
) -> None:
    """Build the search index again from the transcripts. Search works meanwhile."""
    from earmark.search.indexing import catch_up

    with open_app() as app:
        if tenant is not None:
            app.require_tenant(tenant)
        names = [found.name for found in app.store.tenants.all() if tenant in (None, found.name)]
        queued = sum(map(app.store.passages.queue_all, names))
        catch_up(app.store, app.embedder(), tenant)
        left = sum(map(app.store.passages.count_waiting, names))
        show(f"Indexed {counted(max(queued - left, 0), 'transcript')}.")
        if notice := app.finder.why_words_only():
            say(f"By words only. {notice} See `earmark doctor`.")
    if left:
        say(f"{counted(left, 'transcript')} could not be indexed.", style="red")
        raise typer.Exit(1)


def _show_hit(hit: Hit) -> None:
    from rich.text import Text

    show("  ".join(filter(None, (hit.name, clock_time(hit.start), hit.speaker, hit.job))), "bold")
    text = Text(printable(hit.text))
    for start, end in hit.highlights:
        text.stylize("reverse", start, end)
    console().print(text, end="\n\n", soft_wrap=True)
