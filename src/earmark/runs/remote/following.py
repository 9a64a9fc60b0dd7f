"""Following a run's jobs on a server, and delivering each as it ends."""

import time
from dataclasses import dataclass, field, replace

from earmark.client.connection import Json
from earmark.client.server import Server
from earmark.domain.jobs import Status
from earmark.domain.transcript import Transcript
from earmark.runs.delivery import Delivery, Submitted
from earmark.runs.inputs import Input
from earmark.runs.results import Problem

_POLL_SECONDS = 3
_STANDING_CHECK_SECONDS = 15


@dataclass
class _Awaited:
    seconds_done: float
    inputs: list[Submitted] = field(default_factory=list)


class Following:
    def __init__(self, server: Server, delivery: Delivery) -> None:
        self._server, self._delivery = server, delivery
        self._waiting: dict[str, _Awaited] = {}
        self._seconds_done = self._seconds_total = 0.0
        self._standing_checked_at = time.monotonic()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, item: Input, job: Json, duplicate: bool) -> None:
        status = Status(job["status"])
        submitted = self._delivery.expect(item, job["id"], status, duplicate)
        if status.is_final:
            self._deliver(job, submitted)
            return
        if job["id"] not in self._waiting:
            self._waiting[job["id"]] = _Awaited(_seconds_done(job))
            self._seconds_total += job["estimated_seconds"] - _seconds_done(job)
        self._waiting[job["id"]].inputs.append(submitted)

    def collect(self, *, wait: bool) -> None:
        """Jobs start in the order of submission, so ask only as far as the first not begun."""
        self._report()
        for place, id in enumerate(list(self._waiting)):
            job = self._server.job(id, _POLL_SECONDS if wait and place == 0 else 0)
            self._update(job)
            if job["status"] == Status.QUEUED:
                self._check_standing(job)
                if not job["attempts"]:
                    return

    def _update(self, job: Json) -> None:
        awaited = self._waiting[job["id"]]
        self._seconds_done += _seconds_done(job) - awaited.seconds_done
        awaited.seconds_done = _seconds_done(job)
        if Status(job["status"]).is_final:
            for submitted in self._waiting.pop(job["id"]).inputs:
                self._deliver(job, submitted)
        self._report()

    def _check_standing(self, job: Json) -> None:
        """A suspended tenant's jobs would stay queued for ever."""
        now, batch = time.monotonic(), job["submission"]["batch"]
        if batch and now - self._standing_checked_at >= _STANDING_CHECK_SECONDS:
            self._standing_checked_at = now
            self._server.require_active(batch)

    def _deliver(self, job: Json, submitted: Submitted) -> None:
        if job["status"] == Status.SUCCEEDED:
            document = job.get("transcript") or self._server.job(job["id"])["transcript"]
            transcript = Transcript.from_json(document)
            if transcript.revision:  # The server's names stand, as a correction may have set them.
                channels = {s.channel for s in transcript.segments if s.channel is not None}
                transcript = replace(transcript, renamed=frozenset(channels))
            self._delivery.succeed(submitted, transcript)
        else:
            error = job["error"] and Problem(job["error"]["code"], job["error"]["message"])
            self._delivery.fail(submitted, Status(job["status"]), error)

    def _report(self) -> None:
        self._delivery.observer.progressed(self._seconds_done, self._seconds_total)


def _seconds_done(job: Json) -> float:
    share = 1 if Status(job["status"]).is_final else job["progress"]
    return float(share * job["estimated_seconds"])
