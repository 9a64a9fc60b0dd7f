"""Running against a server: upload what it lacks, submit what is new, and wait for the rest."""

import hashlib
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from earmark.app import App
from earmark.client.commands import CommandClient
from earmark.client.connection import Json
from earmark.client.sending import HASHES_A_QUERY, Audio, Holdings
from earmark.domain.errors import (
    EarmarkError,
    Erased,
    InvalidRequest,
    LimitReached,
    NotFound,
    Unusable,
)
from earmark.domain.jobs import Status
from earmark.domain.raw import RawFormat
from earmark.jobs.lists.listing import LIST_SUFFIXES
from earmark.jobs.recordings import Recordings, open_regular
from earmark.runs.finding import Finder, Reading
from earmark.runs.inputs import Input
from earmark.runs.outputs import Destination
from earmark.runs.packing import Packed, packed
from earmark.runs.remote.receipts import CORRECTABLE, Receipts, Sent, details_of
from earmark.runs.remote.watch import RemoteWatch
from earmark.runs.reporting import Reporter, refusal_of
from earmark.runs.results import Observer

# Hashing no further ahead than this lets the server's workers start soon.
_BYTES_A_QUERY = 200_000_000
_COLLECT_EVERY_SECONDS = 3


def run(
    app: App,
    client: CommandClient,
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
        revision = client.revision_of(options.get("profile"))
        receipts = Receipts(app.settings.home / "receipts", revision)
        if inputs := finder.find([path for path in paths if path not in lists], listed):
            folder = destination.open(app, inputs)
            reporter = Reporter(folder, options.get("speakers", ()), observer)
            remote = RemoteRun(client, options, receipts, reporter)
            remote.run(inputs, app.recordings, reading.raw_format)


@dataclass(frozen=True)
class _Hashed:
    item: Input
    file: Packed
    sha256: str


class RemoteRun:
    """`options` are the fields that all of the run's submissions share, such as `readmit`."""

    def __init__(
        self, client: CommandClient, options: Json, receipts: Receipts, reporter: Reporter
    ) -> None:
        self._client, self._options = client, options | {"once": True}
        self._receipts, self._reporter = receipts, reporter
        self._watch = RemoteWatch(client, reporter)
        self._batch: str | None = None
        self._bytes_sent = 0

    def run(
        self, inputs: Sequence[Input], recordings: Recordings, raw_format: RawFormat | None
    ) -> None:
        collected_at = time.monotonic()
        with closing(self._hashed(inputs, recordings, raw_format)) as groups:
            for group in groups:
                held = self._client.sender.holdings([call.sha256 for call in group])
                for call in group:
                    self._send(call, held)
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
                    self._reject(item, error)
                    continue
                group.append(_Hashed(item, file, sha256))
                size += length
                if file.upload or len(group) == HASHES_A_QUERY or size >= _BYTES_A_QUERY:
                    yield group
                    group, size = [], 0
        if group:
            yield group

    def _send(self, call: _Hashed, held: Holdings) -> None:
        item, file = call.item, call.file
        fields: Json = self._options | {"name": item.name} | self._details(item)
        if file.raw_format:
            fields["raw_format"] = str(file.raw_format)
        if "speakers" in fields:
            fields["speakers"] = file.item.speakers(fields["speakers"])
        try:
            job = self._earlier(call.sha256, fields, held)
        except (Erased, InvalidRequest) as refusal:
            self._reject(item, refusal)
            return
        if job:
            self._reporter.add(item, self._watch.state(job), True, file.item)
            return
        batch = self._open_batch()  # Outside the `try`: wrong options end the run, a file does not.
        try:
            with open_regular(file.path) as opened:
                audio = Audio(opened, call.sha256, held.stored.get(call.sha256))
                job = self._client.sender.submit(
                    audio, fields | {"batch": batch}, self._count_sent, self._wait_for_room
                )
        except (Unusable, InvalidRequest, LimitReached, NotFound, OSError) as refusal:
            self._reject(item, refusal)
            return
        recording = held.stored[audio.sha256] = job["recording"]
        self._receipts.keep(audio.sha256, fields, recording, job["submission"]["call"], job["id"])
        state = self._watch.state(job)
        self._reporter.add(item, state, job["duplicate"], file.item, job["corrected_jobs"])

    def _details(self, item: Input) -> Json:
        """Return the details from a file's call list, with the metadata of the whole run."""
        details: Json = dict(item.details)
        if shared := self._options.get("metadata"):
            details["metadata"] = shared | details.get("metadata", {})
        return details

    def _earlier(self, sha256: str, fields: Json, held: Holdings) -> Json | None:
        """Find the job of a file that need not be sent. Raise for one that must not be."""
        if recording := held.stored.get(sha256):
            for sent in self._receipts.find(sha256, fields):
                if (sent.recording, sent.details) == (recording, details_of(fields)):
                    job = self._job_of(sent)
                    is_kept = job and job["status"] != Status.CANCELLED and self._has_call(sent)
                    return job if is_kept else None
            return None
        if fields.get("readmit"):
            return None
        if sha256 in held.erased:
            raise Erased
        return self._without_audio(sha256, fields)

    def _without_audio(self, sha256: str, fields: Json) -> Json | None:
        """Find a transcript whose audio has expired, which an upload would only bring back."""
        for sent in self._receipts.find(sha256, fields):
            if not (job := self._job_of(sent)):
                continue
            if not self._has_call(sent):
                raise Erased
            if job["status"] != Status.SUCCEEDED:
                return None
            if sent.details != details_of(fields):
                changes = {name: fields[name] for name in CORRECTABLE if name in fields}
                self._client.update(sent.call, **changes)
                self._receipts.keep(sha256, fields, sent.recording, sent.call, sent.job)
            return job
        return None

    def _job_of(self, sent: Sent) -> Json | None:
        with suppress(NotFound):
            return self._client.job(sent.job)
        return None

    def _has_call(self, sent: Sent) -> bool:
        """The job is no proof of this, since it lives on if another call has the same audio."""
        with suppress(NotFound):
            return bool(self._client.call(sent.call))
        return False

    def _open_batch(self) -> str:
        self._batch = self._batch or self._client.open_batch(self._options)
        return self._batch

    def _reject(self, item: Input, error: EarmarkError | OSError) -> None:
        problem = refusal_of(item, error)
        if problem.code == Erased.code:  # Not recorded: these are skipped again every night.
            error = Erased()
        else:
            self._client.record_refusal(
                self._open_batch(), item.name, problem.code, problem.message, self._details(item)
            )
        self._reporter.reject(item, error)

    def _wait_for_room(self, seconds: float) -> None:
        if self._reporter.waiting:  # Room is made as soon as one of these jobs ends.
            self._watch.collect(wait=True)
        else:
            time.sleep(seconds)

    def _count_sent(self, size: int) -> None:
        self._bytes_sent += size
        self._reporter.observer.uploading(self._bytes_sent)


def _hash(packed: Packed) -> tuple[str, int]:
    if packed.upload:
        return packed.upload.sha256, packed.upload.size
    with open_regular(packed.path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
