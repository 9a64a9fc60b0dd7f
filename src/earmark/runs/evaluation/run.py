"""Transcribe a reference set in a home of its own, where nothing is reused and nobody is billed."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from earmark import models
from earmark.app import App
from earmark.domain.errors import InvalidRequest
from earmark.jobs.options import resolve_options
from earmark.runs.evaluation.manifest import Reference
from earmark.runs.evaluation.report import FileResult, Report
from earmark.runs.evaluation.speakers import score_speakers
from earmark.runs.finding import Reading, holds_archive
from earmark.runs.local.run import transcribe
from earmark.runs.results import Observer, Problem, Result
from earmark.settings import Settings


def evaluate(
    references: Sequence[Reference],
    *,
    model: str | None = None,
    language: str | None = None,
    channels: str = "auto",
    diarize: bool = False,
    num_speakers: int | None = None,
    raw_format: str | None = None,
    workers: int | None = None,
    observer: Observer | None = None,
) -> Report:
    paths = list(dict.fromkeys(reference.audio.resolve() for reference in references))
    for path in paths:
        if holds_archive(path):
            raise InvalidRequest(f"{path} is an archive. A reference names one recording.")
    Reading.checked(raw_format)  # Before a download.
    with tempfile.TemporaryDirectory(prefix="earmark-eval-") as home:
        settings = Settings(home=Path(home), database_url=None, storage_url=None)
        with App(settings) as app:
            options = resolve_options(
                app.model_name(model),
                language=language,
                channels=channels,
                diarize=diarize,
                num_speakers=num_speakers,
            )
        # Before the clock starts: a download is no part of the speed.
        models.pull(options.model, settings.models, observer.pulling if observer else None)
        started = time.perf_counter()
        results = transcribe(
            paths,
            model=options.model,
            language=language,
            channels=channels,
            # Diarization times the words anyway, so keeping their times costs nothing.
            words=options.diarize,
            diarize=options.diarize,
            num_speakers=options.num_speakers,
            raw_format=raw_format,
            workers=workers,
            settings=settings,
            observer=observer,
        )
        wall_seconds = time.perf_counter() - started
    by_path = {result.input.resolve(): result for result in results}
    # Files with the same bytes share a job, so their audio counts only once.
    durations = {result.job: result.transcript.duration for result in results if result.transcript}
    return Report(
        model=options.model,
        files=tuple(_compare(entry, by_path[entry.audio.resolve()]) for entry in references),
        audio_seconds=sum(durations.values()),
        wall_seconds=wall_seconds,
    )


def _compare(reference: Reference, result: Result) -> FileResult:
    transcript, speakers = result.transcript, None
    if reference.turns is not None:
        speakers = score_speakers(reference.turns, transcript.segments if transcript else ())
    if transcript:
        language = reference.language or transcript.language
        return FileResult(
            reference.audio,
            language,
            reference.text,
            transcript.text,
            speakers=speakers,
            warnings=transcript.warnings,
        )
    error = result.error or Problem(result.status, f"The job is {result.status}.")
    return FileResult(reference.audio, reference.language, reference.text, "", error, speakers)
