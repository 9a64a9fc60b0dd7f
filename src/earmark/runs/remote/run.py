"""Running against a server: upload what it lacks, submit what is new, and wait for the rest."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from earmark.app import App
from earmark.client.connection import Json
from earmark.client.server import HASHES_A_QUERY, Server
from earmark.domain.errors import InvalidRequest, LimitReached, NotFound, Unusable
from earmark.domain.jobs import Status
from earmark.jobs.lists.listing import LIST_SUFFIXES, read_listing
from earmark.jobs.lists.times import Calendar
from earmark.jobs.recordings import open_regular
from earmark.runs.inputs import Input, find_inputs
from earmark.runs.outputs import Destination, own_folders
from earmark.runs.remote.receipts import Receipts
from earmark.runs.remote.watch import RemoteWatch
from earmark.runs.reporting import Reporter
from earmark.runs.results import Observer

# Hashing no further ahead than this lets the server's workers start soon.
_BYTES_A_QUERY = 200_000_000
_COLLECT_EVERY_SECONDS = 3
# Erasure or retention may take a recording after the server has said that it has it.
_AUDIO_GONE = ("not_found", "recording_expired", "recording_missing")


@dataclass(frozen=True)
class Call:
    """`details` are fields of its submission."""

    input: Input
    details: Json = field(default_factory=dict)


def run(
    app: App,
    server: Server,
    paths: Sequence[Path],
    destination: Destination,
    options: Json,
    calendar: Calendar,
    observer: Observer,
) -> None:
    """Submit files and call lists. `app` only keeps receipts and the owners of output files."""
    lists = [path for path in paths if path.suffix.lower() in LIST_SUFFIXES and not path.is_dir()]
    rows = [row for path in lists for row in read_listing(path, calendar, observer.noted)]
    calls = [Call(Input(row.path, row.relative), row.details) for row in rows]
    receipts = Receipts(app.settings.home / "receipts", server.revision_of(options["profile"]))
    found = find_inputs([path for path in paths if path not in lists], own_folders(app))
    listed = {call.input.path.resolve() for call in calls}
    calls += [Call(item) for item in found.inputs if item.path.resolve() not in listed]
    observer.found(len(calls), found.passed_over)
    if calls:
        folder = destination.open(app, [call.input for call in calls])
        reporter = Reporter(folder, options.get("speakers", ()), observer)
        RemoteRun(server, options, receipts, reporter).run(calls)


class RemoteRun:
    """`options` are the fields that all of the run's submissions share."""

    def __init__(
        self, server: Server, options: Json, receipts: Receipts, reporter: Reporter
    ) -> None:
        self._server, self._options = server, options
        self._receipts, self._reporter = receipts, reporter
        self._watch = RemoteWatch(server, reporter)
        self._batch: str | None = None
        self._bytes_sent = 0

    def run(self, calls: Sequence[Call]) -> None:
        collected_at = time.monotonic()
        for group in self._hashed(calls):
            stored = self._server.recordings([sha256 for _, sha256 in group])
            for call, sha256 in group:
                self._send(call, sha256, stored)
                if time.monotonic() - collected_at >= _COLLECT_EVERY_SECONDS:
                    self._watch.collect(wait=False)
                    collected_at = time.monotonic()
        while self._reporter.waiting:
            self._watch.collect(wait=True)

    def _hashed(self, calls: Sequence[Call]) -> Iterator[list[tuple[Call, str]]]:
        group, size = [], 0
        for call in calls:
            try:
                sha256, length = _hash(call.input.path)
            except (Unusable, OSError) as error:
                self._reporter.reject(call.input, error)
                continue
            group.append((call, sha256))
            size += length
            if len(group) == HASHES_A_QUERY or size >= _BYTES_A_QUERY:
                yield group
                group, size = [], 0
        yield group

    def _send(self, call: Call, sha256: str, stored: dict[str, str]) -> None:
        item, fields = call.input, self._options | {"name": call.input.name} | call.details
        if sha256 in stored and (job := self._earlier(fields | {"recording": stored[sha256]})):
            self._reporter.add(item, self._watch.state(job), duplicate=True)
            return
        # Outside the `try`, since wrong options end the run and a wrong file does not.
        self._batch = self._batch or self._server.open_batch(self._options)
        was_stored = sha256 in stored
        try:
            if not was_stored:
                uploaded = self._server.upload(item.path, item.name, self._count_sent)
                sha256 = uploaded["sha256"]  # Not the same, if the file has changed meanwhile.
                stored[sha256] = uploaded["id"]
            submission = fields | {"recording": stored[sha256]}
            job = self._submit(submission | {"batch": self._batch})
        except (Unusable, InvalidRequest, LimitReached, NotFound, OSError) as refusal:
            if was_stored and getattr(refusal, "code", None) in _AUDIO_GONE:
                del stored[sha256]
                self._send(call, sha256, stored)
            else:
                self._reporter.reject(item, refusal)
            return
        self._receipts.keep(submission, job["id"])
        self._reporter.add(item, self._watch.state(job), job["duplicate"])

    def _earlier(self, submission: Json) -> Json | None:
        """Find the job of an identical earlier submission, unless it has to be queued again."""
        if known := self._receipts.job_of(submission):
            with suppress(NotFound):
                job = self._server.job(known)
                return None if job["status"] == Status.CANCELLED else job
        return None

    def _submit(self, submission: Json) -> Json:
        while True:
            try:
                return self._server.submit(submission)
            except LimitReached as refusal:
                if refusal.code != "queue_full" or refusal.retry_after is None:
                    raise
                self._server.connection.note_once(f"{refusal.message} Waiting for room.")
                if self._reporter.waiting:  # Room is made as soon as one of these jobs ends.
                    self._watch.collect(wait=True)
                else:
                    time.sleep(refusal.retry_after)

    def _count_sent(self, size: int) -> None:
        self._bytes_sent += size
        self._reporter.observer.uploading(self._bytes_sent)


def _hash(path: Path) -> tuple[str, int]:
    with open_regular(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
