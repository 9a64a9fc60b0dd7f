"""`earmark eval`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from earmark.cli import flags
from earmark.cli.common import (
    JsonOption,
    WorkersOption,
    clock_time,
    counted,
    show,
    show_json,
    show_table,
)

if TYPE_CHECKING:
    from earmark.runs.evaluation.report import Report
    from earmark.runs.evaluation.scoring import Score

_WORST_FILES = 5
_COLUMNS = ("WER", "Words", "Substituted", "Deleted", "Inserted")


def evaluate(
    manifest: Annotated[
        Path,
        typer.Argument(
            metavar="MANIFEST",
            help='JSON Lines of {"audio", "text", "language"}, or a folder with manifest.jsonl.',
        ),
    ],
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help=f"{flags.MODEL_HELP} Default: small, or turbo with CUDA."
        ),
    ] = None,
    language: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="Such as en, or en,es. Default: detect it in each file."),
    ] = None,
    channels: Annotated[
        str, typer.Option(metavar="auto|mix|split", help=flags.CHANNELS_HELP)
    ] = "auto",
    raw_format: flags.RawFormat = None,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure error rate and speed on your own reference set. Nothing is kept or billed."""
    from earmark.cli.logs import log_plainly
    from earmark.cli.progress import RunDisplay
    from earmark.runs.evaluation import run
    from earmark.runs.evaluation.manifest import read_manifest

    log_plainly()
    references = read_manifest(manifest)
    with RunDisplay() as display:
        report = run.evaluate(
            references,
            model=model,
            language=language,
            channels=channels,
            raw_format=raw_format,
            workers=workers,
            observer=display,
        )
    if as_json:
        show_json(report.to_json())
    else:
        _show_scores(report)
        _show_summary(report)
    raise typer.Exit(1 if report.failed else 0)


def _show_scores(report: "Report") -> None:
    from earmark.runs.evaluation.scoring import unit

    rows = [
        (name if unit(name) == "words" else f"{name} (by character)", *_cells(score))
        for name, score in report.by_language.items()
    ]
    if not rows:
        show("No file has a reference text, so there is no error rate.")
        return
    show_table(("Language", *_COLUMNS), [*rows, ("overall", *_cells(report.overall))])
    if worst := report.worst(_WORST_FILES):
        show()
        show_table(("Most errors", *_COLUMNS), ((path.name, *_cells(s)) for path, s in worst))
    show()


def _show_summary(report: "Report") -> None:
    for file in report.files:
        if file.error:
            show(f"{file.audio} failed: {file.error.message}", style="red")
    unscored = sum(file.reference is None for file in report.files)
    show(
        f"{counted(len(report.files), 'file')} ({len(report.failed)} failed, {unscored} not "
        f"scored): {clock_time(report.audio_seconds)} of audio in "
        f"{clock_time(report.wall_seconds)}, {report.speed:.1f}× real time with {report.model}."
    )


def _cells(score: "Score") -> tuple[object, ...]:
    rate = "-" if score.rate is None else f"{score.rate:.1%}"
    return rate, score.length, score.substitutions, score.deletions, score.insertions
