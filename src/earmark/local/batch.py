"""One run: submit each input, work on the jobs, and deliver what comes of them."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import cast

from earmark.app import App
from earmark.domain.errors import Conflict, DiskFull, LimitReached, Unavailable, Unusable
from earmark.domain.jobs import Details, Job, Recording, Status
from earmark.domain.leases import Scope
from earmark.domain.options import Options
from earmark.local.inputs import Input
from earmark.local.outputs import OutputFolder
from earmark.local.results import Observer, Problem, Result, ResultStatus
from earmark.local.watch import Watch
from earmark.worker.pool import FOREGROUND_ROLE

_WAIT_SECONDS = 0.25


@dataclass(frozen=True)
class Request:
    tenant: str
    options: Options
    speakers: tuple[str, ...] = ()
    workers: int | None = None


@dataclass(frozen=True)
class _Submitted:
    item: Input
    duplicate: bool
    reused: bool
    output_name: PurePath


class Batch:
    def __init__(
        self, app: App, request: Request, folder: OutputFolder | None, observer: Observer
    ) -> None:
        self._app, self._request, self._folder, self._observer = app, request, folder, observer
        if app.store.tenants.ensure(request.tenant).suspended:
            raise Conflict(f"The tenant {request.tenant} is suspended.", code="tenant_suspended")
        self._id = app.store.intake.open_batch(request.tenant)
        self._watch = Watch(app.store, request.tenant)
        self._submitted: defaultdict[str, list[_Submitted]] = defaultdict(list)
        self._exits = ExitStack()
        self._working = False

    def run(self, inputs: Sequence[Input]) -> None:
        with self._exits:
            for number, item in enumerate(inputs):
                self._submit(item, inputs_left=len(inputs) - number)
                self._collect(timeout=0)
            while self._watch:
                self._collect(_WAIT_SECONDS)
            if not self._working:
                # Upkeep only: the run before may have been killed before it could publish.
                self._exits.enter_context(self._app.pool(FOREGROUND_ROLE, workers=0, scope=Scope))

    def _submit(self, item: Input, inputs_left: int) -> None:
        app, request = self._app, self._request
        try:
            take = app.recordings.link if app.is_embedded else app.recordings.copy
            recording = take(request.tenant, item.path)
        except (Unusable, OSError) as error:
            self._observer.finished(Result(item.path, "rejected", error=_refusal(item, error)))
            return
        # Before the submission, so that a model which cannot be had leaves no job behind.
        if not self._working and self._needs_work(recording):
            self._start_workers(inputs_left)
        name = os.fsencode(item.relative.as_posix()).decode(errors="replace")
        details = Details(name, batch=self._id, speakers=request.speakers)
        try:
            accepted = app.store.intake.accept(recording, request.options, details)
        except LimitReached as refusal:
            problem = Problem(refusal.code, refusal.message)
            self._observer.finished(Result(item.path, "rejected", error=problem))
            return
        job = accepted.job
        output = self._folder.reserve(item, job.id) if self._folder else item.relative
        submitted = _Submitted(item, accepted.submission.duplicate, job.status.is_final, output)
        if job.status.is_final:
            self._deliver(job, submitted)
            return
        if not self._working:  # It has been replayed since we looked.
            self._start_workers(inputs_left)
        self._submitted[job.id].append(submitted)
        self._watch.add(job)
        app.wakeups.signal()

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

    def _collect(self, timeout: float) -> None:
        for job in self._watch.ended(timeout):
            for submitted in self._submitted.pop(job.id):
                self._deliver(job, submitted)
        self._observer.progressed(self._watch.seconds_done, self._watch.seconds_total)

    def _deliver(self, job: Job, submitted: _Submitted) -> None:
        status = cast(ResultStatus, job.status.value)
        result = Result(
            submitted.item.path, status, job.id, submitted.duplicate, reused=submitted.reused
        )
        if job.status is Status.SUCCEEDED:
            result = self._write(result, job, submitted)
        elif job.error:
            result = replace(result, error=Problem(job.error.code, job.error.message))
        else:
            result = replace(result, error=Problem("cancelled", "The job was cancelled."))
        self._observer.finished(result)

    def _write(self, result: Result, job: Job, submitted: _Submitted) -> Result:
        stored = self._app.store.jobs.transcript(job.tenant, job.id)
        transcript = stored.with_speakers(self._request.speakers)
        if self._folder is None:
            return replace(result, transcript=transcript)
        try:
            outputs = self._folder.write(submitted.item, submitted.output_name, transcript)
        except DiskFull:
            raise
        except Unavailable as error:
            problem = Problem("output_failed", error.message)
            return replace(result, transcript=transcript, error=problem)
        return replace(result, transcript=transcript, outputs=outputs)


def _refusal(item: Input, error: Unusable | OSError) -> Problem:
    if os.path.isdir(item.path):  # noqa: PTH112 (Path.is_dir raises without permission)
        return Problem("unreadable_folder", "The folder cannot be listed.")
    if isinstance(error, Unusable):
        return Problem(error.code, error.message)
    return Problem("unreadable_file", f"The file cannot be read: {error.strerror}.")
