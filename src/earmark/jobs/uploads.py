"""Receiving a tenant's audio, through the API or straight into storage, and finding it again.

A presigned URL can be written to until it expires, so its object is never trusted: the recording
is a copy of the bytes that were checked, under a key that no client can write to.
"""

from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from earmark.audio import refusals
from earmark.db import Store
from earmark.domain.errors import Conflict, NotFound, Unavailable, Unusable
from earmark.domain.ids import new_id
from earmark.domain.jobs import Recording
from earmark.domain.limits import current_digest
from earmark.domain.raw import RawFormat
from earmark.jobs.recordings import Recordings
from earmark.jobs.submitting import Submitter
from earmark.storage import Storage, Upload
from earmark.storage.keys import upload_key

URL_LIFETIME = timedelta(hours=1)
_MAX_PUT_BYTES = 5 << 30  # S3's limit for one request.


@dataclass(frozen=True)
class DirectUpload:
    id: str
    url: str
    expires_at: datetime


class Uploads:
    def __init__(self, store: Store, recordings: Recordings, submitter: Submitter) -> None:
        self._store, self._recordings, self._submitter = store, recordings, submitter
        self.max_bytes = recordings.limits.max_bytes
        self.receive = recordings.storage.receive
        self.get = store.jobs.recording

    def find_usable(self, tenant: str, sha256s: Collection[str]) -> Iterator[Recording]:
        """Find the recordings with these hashes that need not be uploaded again."""
        for recording in self._store.jobs.recordings(tenant, sha256s=sha256s):
            with suppress(Unusable):
                self._recordings.check(recording)
                yield recording

    def erased(self, tenant: str, sha256s: Collection[str]) -> list[str]:
        """Return those of the hashes that a feed would be refused."""
        return sorted(self._store.intake.erased(tenant, sha256s))

    def begin(
        self,
        tenant: str,
        size: int,
        sha256: str,
        name: str,
        raw_format: RawFormat | None = None,
        readmit: bool = False,
    ) -> DirectUpload:
        self._submitter.require_active(tenant)
        if not readmit:
            self._submitter.require_not_erased(tenant, sha256)
        refusals.check_size(size, self._recordings.limits)
        if size > _MAX_PUT_BYTES:
            raise Unusable("A direct upload holds at most 5 GiB.", code="too_large")
        key = upload_key(tenant, upload := new_id("upl"))
        url = self._recordings.storage.presign(key, size, URL_LIFETIME)
        declared = {"bytes": size, "sha256": sha256, "name": name, "readmit": readmit}
        if raw_format:
            declared["raw_format"] = str(raw_format)
        if digest := current_digest():
            declared["sender_limit"] = digest
        reserved_at = self._store.objects.reserve(tenant, key, declared, size)
        return DirectUpload(upload, url, reserved_at + URL_LIFETIME)

    def complete(self, tenant: str, upload: str) -> Recording:
        """Check what arrived and store it. Safe to repeat, after a success or a refusal."""
        self._submitter.require_active(tenant)
        store, storage, key = self._store, self._recordings.storage, upload_key(tenant, upload)
        note = store.objects.note(tenant, key)
        if "recording" in note:
            return store.jobs.recording(tenant, note["recording"])
        if current_digest() not in (None, note.get("sender_limit")):
            raise NotFound("There is no such upload, or it has expired.")
        with storage.receive() as copy:
            try:
                _fetch(storage, key, note["bytes"], copy)
            except FileNotFoundError:
                if "recording" in store.objects.note(tenant, key):  # Another call finished it.
                    return self.complete(tenant, upload)
                message = "Nothing has arrived at the upload's URL."
                raise Conflict(message, code="upload_incomplete") from None
            if copy.sha256 != note["sha256"]:
                message = "What arrived does not have the declared SHA-256."
                raise Unusable(message, code="wrong_hash")
            raw_format = RawFormat.parse(note["raw_format"]) if "raw_format" in note else None
            recording = self._submitter.store_upload(
                tenant, copy, note["name"], key, raw_format, note.get("readmit", False)
            )
        # The reservation stays, so that whatever is written there later is swept.
        store.objects.replace_note(key, {"recording": recording.id})
        with suppress(Unavailable):
            storage.delete(key)
        return recording


def _fetch(storage: Storage, key: str, size: int, copy: Upload) -> None:
    with closing(storage.read(key)) as chunks:
        for chunk in chunks:
            copy.write(chunk)
            if copy.size > size:
                break
    if copy.size != size:
        raise Unusable(
            f"What arrived does not have the declared {size:,} bytes.", code="wrong_size"
        )
