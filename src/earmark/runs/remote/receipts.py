"""Remembering the job of each submission, so that a rerun need not submit it again."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from earmark.client.connection import Json
from earmark.domain.disks import writing_to


@dataclass(frozen=True)
class Receipts:
    """A submission names its recording by id, which ties it to one server and one tenant.

    The server is still asked about every job. A lost receipt costs one duplicate, which is free.
    """

    folder: Path
    revision: str

    def job_of(self, submission: Json) -> str | None:
        try:
            return self._path(submission).read_text(errors="replace") or None
        except OSError:
            return None

    def keep(self, submission: Json, job: str) -> None:
        path = self._path(submission)
        with writing_to(f"the folder {self.folder}"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(job)

    def _path(self, submission: Json) -> Path:
        meaning = json.dumps([self.revision, submission], sort_keys=True)
        digest = hashlib.sha256(meaning.encode()).hexdigest()
        return self.folder / digest[:2] / digest[2:]
