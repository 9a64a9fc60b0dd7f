"""Running on this machine: submit each input, work on the jobs, and report their results."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Self

from earmark.accounts.profiles import Choices
from earmark.app import App
from earmark.db.billing.quotas import require_active
from earmark.db.calls.objects import Released
from earmark.domain.calls import MAX_ID_CHARACTERS
from earmark.domain.errors import (
    Conflict,
    EarmarkError,
    Erased,
    InvalidRequest,
    LimitReached,
    ModelUnavailable,
    Unusable,
)
from earmark.domain.jobs import Accepted, Job, Offer, Recording, Status
from earmark.domain.leases import Scope
from earmark.domain.options import Options, Profile
from earmark.domain.tenants import LOCAL_TENANT
from earmark.exports import DEFAULT_FORMATS
from earmark.jobs.options import kinds_given, listed, resolve_speakers
from earmark.models import hardware
from earmark.runs.finding import Finder, Reading
from earmark.runs.inputs import Input
from earmark.runs.local.watch import Watch
from earmark.runs.outputs import Destination
from earmark.runs.packing import packed
from earmark.runs.reporting import ERASED, JobState, Reporter, refusal_of
from earmark.runs.results import Observer, Problem, Result
from earmark.settings import Settings
from earmark.worker.pool import FOREGROUND_ROLE

StrPath = str | os.PathLike[str]


_WAIT_SECONDS = 0.25
# How a job fails whose linked file was away, or was touched, when its turn came.
FILE_WAS_AWAY = ("recording_missing", "recording_changed", "unreadable_file")


@dataclass(frozen=True)
class Request:
    tenant: str
    choices: Choices
    speakers: tuple[str, ...] = ()
    workers: int | None = None
    reading: Reading = field(default_factory=Reading)
    readmit: bool = False


def transcribe(
    paths: StrPath | Iterable[StrPath],
    *,
    out: StrPath | None = None,
    formats: str | Iterable[str] = DEFAULT_FORMATS,
    model: str | None = None,
    language: str | None = None,
    channels: str | None = None,
    words: bool | None = None,
    mask_cards: bool = False,
    redact: str | Iterable[str] | None = None,
    diarize: bool | None = None,
    num_speakers: int | None = None,
    glossary: str | Iterable[str] | None = None,
    speakers: str | Iterable[str] = (),
    revision: int | None = None,
    raw_format: str | None = None,
    legs: str | Iterable[str] | None = None,
    date_order: str | None = None,
    timezone: str | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str] | Iterable[str] | None = None,
    readmit: bool = False,
    tenant: str = LOCAL_TENANT,
    workers: int | None = None,
    settings: Settings | None = None,
    observer: Observer | None = None,
) -> list[Result]:
    """Transcribe files, folders, archives and call lists. Return each call's result, in order.

    An option that is not given stays as the tenant's default profile has it.
    Files are written only if `out` is given. A bad recording gives a result with an `error`; a
    wrong call, a missing model or a full disk raises `EarmarkError`. Work that an earlier call
    finished, in whole or in part, is not done again.
    """
    terms = listed(glossary or "") or None
    # False only means that the caller asks for no masking. It never turns off the profile's.
    choices = Choices(
        model or None,
        language,
        channels,
        terms,
        words,
        revision,
        mask_cards or None,
        diarize,
        num_speakers,
        kinds_given(redact),
    )
    reading = Reading.checked(raw_format, legs, date_order, timezone, encoding, columns)
    request = Request(
        tenant, choices, resolve_speakers(listed(speakers)), workers, reading, readmit
    )
    given = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    destination, results = Destination.checked(out, formats), dict[Input, Result]()
    with App(settings or Settings()) as app:
        order = run(app, given, destination, request, observer or Observer(), results)
    return [results[item] for item in order]


def run(
    app: App,
    paths: list[Path],
    destination: Destination,
    request: Request,
    observer: Observer,
    results: dict[Input, Result] | None = None,
) -> list[Input]:
    """Give each result to the observer, and to `results` if given. Return the inputs in order."""
    profile = app.profiles.choose_locally(request.tenant, request.choices)
    if request.workers is not None and request.workers < 1:
        raise InvalidRequest("A run needs at least one worker.")
    with Finder(app, request.reading, observer) as finder:
        if inputs := finder.find(paths):
            reporter = Reporter(destination.open(app, inputs), request.speakers, observer, results)
            LocalRun(app, request, profile, reporter).run(inputs)
    return inputs


class LocalRun:
    """A run that `is_feed` is given inputs for as long as it is open, in one batch after another.

    Its workers therefore take any of the tenant's jobs that have their model.
    """

    def __init__(
        self,
        app: App,
        request: Request,
        profile: Profile,
        reporter: Reporter,
        *,
        is_feed: bool = False,
    ) -> None:
        self._app, self._request, self._profile, self._reporter = app, request, profile, reporter
        self._is_feed = is_feed
        require_active(app.store.tenants.ensure(request.tenant))
        self._id = app.store.intake.open_batch(request.tenant)
        self._watch = Watch(app.jobs, request.tenant)
        self._runners: frozenset[str] = frozenset()
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        with self._exits:
            if not (kind or self._runners):
                # Upkeep only: the run before may have been killed before it could publish.
                self._exits.enter_context(self._app.pool(FOREGROUND_ROLE, workers=0, scope=Scope))
            if not kind:
                self._app.delete_originals(self._request.tenant)

    def run(self, inputs: Sequence[Input]) -> None:
        with self:
            self.send(inputs)
            while self._reporter.waiting:
                self.wait()

    def send(self, inputs: Sequence[Input]) -> None:
        if self._is_feed:  # The profile may have been changed, as to mask cards.
            request = self._request
            self._profile = self._app.profiles.choose_locally(request.tenant, request.choices)
        for number, item in enumerate(inputs):
            self._submit(item, inputs_left=sys.maxsize if self._is_feed else len(inputs) - number)
            self._collect(timeout=0)

    def next_batch(self) -> None:
        self._app.delete_originals(self._request.tenant)
        self._id = self._app.store.intake.open_batch(self._request.tenant)

    def _submit(self, item: Input, inputs_left: int) -> None:
        app = self._app
        try:
            call, recording = self._take(item)
        except (Unusable, InvalidRequest, LimitReached, OSError) as error:
            self._reject(item, error)
            return
        offer = self._offer(call)
        try:
            # Before the submission, so that a model which cannot be had leaves no job behind.
            if not self._runners and not app.store.intake.is_finished(recording, self._profile):
                app.store.intake.require_admitted(recording, offer)
                self._prepare(self._profile.options, inputs_left)
            accepted = self._accept(recording, offer)
        except (LimitReached, Erased) as refusal:
            if recording.storage_key:
                app.store.objects.give_up(recording.storage_key)
            self._reject(item, refusal)
            return
        except Released:  # The stored copy went with a job that was just erased.
            self._submit(item, inputs_left)
            return
        job, duplicate = accepted.job, accepted.submission.duplicate
        if self._is_feed and job.error and job.error.code in FILE_WAS_AWAY:
            with suppress(Conflict, LimitReached, Unusable):  # It is then reported as failed.
                job = app.jobs.replay(job.tenant, job.id).job
        self._reporter.add(item, self._state(job), duplicate, call, accepted.corrected_jobs)
        if not job.status.is_final:
            # It may have just been replayed, or be an earlier job with another model.
            options, earlier = self._profile.options, self._profile.earlier_options
            own = earlier if earlier and job.profile == earlier.digest else options
            self._prepare(own, inputs_left)
            self._watch.add(job)

    def _take(self, item: Input) -> tuple[Input, Recording]:
        """Link the input's file if workers can read it there, and otherwise store a copy."""
        recordings, tenant = self._app.recordings, self._request.tenant
        with packed(item, recordings, self._request.reading.raw_format) as file:
            if len(item.details.get("external_id", "")) > MAX_ID_CHARACTERS:
                message = f"Its id in the call list has more than {MAX_ID_CHARACTERS} characters."
                raise InvalidRequest(message, code="invalid_list")
            if file.upload:
                described = recordings.describe(tenant, file.upload, item.name, file.raw_format)
                return file.item, recordings.keep(described, file.upload)
            take = recordings.link if self._app.is_embedded else recordings.copy
            return file.item, take(tenant, file.path, file.raw_format)

    def _offer(self, item: Input) -> Offer:
        request, row = self._request, dict(item.details)
        if "recorded_at" in row:
            row["recorded_at"] = datetime.fromisoformat(row["recorded_at"])
        names = item.speakers(request.speakers)
        return Offer(item.name, self._id, speakers=names, once=True, readmit=request.readmit, **row)

    def _reject(self, item: Input, error: EarmarkError | OSError) -> None:
        if not isinstance(error, Erased):  # These are skipped again every night.
            problem = refusal_of(item, error)
            refused = self._offer(item), EarmarkError(problem.message, code=problem.code)
            self._app.store.refusals.add(self._request.tenant, self._id, [refused])
        self._reporter.reject(item, error)

    def _accept(self, recording: Recording, offer: Offer) -> Accepted:
        submitter, tenant = self._app.submitter, self._request.tenant
        while True:
            try:
                return submitter.submit(tenant, self._profile, recording, offer)
            except LimitReached as refusal:
                # Only this run's own jobs are sure to make room: the others may have no worker.
                if refusal.code != "queue_full" or not self._reporter.waiting:
                    raise
            self.wait()

    def _prepare(self, options: Options, inputs_left: int) -> None:
        """Let this run's workers claim jobs with these options, and start them the first time."""
        if options.runner in self._runners:
            return
        app, request, is_first = self._app, self._request, not self._runners
        if options.provider and options.provider not in app.settings.providers:
            raise ModelUnavailable(f"EARMARK_PROVIDERS has no provider named {options.provider}.")
        model = None if options.provider else options.model
        pulling = self._reporter.observer.pulling
        room = app.prepare_model(model, pulling) if model else hardware.usable_cores()
        if options.diarize:
            app.prepare_speakers(pulling)
        if options.redacted_kinds & {"name", "address"}:
            app.prepare_entities(pulling)
        self._runners |= {options.runner}
        if not is_first:
            return
        pool = app.pool(
            FOREGROUND_ROLE,
            workers=min(request.workers or room, inputs_left),
            scope=lambda: Scope(self._runners, request.tenant, None if self._is_feed else self._id),
            warm_model=model,
            on_settled=self._watch.notify,
            on_trouble=self._watch.notify,
        )
        self._exits.enter_context(pool)

    def wait(self) -> None:
        had_jobs = bool(self._reporter.waiting)
        self._collect(_WAIT_SECONDS)
        if not self._reporter.waiting:
            if self._is_feed and had_jobs:
                self._app.delete_originals(self._request.tenant)
            return
        tenant = self._app.store.tenants.get(self._request.tenant)
        require_active(tenant)
        if tenant.max_running == 0:
            message = f"The tenant {tenant.name} may run no jobs: its limit of running jobs is 0."
            raise LimitReached(message, code="no_running_jobs")

    def _collect(self, timeout: float) -> None:
        self._reporter.update(*map(self._state, self._watch.poll(timeout)))

    def _state(self, job: Job) -> JobState:
        error = Problem(job.error.code, job.error.message) if job.error else None
        if job.status is Status.CANCELLED and self._app.store.erasure.tombstone(job.tenant, job.id):
            error = ERASED
        done = min(job.seconds_done, job.estimated_seconds)
        read = partial(self._app.store.jobs.transcript, job.tenant, job.id)
        audio = partial(self._app.encoder.audio_now, job.tenant, job.id)
        return JobState(job.id, job.status, job.estimated_seconds, done, error, read, audio)
