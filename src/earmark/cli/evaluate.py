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
    from earmark.runs.evaluation.speakers import SpeakerScore

_WORST_FILES = 5
_COLUMNS = ("WER", "Words", "Substituted", "Deleted", "Inserted")
_SPEAKER_COLUMNS = ("DER", "Missed", "False", "Confused", "Right words", "Right count")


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
    diarize: Annotated[
        bool, typer.Option("--diarize", help="Tell apart the speakers of mono recordings.")
    ] = False,
    num_speakers: flags.NumSpeakers = None,
    raw_format: flags.RawFormat = None,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure word and speaker errors, and speed, on your own set. Nothing is kept or billed."""
    from earmark.cli.logs import log_plainly
    from earmark.cli.progress import RunDisplay
    from earmark.runs.evaluation import run
    from earmark.runs.evaluation.manifest import read_manifest

    log_plainly()
    diarize = diarize or bool(num_speakers)
    references = read_manifest(manifest, needs_turns=diarize)
    with RunDisplay() as display:
        report = run.evaluate(
            references,
            model=model,
            language=language,
            channels=channels,
            diarize=diarize,
            num_speakers=num_speakers,
            raw_format=raw_format,
            workers=workers,
            observer=display,
        )
    if as_json:
        show_json(report.to_json())
    else:
        _show_scores(report)
        _show_speakers(report, diarize)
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


def _show_speakers(report: "Report", diarized: bool) -> None:
    if not (overall := report.speakers):
        if diarized:
            show("No file has turns or an RTTM, so its speakers are not scored.")
        return
    files = [(file.audio.name, file.speakers) for file in report.files if file.speakers]
    worst = sorted(files, key=lambda file: -file[1].errors)[:_WORST_FILES]
    rows = [(name, *_speaker_cells(score)) for name, score in [*worst, ("overall", overall)]]
    show_table(("Speakers", *_SPEAKER_COLUMNS), rows)
    if not diarized and any(s.found_speakers == 1 < s.expected_speakers for _, s in files):
        show("A mono recording counts as one speaker without --diarize.")
    show()


def _speaker_cells(score: "SpeakerScore") -> tuple[str, ...]:
    parts = (score.errors, score.missed, score.false_alarm, score.confused)
    shares = [*(part / score.speech if score.speech else None for part in parts), score.word_share]
    cells = ("-" if share is None else f"{share:.1%}" for share in shares)
    return *cells, f"{score.right_counts} of {score.files}"


def _show_summary(report: "Report") -> None:
    for file in report.files:
        if file.error:
            show(f"{file.audio} failed: {file.error.message}", style="red")
        for warning in file.warnings:
            show(f"{file.audio}: {warning.message}", style="yellow")
    unscored = sum(file.reference is None and not file.speakers for file in report.files)
    show(
        f"{counted(len(report.files), 'file')} ({len(report.failed)} failed, {unscored} not "
        f"scored): {clock_time(report.audio_seconds)} of audio in "
        f"{clock_time(report.wall_seconds)}, {report.speed:.1f}× real time with {report.model}."
    )


def _cells(score: "Score") -> tuple[object, ...]:
    rate = "-" if score.rate is None else f"{score.rate:.1%}"
    return rate, score.length, score.substitutions, score.deletions, score.insertions
