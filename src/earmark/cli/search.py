"""`earmark search` and `earmark reindex`"""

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
from earmark.cli.filters import (
    BatchFilter,
    BeforeFilter,
    FromFilter,
    LanguageFilter,
    MetadataFilter,
    PeriodFilter,
    RoleFilter,
    SpeakerFilter,
    chosen_filter,
    who_spoke,
)
from earmark.domain.search import MAX_HITS, Hit
from earmark.domain.tasks import TaskKind
from earmark.domain.tenants import LOCAL_TENANT


def search(
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help='Words and "phrases".')],
    period: PeriodFilter = None,
    start: FromFilter = None,
    end: BeforeFilter = None,
    batch: BatchFilter = None,
    speaker: SpeakerFilter = None,
    role: RoleFilter = None,
    language: LanguageFilter = None,
    metadata: MetadataFilter = None,
    mode: Annotated[
        Literal["both", "words", "meaning"], typer.Option(help="What counts.")
    ] = "both",
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=MAX_HITS, help="How many.")] = 10,
    tenant: TenantOption = LOCAL_TENANT,
    as_json: JsonOption = False,
) -> None:
    """Find what was said, by words, quoted phrases and meaning."""
    only = chosen_filter(period, start, end, batch, speaker, role, language, metadata)
    with open_app() as app:
        app.require_tenant(tenant)
        if role:  # A job that an earlier release indexed has no roles yet.
            app.store.passages.queue_outdated(tenant, limit=None)
        app.update_index(tenant, by_meaning=mode != "words")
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


def _show_hit(hit: Hit) -> None:
    from rich.text import Text

    show(
        "  ".join(filter(None, (hit.name, clock_time(hit.start), who_spoke(hit), hit.job))), "bold"
    )
    text = Text(printable(hit.text))
    for start, end in hit.highlights:
        text.stylize("reverse", start, end)
    console().print(text, end="\n\n", soft_wrap=True)
