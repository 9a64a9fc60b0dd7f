"""The options that narrow `earmark search` and `earmark ask`."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from earmark.domain.search import SearchFilter

PeriodFilter = Annotated[
    str | None, typer.Option(metavar="WHEN", help="Recorded in 2026, 2026-03 or 2026-03-14.")
]
FromFilter = Annotated[
    datetime | None, typer.Option("--from", metavar="TIME", help="Recorded from then, in UTC.")
]
BeforeFilter = Annotated[
    datetime | None, typer.Option("--before", metavar="TIME", help="Recorded before then.")
]
BatchFilter = Annotated[str | None, typer.Option(metavar="ID", help="Only this batch.")]
SpeakerFilter = Annotated[str | None, typer.Option(metavar="NAME", help="Who said it.")]
LanguageFilter = Annotated[str | None, typer.Option(metavar="CODE", help="Such as en.")]
MetadataFilter = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="May be repeated.")
]


def chosen_filter(
    period: str | None,
    start: datetime | None,
    end: datetime | None,
    batch: str | None,
    speaker: str | None,
    language: str | None,
    metadata: list[str] | None,
) -> SearchFilter:
    from earmark.search.filters import search_filter

    return search_filter(
        period=period,
        start=start and start.replace(tzinfo=UTC),
        end=end and end.replace(tzinfo=UTC),
        batch=batch,
        speaker=speaker,
        language=language,
        metadata=metadata or (),
    )
