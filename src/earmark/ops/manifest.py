"""The layout of a backup: an SQLite database, a folder of recordings, and a manifest.

The database holds each recording's hash, and the manifest holds the database's. The manifest is
written last, so a folder without one is no backup.
"""

import json
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from earmark.db.migrate import SCHEMA_VERSION
from earmark.domain.errors import Conflict, InvalidRequest

FORMAT = 1
DATABASE, RECORDINGS, MANIFEST = "earmark.db", "recordings", "manifest.json"
INCOMPLETE = "INCOMPLETE"
"""A file that is there while a backup is written, and stays if the backup is killed."""


class Manifest(BaseModel):
    """Later releases must read every earlier format, so a new field needs a default."""

    format: int
    earmark_version: str
    schema_version: str
    taken_at: datetime
    database_sha256: str
    tenants: int
    jobs: int
    recordings: int
    bytes: int


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        if (folder / INCOMPLETE).exists():
            raise Conflict(f"The backup in {folder} was never finished.", code="backup_incomplete")
        raise InvalidRequest(f"{folder} is not an earmark backup: it has no {MANIFEST}.")
    try:
        found = json.loads((folder / MANIFEST).read_bytes())
        if found["format"] > FORMAT or found["schema_version"] > SCHEMA_VERSION:
            message = f"A newer earmark made the backup in {folder}. Upgrade earmark."
            raise Conflict(message, code="schema_too_new")
        return Manifest.model_validate(found)
    except OSError as error:
        raise InvalidRequest(f"Cannot read {folder / MANIFEST}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError) as error:
        raise damaged(folder / MANIFEST) from error


def damaged(file: Path) -> Conflict:
    return Conflict(f"The backup is damaged: {file} is not as it was.", code="backup_damaged")
