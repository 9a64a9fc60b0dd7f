"""One run: submit each input, work on the jobs, and report their results."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from earmark.accounts.profiles import Choices
from earmark.app import App
from earmark.db.billing.quotas import require_active
from earmark.domain.errors import LimitReached, ModelUnavailable, Unusable
from earmark.domain.jobs import Accepted, Details, Job, Recording
from earmark.domain.leases import Scope
from earmark.domain.options import Options, Profile
from earmark.models import hardware
from earmark.runs.inputs import Input
from earmark.runs.local.watch import Watch
from earmark.runs.reporting import JobState, Reporter
from earmark.runs.results import Problem
from earmark.worker.pool import FOREGROUND_ROLE

_WAIT_SECONDS = 0.25


@dataclass(frozen=True)
class Request:
    tenant: str
    choices: Choices
    speakers: tuple[str, ...] = ()
    workers: int | None = None


class LocalRun:
    def __init__(self, app: App, request: Request, profile: Profile, reporter: Reporter) -> None:
        self._app, self._request, self._profile, self._reporter = app, request, profile, reporter
        require_active(app.store.tenants.ensure(request.tenant))
        self._id = app.store.intake.open_batch(request.tenant)
        self._watch = Watch(app.jobs, request.tenant)
        self._runners: frozenset[str] = frozenset()
        self._exits = ExitStack()

    def run(self, inputs: Sequence[Input]) -> None:
        with self._exits:
            for number, item in enumerate(inputs):
                self._submit(item, inputs_left=len(inputs) - number)
                self._collect(timeout=0)
            while self._reporter.waiting:
                self._wait()
            if not self._runners:
                # Upkeep only: the run before may have been killed before it could publish.
                self._exits.enter_context(self._app.pool(FOREGROUND_ROLE, workers=0, scope=Scope))
        # Last, so that no result waits for it, and without the embedding model.
        self._app.update_index(self._request.tenant, by_meaning=False)

    def _submit(self, item: Input, inputs_left: int) -> None:
        app, request = self._app, self._request
        try:
            take = app.recordings.link if app.is_embedded else app.recordings.copy
            recording = take(request.tenant, item.path)
        except (Unusable, OSError) as error:
            self._reporter.reject(item, error)
            return
        # Before the submission, so that a model which cannot be had leaves no job behind.
        if not self._runners and not app.store.intake.is_finished(recording, self._profile):
            self._prepare(self._profile.options, inputs_left)
        try:
            accepted = self._accept(recording, item)
        except LimitReached as refusal:
            self._reporter.reject(item, refusal)
            return
        job = accepted.job
        self._reporter.add(item, self._state(job), accepted.submission.duplicate)
        if not job.status.is_final:
            # It may have just been replayed, or be an earlier job with another model.
            options, earlier = self._profile.options, self._profile.earlier_options
            own = earlier if earlier and job.profile == earlier.digest else options
            self._prepare(own, inputs_left)
            self._watch.add(job)

    def _accept(self, recording: Recording, item: Input) -> Accepted:
        submitter, tenant = self._app.submitter, self._request.tenant
        details = Details(item.name, batch=self._id, speakers=self._request.speakers)
        while True:
            try:
                return submitter.submit(tenant, self._profile, recording, details)
            except LimitReached as refusal:
                # Only this run's own jobs are sure to make room: the others may have no worker.
                if refusal.code != "queue_full" or not self._reporter.waiting:
                    raise
            self._wait()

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
        self._runners |= {options.runner}
        if not is_first:
            return
        pool = app.pool(
            FOREGROUND_ROLE,
            workers=min(request.workers or room, inputs_left),
            scope=lambda: Scope(self._runners, request.tenant, self._id),
            warm_model=model,
            on_settled=self._watch.tell,
            on_trouble=self._watch.tell,
        )
        self._exits.enter_context(pool)

    def _wait(self) -> None:
        self._collect(_WAIT_SECONDS)
        if not self._reporter.waiting:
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
        done = min(job.seconds_done, job.estimated_seconds)
        read = partial(self._app.store.jobs.transcript, job.tenant, job.id)
        return JobState(job.id, job.status, job.estimated_seconds, done, error, read)
