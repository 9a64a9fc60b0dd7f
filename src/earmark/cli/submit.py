"""`earmark submit`"""

from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.common import (
    AS_PROFILE,
    DEFAULT_OUT,
    FormatsOption,
    GlossaryOption,
    JsonOption,
    MaskCardsOption,
    OutOption,
    ProfileChannels,
    ProfileLanguage,
    ProfileWords,
    RevisionOption,
    SpeakersOption,
    open_app,
)


def submit(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", readable=False, help="Recordings, folders, or CSVs that list them."
        ),
    ],
    server: Annotated[
        str, typer.Option(metavar="URL", envvar="EARMARK_SERVER", help="The server's address.")
    ],
    key: Annotated[
        str,
        typer.Option(
            "--key",
            metavar="KEY",
            envvar="EARMARK_API_KEY",
            show_default=False,
            help="Your API key.",
        ),
    ] = "",
    out: OutOption = DEFAULT_OUT,
    formats: FormatsOption = None,
    profile: Annotated[str, typer.Option(metavar="NAME", help="One of your profiles.")] = "default",
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"One that the server allows. {AS_PROFILE}")
    ] = None,
    language: ProfileLanguage = None,
    channels: ProfileChannels = None,
    words: ProfileWords = None,
    mask_cards: MaskCardsOption = False,
    glossary: GlossaryOption = None,
    speakers: SpeakersOption = "",
    revision: RevisionOption = None,
    priority: Annotated[
        int | None, typer.Option(metavar="N", help="Higher goes first among your jobs. Default: 0.")
    ] = None,
    date_order: Annotated[
        str | None, typer.Option(metavar="dmy|mdy|ymd", help="How to read a CSV's 01/02/2025.")
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="Of a CSV's times, such as Europe/Paris. Default: UTC."),
    ] = None,
    patience: Annotated[
        int, typer.Option(metavar="SECONDS", min=0, help="How long the server may stay away.")
    ] = 300,
    as_json: JsonOption = False,
) -> None:
    """Transcribe files and folders on a server. Run again, it sends only what is missing."""
    from earmark.accounts.profiles import Choices
    from earmark.cli.summary import Summary
    from earmark.client.connection import Connection, checked_url
    from earmark.client.server import Server
    from earmark.exports import FORMATS
    from earmark.jobs.options import listed, resolve_speakers
    from earmark.runs.destination import Destination
    from earmark.runs.lists.times import Calendar
    from earmark.runs.remote.run import run

    mode, terms = channels and channels.strip().lower(), listed(glossary or "") or None
    choices = Choices(model, language, mode, terms, words, revision, mask_cards or None)
    details = {"speakers": resolve_speakers(listed(speakers)) or None, "priority": priority}
    options = choices.given() | {"profile": profile}
    options |= {name: value for name, value in details.items() if value is not None}
    destination = Destination.checked(out, ",".join(formats or FORMATS))
    calendar, url = Calendar.checked(date_order, timezone), checked_url(server)
    summary = Summary(out, lambda job: f"POST {url}/v1/jobs/{job}/replay", as_json)
    with Connection(url, key, patience, summary.noted) as connection, open_app() as app:
        remote = Server(connection)
        summary.follow(lambda: run(app, remote, paths, destination, options, calendar, summary))
