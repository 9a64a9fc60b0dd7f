"""One run: submit each input, work on the jobs, and deliver what comes of them."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from earmark.app import App
from earmark.domain.errors import Conflict, LimitReached, Unusable
from earmark.domain.jobs import Accepted, Details, Job, Recording, Status
from earmark.domain.leases import Scope
from earmark.domain.options import DEFAULT_PROFILE, Options, Profile
from earmark.domain.tenants import Tenant
from earmark.runs.delivery import Delivery, Submitted
from earmark.runs.inputs import Input
from earmark.runs.local.watch import Watch
from earmark.runs.outputs import OutputFolder
from earmark.runs.results import Observer, Problem
from earmark.worker.pool import FOREGROUND_ROLE

_WAIT_SECONDS = 0.25


@dataclass(frozen=True)
class Request:
    tenant: str
    options: Options
    speakers: tuple[str, ...] = ()
    workers: int | None = None


class Batch:
    def __init__(
        self, app: App, request: Request, folder: OutputFolder | None, observer: Observer
    ) -> None:
        self._app, self._request, self._observer = app, request, observer
        self._delivery = Delivery(folder, request.speakers, observer)
        _require_active(app.store.tenants.ensure(request.tenant))
        default = app.store.profiles.find(request.tenant, DEFAULT_PROFILE)
        price = default.price_per_minute if default else None
        self._profile = Profile(request.options, DEFAULT_PROFILE, price)
        self._id = app.store.intake.open_batch(request.tenant)
        self._watch = Watch(app.jobs, request.tenant)
        self._submitted: defaultdict[str, list[Submitted]] = defaultdict(list)
        self._exits = ExitStack()
        self._working = False

    def run(self, inputs: Sequence[Input]) -> None:
        with self._exits:
            for number, item in enumerate(inputs):
                self._submit(item, inputs_left=len(inputs) - number)
                self._collect(timeout=0)
            while self._watch:
                self._wait()
            if not self._working:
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
            self._delivery.reject(item, error)
            return
        # Before the submission, so that a model which cannot be had leaves no job behind.
        if not self._working and self._needs_work(recording):
            self._start_workers(inputs_left)
        try:
            accepted = self._accept(recording, item)
        except LimitReached as refusal:
            self._delivery.reject(item, refusal)
            return
        job = accepted.job
        submitted = self._delivery.expect(item, job.id, job.status, accepted.submission.duplicate)
        if job.status.is_final:
            self._deliver(job, submitted)
            return
        if not self._working:  # It has been replayed since we looked.
            self._start_workers(inputs_left)
        self._submitted[job.id].append(submitted)
        self._watch.add(job)
        app.wakeups.signal()

    def _accept(self, recording: Recording, item: Input) -> Accepted:
        details = Details(item.name, batch=self._id, speakers=self._request.speakers)
        while True:
            try:
                return self._app.store.intake.accept(recording, self._profile, details)
            except LimitReached as refusal:
                # Only this run's own jobs are sure to make room: the others may have no worker.
                if refusal.code != "queue_full" or not self._watch:
                    raise
            self._wait()

    def _needs_work(self, recording: Recording) -> bool:
        jobs = self._app.store.jobs
        status = jobs.status_of(recording.tenant, recording.sha256, self._request.options)
        return status not in (Status.SUCCEEDED, Status.FAILED)

    def _start_workers(self, inputs_left: int) -> None:
        request, model = self._request, self._request.options.model
        room = self._app.prepare_model(model, self._observer.pulling)
        scope = Scope(frozenset({request.options.runner}), request.tenant, self._id)
        pool = self._app.pool(
            FOREGROUND_ROLE,
            workers=min(request.workers or room, inputs_left),
            scope=lambda: scope,
            warm_model=model,
            on_settled=self._watch.tell,
            on_trouble=self._watch.tell,
        )
        self._exits.enter_context(pool)
        self._working = True

    def _wait(self) -> None:
        self._collect(_WAIT_SECONDS)
        if not self._watch:
            return
        tenant = self._app.store.tenants.get(self._request.tenant)
        _require_active(tenant)
        if tenant.max_running == 0:
            message = f"The tenant {tenant.name} may run no jobs: its limit of running jobs is 0."
            raise LimitReached(message, code="no_running_jobs")

    def _collect(self, timeout: float) -> None:
        for job in self._watch.ended(timeout):
            for submitted in self._submitted.pop(job.id):
                self._deliver(job, submitted)
        self._observer.progressed(self._watch.seconds_done, self._watch.seconds_total)

    def _deliver(self, job: Job, submitted: Submitted) -> None:
        if job.status is Status.SUCCEEDED:
            self._delivery.succeed(submitted, self._app.store.jobs.transcript(job.tenant, job.id))
        else:
            error = Problem(job.error.code, job.error.message) if job.error else None
            self._delivery.fail(submitted, job.status, error)


def _require_active(tenant: Tenant) -> None:
    if tenant.suspended:
        raise Conflict(f"The tenant {tenant.name} is suspended.", code="tenant_suspended")
