"""`earmark transcribe`"""

from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.common import (
    DEFAULT_OUT,
    ChannelsOption,
    FormatsOption,
    GlossaryOption,
    JsonOption,
    LanguageOption,
    ModelOption,
    OutOption,
    SpeakersOption,
    TenantOption,
    WordsOption,
    WorkersOption,
    open_app,
)
from earmark.domain.tenants import LOCAL_TENANT


def transcribe(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", readable=False, help="Recordings, or folders of them."),
    ],
    out: OutOption = DEFAULT_OUT,
    formats: FormatsOption = None,
    model: ModelOption = None,
    language: LanguageOption = None,
    channels: ChannelsOption = "auto",
    words: WordsOption = False,
    mask_cards: Annotated[
        bool, typer.Option("--mask-cards", help="Mask payment card numbers in the text.")
    ] = False,
    glossary: GlossaryOption = "",
    speakers: SpeakersOption = "",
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
    from earmark.runs.local.batch import Request
    from earmark.runs.local.run import run

    log_plainly()
    for_tenant = "" if tenant == LOCAL_TENANT else f" --tenant {tenant}"
    summary = Summary(out, lambda job: f"earmark jobs replay {job}{for_tenant}", as_json)
    with open_app() as app:
        options = resolve_options(
            app.model_name(model),
            language=language,
            channels=channels,
            glossary=listed(glossary),
            words=words,
            mask_cards=mask_cards,
            revision=revision,
        )
        request = Request(tenant, options, resolve_speakers(listed(speakers)), workers)
        summary.follow(lambda: run(app, paths, out, ",".join(formats or FORMATS), request, summary))
