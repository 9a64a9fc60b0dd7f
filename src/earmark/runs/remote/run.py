"""Running against a server: upload what it lacks, submit what is new, and wait for the rest."""

import hashlib
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from earmark.app import App
from earmark.client.connection import Json
from earmark.client.server import HASHES_A_QUERY, Server
from earmark.domain.errors import InvalidRequest, LimitReached, NotFound, Unusable
from earmark.domain.jobs import Status
from earmark.domain.raw import RawFormat
from earmark.jobs.lists.listing import LIST_SUFFIXES
from earmark.jobs.recordings import Recordings, open_regular
from earmark.runs.finding import Finder, Reading
from earmark.runs.inputs import Input
from earmark.runs.outputs import Destination
from earmark.runs.packing import Packed, packed
from earmark.runs.remote.receipts import Receipts
from earmark.runs.remote.watch import RemoteWatch
from earmark.runs.reporting import Reporter
from earmark.runs.results import Observer

# Hashing no further ahead than this lets the server's workers start soon.
_BYTES_A_QUERY = 200_000_000
_COLLECT_EVERY_SECONDS = 3
# Erasure or retention may take a recording after the server has said that it has it.
_AUDIO_GONE = ("not_found", "recording_expired", "recording_missing")


def run(
    app: App,
    server: Server,
    paths: Sequence[Path],
    destination: Destination,
    options: Json,
    reading: Reading,
    observer: Observer,
) -> None:
    """Submit files and call lists.

    Archives are unpacked and legs are joined here, so that each call has its own hash, upload and
    receipt. `app` only keeps temporary files, receipts and the owners of output files.
    """
    lists = [path for path in paths if path.suffix.lower() in LIST_SUFFIXES and not path.is_dir()]
    with Finder(app, reading, observer) as finder:
        listed = [item for path in lists for item in finder.read_list(path)]
        receipts = Receipts(app.settings.home / "receipts", server.revision_of(options["profile"]))
        if inputs := finder.find([path for path in paths if path not in lists], listed):
            folder = destination.open(app, inputs)
            reporter = Reporter(folder, options.get("speakers", ()), observer)
            remote = RemoteRun(server, options, receipts, reporter)
            remote.run(inputs, app.recordings, reading.raw_format)


@dataclass(frozen=True)
class _Hashed:
    item: Input
    file: Packed
    sha256: str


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

    def run(
        self, inputs: Sequence[Input], recordings: Recordings, raw_format: RawFormat | None
    ) -> None:
        collected_at = time.monotonic()
        with closing(self._hashed(inputs, recordings, raw_format)) as groups:
            for group in groups:
                stored = self._server.recordings([call.sha256 for call in group])
                for call in group:
                    self._send(call, stored)
                    if time.monotonic() - collected_at >= _COLLECT_EVERY_SECONDS:
                        self._watch.collect(wait=False)
                        collected_at = time.monotonic()
        while self._reporter.waiting:
            self._watch.collect(wait=True)

    def _hashed(
        self, inputs: Sequence[Input], recordings: Recordings, raw_format: RawFormat | None
    ) -> Generator[list[_Hashed]]:
        """Yield groups to ask the server about. A temporary file ends its group, to save disk."""
        group, size = [], 0
        for item in inputs:
            with ExitStack() as held:
                try:
                    file = held.enter_context(packed(item, recordings, raw_format))
                    sha256, length = _hash(file)
                except (Unusable, InvalidRequest, OSError) as error:
                    self._reporter.reject(item, error)
                    continue
                group.append(_Hashed(item, file, sha256))
                size += length
                if file.upload or len(group) == HASHES_A_QUERY or size >= _BYTES_A_QUERY:
                    yield group
                    group, size = [], 0
        yield group

    def _send(self, call: _Hashed, stored: dict[str, str]) -> None:
        item, file, sha256 = call.item, call.file, call.sha256
        fields = self._options | {"name": item.name} | dict(item.details)
        if file.raw_format:
            fields["raw_format"] = str(file.raw_format)
        if "speakers" in fields:
            fields["speakers"] = file.item.speakers(fields["speakers"])
        if sha256 in stored and (job := self._earlier(fields | {"recording": stored[sha256]})):
            self._reporter.add(item, self._watch.state(job), True, file.item)
            return
        # Outside the `try`, since wrong options end the run and a wrong file does not.
        self._batch = self._batch or self._server.open_batch(self._options)
        was_stored = sha256 in stored
        try:
            if not was_stored:
                uploaded = self._server.upload(
                    file.path, item.name, self._count_sent, file.raw_format
                )
                sha256 = uploaded["sha256"]  # Not the same, if the file has changed meanwhile.
                stored[sha256] = uploaded["id"]
            submission = fields | {"recording": stored[sha256]}
            # Otherwise the server would keep a format that an earlier run gave for these bytes.
            implied = RawFormat.for_name(item.name)
            default = {"raw_format": str(implied)} if implied else {}
            job = self._submit(default | submission | {"batch": self._batch})
        except (Unusable, InvalidRequest, LimitReached, NotFound, OSError) as refusal:
            if was_stored and getattr(refusal, "code", None) in _AUDIO_GONE:
                del stored[sha256]
                self._send(call, stored)
            else:
                self._reporter.reject(item, refusal)
            return
        self._receipts.keep(submission, job["id"])
        self._reporter.add(item, self._watch.state(job), job["duplicate"], file.item)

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


def _hash(packed: Packed) -> tuple[str, int]:
    if packed.upload:
        return packed.upload.sha256, packed.upload.size
    with open_regular(packed.path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
