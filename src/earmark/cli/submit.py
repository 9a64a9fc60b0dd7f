"""`earmark submit`"""

from pathlib import Path
from typing import Annotated

import typer

from earmark.cli import flags
from earmark.cli.calls_options import require_values
from earmark.cli.common import JsonOption, open_app


def submit(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", readable=False, help="Recordings, folders, archives or call lists."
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
    out: flags.Out = flags.DEFAULT_OUT,
    formats: flags.Formats = None,
    profile: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="One of your profiles. Default: your default one."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"One that the server allows. {flags.AS_PROFILE}"),
    ] = None,
    language: flags.Language = None,
    channels: flags.Channels = None,
    words: flags.Words = None,
    mask_cards: flags.MaskCards = False,
    redact: flags.Redact = None,
    diarize: flags.Diarize = None,
    num_speakers: flags.NumSpeakers = None,
    glossary: flags.Glossary = None,
    speakers: flags.Speakers = "",
    revision: flags.Revision = None,
    priority: Annotated[
        int | None, typer.Option(metavar="N", help="Higher goes first among your jobs. Default: 0.")
    ] = None,
    metadata: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="For every call. A call list's wins. Repeatable."),
    ] = None,
    raw_format: flags.RawFormat = None,
    legs: flags.Legs = None,
    date_order: flags.DateOrder = None,
    timezone: flags.Timezone = None,
    encoding: flags.Encoding = None,
    columns: flags.Columns = None,
    readmit: flags.Readmit = False,
    patience: Annotated[
        int, typer.Option(metavar="SECONDS", min=0, help="How long the server may stay away.")
    ] = 300,
    as_json: JsonOption = False,
) -> None:
    """Transcribe files and folders on a server. Run again, it sends only what is missing."""
    from earmark.accounts.profiles import Choices
    from earmark.cli.summary import Summary
    from earmark.client.commands import CommandClient
    from earmark.client.connection import checked_url
    from earmark.domain.calls import metadata_pairs
    from earmark.exports import DEFAULT_FORMATS
    from earmark.jobs.options import kinds_given, listed, resolve_speakers
    from earmark.runs.finding import Reading
    from earmark.runs.outputs import Destination
    from earmark.runs.remote.run import run

    mode, terms = channels and channels.strip().lower(), listed(glossary or "") or None
    choices = Choices(
        model,
        language,
        mode,
        terms,
        words,
        revision,
        mask_cards or None,
        diarize,
        num_speakers,
        kinds_given(redact),
    )
    details = {"speakers": resolve_speakers(listed(speakers)) or None, "priority": priority}
    given = details | {"profile": profile}
    fields = choices.given() | {"readmit": readmit}
    fields |= {name: value for name, value in given.items() if value is not None}
    if pairs := metadata_pairs(metadata or ()):
        require_values("--metadata", [*pairs, *pairs.values()])
        fields["metadata"] = pairs
    destination = Destination.checked(out, ",".join(formats or DEFAULT_FORMATS))
    reading = Reading.checked(raw_format, legs, date_order, timezone, encoding, columns)
    url = checked_url(server)
    summary = Summary(out, lambda job: f"POST {url}/v1/jobs/{job}/replay", as_json, diarize)
    with CommandClient(url, key, patience, summary.noted) as client, open_app() as app:
        summary.follow(lambda: run(app, client, paths, destination, fields, reading, summary))
