"""Submitting files. The commands, the Python function and every route come through here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from earmark.broker import LocalWakeups
from earmark.db import Store
from earmark.db.billing.quotas import require_active
from earmark.db.calls.idempotency import NO_KEY, Progress
from earmark.db.calls.marks import Bar
from earmark.db.calls.objects import Copy, Released
from earmark.domain.errors import (
    EarmarkError,
    Erased,
    Forbidden,
    InvalidRequest,
    LimitReached,
    NotFound,
    ReadInterrupted,
    Unusable,
)
from earmark.domain.jobs import Accepted, Batch, Details, Recording, Status
from earmark.domain.limits import current_limit
from earmark.domain.options import Profile
from earmark.domain.raw import RawFormat
from earmark.domain.within_limit import within_limit
from earmark.jobs.recordings import Recordings
from earmark.storage import Upload

# Each transaction holds up the tenant's workers, and on SQLite everyone's.
_REFERENCES_A_TRANSACTION = 200
_CHECKS_AT_ONCE = 8  # With S3, each is a round trip.

Source = Upload | Recording | str
"""An upload, a local file that was linked or copied, or the id of a stored recording."""
BatchEntry = tuple[Source | Unusable, Details]  # A file may be refused while it is received.
Outcome = Accepted | EarmarkError
Saved = TypeVar("Saved")


@dataclass(frozen=True)
class Submitter:
    store: Store
    recordings: Recordings
    wakeups: LocalWakeups

    def require_active(self, tenant: str) -> None:
        require_active(self.store.tenants.get(tenant))

    def store_upload(
        self,
        tenant: str,
        upload: Upload,
        name: str,
        direct_key: str | None = None,
        raw_format: RawFormat | None = None,
        readmit: bool = False,
    ) -> Recording:
        if not readmit:
            self.require_not_erased(tenant, upload.sha256)
        described = self.recordings.describe(tenant, upload, name, raw_format)
        recording = replace(Copy(**vars(described)), name=name, upload=direct_key)
        save = partial(self.store.intake.save_recording, readmit=readmit)
        return self._keep(recording, upload, save)

    def require_not_erased(self, tenant: str, sha256: str) -> None:
        """Refuse audio that no submission could use, before it is stored."""
        if Bar.ALL in self.store.intake.erased(tenant, [sha256]).values():
            raise Erased

    def submit(
        self,
        tenant: str,
        profile: Profile,
        source: Source,
        details: Details,
        progress: Progress = NO_KEY,
        number: int = 0,
        raw_format: RawFormat | None = None,
    ) -> Accepted:
        """Add a submission, and its job unless that exists. `Profiles.choose` gives `profile`.

        It is the item `number` of its request, and is not added again if `progress` has it.
        """
        if earlier := progress.accepted.get(number):
            return earlier
        details = within_limit(details)
        if isinstance(source, str):
            [outcome] = self._submit_references(
                tenant, profile, [(number, source, details)], progress, raw_format
            )
            if isinstance(outcome, EarmarkError):
                raise outcome
            return outcome
        intake, record = self.store.intake, progress.recorder(number)
        if isinstance(source, Recording):
            accepted = intake.accept(source, profile, details, record)
        else:
            described = self.recordings.describe(tenant, source, details.name, raw_format)
            recording = replace(described, name=details.name)
            intake.check(recording, profile, details)
            accepted = self._keep(
                recording, source, lambda copy: intake.accept(copy, profile, details, record)
            )
        # After the commit: a worker woken sooner would find no row, and sleep until its next poll.
        self._signal([accepted])
        return accepted

    def submit_batch(
        self,
        tenant: str,
        profile: Profile,
        batch: str | None,
        items: Sequence[BatchEntry],
        progress: Progress = NO_KEY,
        raw_format: RawFormat | None = None,
    ) -> tuple[Batch, list[Outcome]]:
        """Submit to the given batch, or to a new one. A refused item stops no other."""
        batch = self.open_batch(tenant, batch, progress)
        items = [(source, replace(details, batch=batch)) for source, details in items]
        by_id = [
            (number, source, details)
            for number, (source, details) in enumerate(items)
            if isinstance(source, str) and number not in progress.accepted
        ]
        references = self._submit_references(tenant, profile, by_id, progress, raw_format)

        def outcome(number: int, source: Source | Unusable, details: Details) -> Outcome:
            if earlier := progress.accepted.get(number):
                return earlier
            if isinstance(source, str | Unusable):
                return next(references) if isinstance(source, str) else source
            try:
                return self.submit(tenant, profile, source, details, progress, number, raw_format)
            except (Unusable, InvalidRequest, LimitReached) as refusal:
                return refusal

        outcomes = [outcome(number, *item) for number, item in enumerate(items)]
        sent = zip((details for _, details in items), outcomes, strict=True)
        return self.refuse(tenant, batch, sent, progress), outcomes

    def open_batch(self, tenant: str, batch: str | None, progress: Progress = NO_KEY) -> str:
        """Return the given batch, or a new one. All that can refuse a request comes before this."""
        self.require_active(tenant)
        if batch := batch or progress.results.get("batch"):
            return self.store.batches.get(tenant, batch).id
        return self.store.intake.open_batch(tenant, progress.recorder("batch"))

    def refuse(
        self,
        tenant: str,
        batch: str,
        sent: Iterable[tuple[Details, Outcome]],
        progress: Progress = NO_KEY,
    ) -> Batch:
        """Record the refusals among a request's outcomes, and return the batch."""
        refused = [(details, error) for details, error in sent if isinstance(error, EarmarkError)]
        self.store.refusals.add(tenant, batch, refused, progress)
        return self.store.batches.get(tenant, batch)

    def _submit_references(
        self,
        tenant: str,
        profile: Profile,
        references: Sequence[tuple[int, str, Details]],
        progress: Progress,
        raw_format: RawFormat | None,
    ) -> Iterator[Outcome]:
        """Yield an outcome for each recording id. An empty name means the recording's own."""
        for start in range(0, len(references), _REFERENCES_A_TRANSACTION):
            some = references[start : start + _REFERENCES_A_TRANSACTION]
            found = self.store.jobs.recordings(tenant, ids={reference for _, reference, _ in some})
            by_id = {recording.id: recording for recording in found}
            wanted = [(by_id.get(reference), details) for _, reference, details in some]
            with ThreadPoolExecutor(_CHECKS_AT_ONCE) as aside:
                checks = [  # The context holds the caller's access limit.
                    aside.submit(copy_context().run, self._checked, recording, details, raw_format)
                    for recording, details in wanted
                ]
                checked = [check.result() for check in checks]
            numbered = zip(some, checked, strict=True)
            good = {number: item for (number, *_), item in numbered if isinstance(item, tuple)}
            accept, record = self.store.intake.accept_saved, progress.recorder(*good)
            saved = accept(tenant, profile, [*good.values()], record) if good else []
            self._signal(saved)
            outcomes = iter(saved)
            yield from (next(outcomes) if isinstance(item, tuple) else item for item in checked)

    def _keep(
        self, recording: Recording, upload: Upload, save: Callable[[Recording], Saved]
    ) -> Saved:
        known = partial(self.store.jobs.recordings, recording.tenant)
        if current_limit() and not known(sha256s=[recording.sha256]):
            # Otherwise a full quota would let in exactly the audio of hidden calls.
            self.store.objects.require_room(Copy(**vars(recording)))
        while True:
            copy = self.recordings.keep(recording, upload)
            try:
                return save(copy)
            except Released:
                continue  # The shared copy was just deleted, so the next try stores the upload.
            except (LimitReached, Forbidden, Erased):  # It has changed since the check.
                self.store.objects.give_up(copy.storage_key or "")
                raise

    def _signal(self, outcomes: Sequence[Outcome]) -> None:
        """Signal once for each queued job, since a signal wakes only one remote worker."""
        jobs = (outcome.job for outcome in outcomes if isinstance(outcome, Accepted))
        if queued := [job.id for job in jobs if job.status is Status.QUEUED]:
            self.wakeups.signal(*queued)

    def _checked(
        self, recording: Recording | None, details: Details, raw_format: RawFormat | None
    ) -> tuple[Recording, Details] | EarmarkError:
        if recording is None:
            return NotFound("There is no such recording.")
        try:
            details = within_limit(details)
            recording = self.recordings.reread(recording, details.name, raw_format)
            self.recordings.check(recording)
        except (Unusable, InvalidRequest, ReadInterrupted) as refusal:
            return refusal
        return recording, replace(details, name=details.name or recording.name or recording.id)
