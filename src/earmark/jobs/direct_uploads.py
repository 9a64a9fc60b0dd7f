"""Uploads that go from the client straight to storage.

The URL stays good until it expires, so what lies behind it is never trusted: the recording is a
copy of the very bytes that were checked, under a key that no client can write to.
"""

from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from earmark.audio import refusals
from earmark.domain.errors import Conflict, Unavailable, Unusable
from earmark.domain.ids import new_id
from earmark.domain.jobs import Recording
from earmark.jobs.submitting import Submitter
from earmark.storage import Storage, Upload
from earmark.storage.keys import upload_key

URL_LIFETIME = timedelta(hours=1)
_MAX_PUT_BYTES = 5 << 30  # S3's limit for one request.


@dataclass(frozen=True)
class Ticket:
    id: str
    url: str
    expires_at: datetime


def begin(submitter: Submitter, tenant: str, size: int, sha256: str, name: str) -> Ticket:
    submitter.require_active(tenant)
    refusals.check_size(size, submitter.recordings.limits)
    if size > _MAX_PUT_BYTES:
        raise Unusable("A direct upload holds at most 5 GiB.", code="too_large")
    key = upload_key(tenant, upload := new_id("upl"))
    url = submitter.recordings.storage.presign(key, size, URL_LIFETIME)
    declared = {"bytes": size, "sha256": sha256, "name": name}
    return Ticket(
        upload, url, submitter.store.objects.reserve(tenant, key, declared) + URL_LIFETIME
    )


def complete(submitter: Submitter, tenant: str, upload: str) -> Recording:
    """Safe to repeat, whether it succeeded or was refused."""
    submitter.require_active(tenant)
    store, storage, key = submitter.store, submitter.recordings.storage, upload_key(tenant, upload)
    note = store.objects.note(tenant, key)
    if "recording" in note:
        return store.jobs.recording(tenant, note["recording"])
    with storage.receive() as copy:
        try:
            _fetch(storage, key, note["bytes"], copy)
        except FileNotFoundError:
            if "recording" in store.objects.note(tenant, key):  # Another call has just finished.
                return complete(submitter, tenant, upload)
            message = "Nothing has arrived at the upload's URL."
            raise Conflict(message, code="upload_incomplete") from None
        if copy.sha256 != note["sha256"]:
            raise Unusable("What arrived does not have the declared SHA-256.", code="wrong_hash")
        recording = submitter.store_upload(tenant, copy, note["name"])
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
