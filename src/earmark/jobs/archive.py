"""A batch's transcripts as a ZIP file, made as it is sent."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from earmark.domain.jobs import Accepted, Status, Submission
from earmark.exports import render
from earmark.store import Store

_ITEMS_A_QUERY = 500
_MAX_PART_CHARACTERS = 50
_UNSAFE = re.compile(r'[\0-\x1f\x7f<>:"|?*]')


class _Pipe(io.RawIOBase):
    """What ZipFile has written since it was last emptied."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def empty(self) -> bytes:
        written, self._written = bytes(self._written), bytearray()
        return written


def transcripts_zip(store: Store, tenant: str, batch: str, format: str) -> Iterator[bytes]:
    pipe, manifest, taken = _Pipe(), [], set[str]()
    with ZipFile(pipe, "w", ZIP_DEFLATED) as archive:
        for item in _items(store, tenant, batch):
            details, path = item.submission.details, None
            if item.job.status is Status.SUCCEEDED:
                path = _free_path(item.submission, format, taken)
                transcript = store.jobs.transcript(tenant, item.job.id)
                archive.writestr(path, render(transcript.with_speakers(details.speakers), format))
                yield pipe.empty()
            line = {"name": details.name, "external_id": details.external_id, "job": item.job.id}
            manifest.append(
                json.dumps(line | {"status": item.job.status, "transcript": path}) + "\n"
            )
        archive.writestr("manifest.jsonl", "".join(manifest))
    yield pipe.empty()


def _items(store: Store, tenant: str, batch: str) -> Iterator[Accepted]:
    after = None
    while page := store.batches.items(tenant, batch, after=after, limit=_ITEMS_A_QUERY):
        yield from page
        after = page[-1].submission.id


def _free_path(submission: Submission, format: str, taken: set[str]) -> str:
    """The sender's name for the file, made safe to unpack anywhere."""
    *folders, name = re.split(r"[/\\]", submission.details.name)
    *folders, stem = (
        _UNSAFE.sub("_", part)[:_MAX_PART_CHARACTERS].strip(". ")
        for part in (*folders, PurePosixPath(name).stem)
    )
    base = "/".join([*filter(None, folders), stem or submission.id])
    if base.casefold() in taken:
        base += f"-{submission.id}"
    taken.add(base.casefold())
    return f"{base}.{format}"
