"""Streaming a batch's transcripts as a ZIP file."""

import io
import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from earmark.db import Store
from earmark.domain.disks import folded_path
from earmark.domain.errors import NotFound
from earmark.domain.jobs import Status, Submission
from earmark.exports import render
from earmark.jobs.paging import paged

_ITEMS_A_QUERY = 500
_MANIFEST = "manifest.jsonl"
_MAX_FOLDERS = 8
_MAX_PART_BYTES = 200  # With an id and a suffix, under the 255 that file systems allow.
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)
_UNSAFE = re.compile(r'[\0-\x1f\x7f<>:"|?*]')


class _Pipe(io.RawIOBase):
    """Buffers what ZipFile has written since the last call of `empty`."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def empty(self) -> bytes:
        written, self._written = bytes(self._written), bytearray()
        return written


def transcripts_zip(store: Store, tenant: str, batch: str, format: str) -> Iterator[bytes]:
    pipe, manifest, paths = _Pipe(), [], _Paths()
    read = partial(store.batches.items, tenant, batch, limit=_ITEMS_A_QUERY)
    with ZipFile(pipe, "w", ZIP_DEFLATED) as archive:
        for item in paged(lambda last: read(after=last), lambda item: item.submission.id):
            details, path = item.submission.details, None
            if item.job.status is Status.SUCCEEDED:
                try:
                    transcript = store.jobs.transcript(tenant, item.job.id)
                except NotFound:  # Erased since its page was read.
                    continue
                path = paths.take(item.submission, format)
                named = transcript.with_speakers(details.speakers)
                archive.writestr(path, render(named, format, PurePosixPath(path).stem))
                yield pipe.empty()
            line = {"name": details.name, "external_id": details.external_id, "job": item.job.id}
            manifest.append(
                json.dumps(line | {"status": item.job.status, "transcript": path}) + "\n"
            )
        archive.writestr(_MANIFEST, "".join(manifest))
    yield pipe.empty()


class _Paths:
    """Turns senders' file names into unique paths that are safe to unpack on any system."""

    def __init__(self) -> None:
        self._files, self._folders = {_MANIFEST}, set[str]()

    def take(self, submission: Submission, format: str) -> str:
        *folders, name = re.split(r"[/\\]", submission.details.name)
        folders = [*filter(None, map(_safe, folders))][-_MAX_FOLDERS:]
        if self._files.intersection(_parents(folders)):
            folders = []
        base = "/".join([*folders, _safe(PurePosixPath(name).stem) or submission.id])
        folded = folded_path(f"{base}.{format}")
        if folded in self._files or folded in self._folders:
            base += f"-{submission.id}"
        self._files.add(folded_path(path := f"{base}.{format}"))
        self._folders.update(_parents(folders))
        return path


def _safe(part: str) -> str:
    short = _UNSAFE.sub("_", part).encode()[:_MAX_PART_BYTES].decode(errors="ignore").strip(". ")
    return f"_{short}" if _WINDOWS_DEVICE.match(short) else short


def _parents(folders: list[str]) -> list[str]:
    return [folded_path("/".join(folders[: depth + 1])) for depth in range(len(folders))]
