"""Submitting uploads, and recordings that were uploaded before."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

from earmark.broker import LocalWakeups
from earmark.db import Store
from earmark.db.calls.objects import Released
from earmark.domain.errors import EarmarkError, Forbidden, LimitReached, NotFound, Unusable
from earmark.domain.jobs import Accepted, Details, Recording, Status
from earmark.domain.options import Profile
from earmark.jobs.recordings import Recordings
from earmark.storage import Upload

# Each transaction holds up the tenant's workers, and on SQLite everyone's.
_REFERENCES_A_TRANSACTION = 200
_CHECKS_AT_ONCE = 8  # With S3, each is a round trip.

Outcome = Accepted | EarmarkError
Saved = TypeVar("Saved")


@dataclass(frozen=True)
class Submitter:
    store: Store
    recordings: Recordings
    wakeups: LocalWakeups

    def require_active(self, tenant: str) -> None:
        if self.store.tenants.get(tenant).suspended:
            raise Forbidden(f"The tenant {tenant} is suspended.", code="tenant_suspended")

    def store_upload(self, tenant: str, upload: Upload, name: str) -> Recording:
        recording = replace(self.recordings.describe(tenant, upload), name=name)
        return self._keep(recording, upload, self.store.intake.save_recording)

    def submit_upload(
        self, tenant: str, profile: Profile, upload: Upload, details: Details
    ) -> Accepted:
        recording = replace(self.recordings.describe(tenant, upload), name=details.name)
        self.store.intake.check(recording, profile, details)
        accepted = self._keep(
            recording, upload, lambda copy: self.store.intake.accept(copy, profile, details)
        )
        # After the commit: a worker woken sooner would find no row, and sleep until its next poll.
        self._signal([accepted])
        self.store.passages.follow_names([accepted])
        return accepted

    def submit_references(
        self, tenant: str, profile: Profile, references: Sequence[tuple[str, Details]]
    ) -> Iterator[Outcome]:
        """One outcome for each recording id, in order. An empty name means the recording's own."""
        for start in range(0, len(references), _REFERENCES_A_TRANSACTION):
            some = references[start : start + _REFERENCES_A_TRANSACTION]
            found = self.store.jobs.recordings(tenant, ids={reference for reference, _ in some})
            by_id = {recording.id: recording for recording in found}
            wanted = [(by_id.get(reference), details) for reference, details in some]
            with ThreadPoolExecutor(_CHECKS_AT_ONCE) as aside:
                checked = list(aside.map(lambda item: self._checked(*item), wanted))
            good = [item for item in checked if isinstance(item, tuple)]
            saved = self.store.intake.accept_saved(tenant, profile, good) if good else []
            self._signal(saved)
            self.store.passages.follow_names(one for one in saved if isinstance(one, Accepted))
            outcomes = iter(saved)
            yield from (next(outcomes) if isinstance(item, tuple) else item for item in checked)

    def _keep(
        self, recording: Recording, upload: Upload, save: Callable[[Recording], Saved]
    ) -> Saved:
        while True:
            copy = self.recordings.keep(recording, upload)
            try:
                return save(copy)
            except Released:
                continue  # The upload is still at hand, and this time it is stored.
            except (LimitReached, Forbidden):  # Things changed since the check.
                self.store.objects.give_up(copy.storage_key or "")
                raise

    def _signal(self, outcomes: Sequence[Outcome]) -> None:
        """One signal wakes one worker of another process, so each waiting job gets its own."""
        jobs = (outcome.job for outcome in outcomes if isinstance(outcome, Accepted))
        if queued := [job.id for job in jobs if job.status is Status.QUEUED]:
            self.wakeups.signal(*queued)

    def _checked(
        self, recording: Recording | None, details: Details
    ) -> tuple[Recording, Details] | EarmarkError:
        if recording is None:
            return NotFound("There is no such recording.")
        try:
            self.recordings.check(recording)
        except Unusable as refusal:
            return refusal
        return recording, replace(details, name=details.name or recording.name or recording.id)
