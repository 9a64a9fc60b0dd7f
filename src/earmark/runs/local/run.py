"""The entry to a run."""

import os
from collections.abc import Iterable
from pathlib import Path

from earmark.app import App
from earmark.domain.errors import InvalidRequest
from earmark.domain.tenants import LOCAL_TENANT
from earmark.exports import FORMATS
from earmark.jobs.options import listed, resolve_options, resolve_speakers
from earmark.runs.destination import Destination, own_folders
from earmark.runs.inputs import find_inputs
from earmark.runs.local.batch import Batch, Request
from earmark.runs.results import Observer, Result
from earmark.settings import Settings

StrPath = str | os.PathLike[str]


def transcribe(
    paths: StrPath | Iterable[StrPath],
    *,
    out: StrPath | None = None,
    formats: str | Iterable[str] = FORMATS,
    model: str | None = None,
    language: str | None = None,
    channels: str = "auto",
    words: bool = False,
    mask_cards: bool = False,
    glossary: str | Iterable[str] = (),
    speakers: str | Iterable[str] = (),
    revision: int = 1,
    tenant: str = LOCAL_TENANT,
    workers: int | None = None,
    settings: Settings | None = None,
    observer: Observer | None = None,
) -> list[Result]:
    """Transcribe files and folders, and return one result for each recording, in input order.

    Files are written only if `out` is given. A bad recording gives a result with an `error`; a
    wrong call, a missing model or a full disk raises `EarmarkError`. Work that an earlier call
    finished, in whole or in part, is not done again.
    """
    with App(settings or Settings()) as app:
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
        collector = _Collector(observer or Observer())
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        order = run(app, [Path(path) for path in given], out, formats, request, collector)
    return [collector.results[path] for path in order]


def run(
    app: App,
    paths: list[Path],
    out: StrPath | None,
    formats: str | Iterable[str],
    request: Request,
    observer: Observer,
) -> list[Path]:
    """Give each result to the observer, keeping none, and return the inputs in order."""
    destination = Destination.checked(out, formats)
    if request.workers is not None and request.workers < 1:
        raise InvalidRequest("A run needs at least one worker.")
    found = find_inputs(paths, skip_folders=own_folders(app))
    observer.found(len(found.inputs), found.passed_over)
    if found.inputs:
        Batch(app, request, destination.open(app, found.inputs), observer).run(found.inputs)
    return [item.path for item in found.inputs]


class _Collector(Observer):
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self.results: dict[Path, Result] = {}

    def found(self, inputs: int, passed_over: int) -> None:
        self._observer.found(inputs, passed_over)

    def pulling(self, stage: str, done: int, total: int | None) -> None:
        self._observer.pulling(stage, done, total)

    def progressed(self, seconds_done: float, seconds_total: float) -> None:
        self._observer.progressed(seconds_done, seconds_total)

    def finished(self, result: Result) -> None:
        self.results[result.input] = result
        self._observer.finished(result)
