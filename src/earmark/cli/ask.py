"""`earmark ask`"""

from datetime import UTC, datetime
from typing import Annotated

import typer

from earmark.cli.common import JsonOption, TenantOption, clock_time, open_app, say, show, show_json
from earmark.domain.tenants import LOCAL_TENANT


def ask(
    question: Annotated[list[str], typer.Argument(metavar="QUESTION", help="In plain words.")],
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
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=20, help="The most passages.")] = 5,
    tenant: TenantOption = LOCAL_TENANT,
    as_json: JsonOption = False,
) -> None:
    """Answer a question with passages from the calls, each with its job and time."""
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
        catch_up(app.store, app.embedder(), tenant)
        answer = app.asker.ask(tenant, " ".join(question), only, limit)
    if as_json:
        show_json(answer)
        return
    if answer.answer:
        show(" ".join(answer.answer.split()))
        show()
    for number, hit in enumerate(answer.passages, 1):
        source = (f"[{number}] {hit.name}", clock_time(hit.start), hit.speaker, hit.job)
        show("  ".join(filter(None, source)), "bold")
        show(f"“{hit.text}”")
        show()
    for notice in answer.notices:
        if notice.code == "no_answer":
            show(notice.message)
        else:
            say(notice.message, "yellow")
