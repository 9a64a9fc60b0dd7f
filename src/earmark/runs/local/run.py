"""The entry to a run."""

import os
from collections.abc import Iterable
from pathlib import Path

from earmark.accounts.profiles import Choices
from earmark.app import App
from earmark.domain.errors import InvalidRequest
from earmark.domain.tenants import LOCAL_TENANT
from earmark.exports import FORMATS
from earmark.jobs.options import listed, resolve_speakers
from earmark.runs.destination import Destination, own_folders
from earmark.runs.inputs import find_inputs
from earmark.runs.local.batch import LocalRun, Request
from earmark.runs.reporting import Reporter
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
    channels: str | None = None,
    words: bool | None = None,
    mask_cards: bool = False,
    glossary: str | Iterable[str] | None = None,
    speakers: str | Iterable[str] = (),
    revision: int | None = None,
    tenant: str = LOCAL_TENANT,
    workers: int | None = None,
    settings: Settings | None = None,
    observer: Observer | None = None,
) -> list[Result]:
    """Transcribe files and folders, and return one result for each recording, in input order.

    An option that is not given stays as the tenant's profile `default` has it.
    Files are written only if `out` is given. A bad recording gives a result with an `error`; a
    wrong call, a missing model or a full disk raises `EarmarkError`. Work that an earlier call
    finished, in whole or in part, is not done again.
    """
    terms = None if glossary is None else listed(glossary)
    # False only means that the caller asks for no masking. It never turns off the profile's.
    choices = Choices(model or None, language, channels, terms, words, revision, mask_cards or None)
    request = Request(tenant, choices, resolve_speakers(listed(speakers)), workers)
    given = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    destination, results = Destination.checked(out, formats), dict[Path, Result]()
    with App(settings or Settings()) as app:
        order = run(app, given, destination, request, observer or Observer(), results)
    return [results[path] for path in order]


def run(
    app: App,
    paths: list[Path],
    destination: Destination,
    request: Request,
    observer: Observer,
    results: dict[Path, Result] | None = None,
) -> list[Path]:
    """Give each result to the observer, and to `results` if given. Return the inputs in order."""
    profile = app.profiles.choose_locally(request.tenant, request.choices)
    if request.workers is not None and request.workers < 1:
        raise InvalidRequest("A run needs at least one worker.")
    found = find_inputs(paths, skip_folders=own_folders(app))
    observer.found(len(found.inputs), found.passed_over)
    if found.inputs:
        folder = destination.open(app, found.inputs)
        reporter = Reporter(folder, request.speakers, observer, results)
        LocalRun(app, request, profile, reporter).run(found.inputs)
    return [item.path for item in found.inputs]
