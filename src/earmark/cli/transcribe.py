"""`earmark transcribe`"""

from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.common import (
    ChannelsOption,
    JsonOption,
    LanguageOption,
    ModelOption,
    TenantOption,
    WorkersOption,
    open_app,
    say,
)
from earmark.domain.tenants import LOCAL_TENANT


def transcribe(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", readable=False, help="Recordings, or folders of them."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the transcripts go.")] = Path(
        "transcripts"
    ),
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="LIST", help="Some of json,txt,srt,vtt. Default: all."),
    ] = None,
    model: ModelOption = None,
    language: LanguageOption = None,
    channels: ChannelsOption = "auto",
    words: Annotated[bool, typer.Option("--words", help="Give each word its times.")] = False,
    glossary: Annotated[
        str, typer.Option(metavar="LIST", help="Names and terms to expect, with commas between.")
    ] = "",
    speakers: Annotated[
        str, typer.Option(metavar="LIST", help="A name for each channel, such as Caller,Agent.")
    ] = "",
    revision: Annotated[
        int, typer.Option(metavar="N", min=1, help="Raise it to transcribe finished files again.")
    ] = 1,
    tenant: TenantOption = LOCAL_TENANT,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Transcribe files and folders. Stop it at any time: it carries on when run again."""
    from earmark.cli.logs import log_plainly
    from earmark.cli.summary import Summary
    from earmark.exports import FORMATS
    from earmark.jobs.options import listed, resolve_options, resolve_speakers
    from earmark.local.batch import Request
    from earmark.local.run import run

    log_plainly()
    summary = Summary(out, tenant, as_json)
    with open_app() as app:
        options = resolve_options(
            app.model_name(model),
            language=language,
            channels=channels,
            glossary=listed(glossary),
            words=words,
            revision=revision,
        )
        request = Request(tenant, options, resolve_speakers(listed(speakers)), workers)
        try:
            with summary:
                run(app, paths, out, ",".join(formats or FORMATS), request, summary)
        except KeyboardInterrupt:
            summary.close()
            say("Stopped. Run the same command again to carry on.")
            raise typer.Exit(130) from None
    summary.close()
    raise typer.Exit(1 if summary.failed else 0)
