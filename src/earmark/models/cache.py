"""Finding models in the cache. Nothing here writes, or uses the network."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earmark.models.kinds import Kind
from earmark.models.names import is_folder

METADATA_FILE = "source.json"


@dataclass(frozen=True)
class Entry:
    """One converted model's folder, and the content of its metadata file."""

    path: Path
    metadata: dict[str, Any]


def locate(kind: Kind, canonical: str, models_dir: Path) -> Entry | None:
    """Return the model's entry, unless it is incomplete or its source folder has changed."""
    entry = read_entry(kind, entry_path(kind, canonical, models_dir))
    if entry is None or not is_folder(canonical):
        return entry
    return entry if entry.metadata[kind.fingerprint_key] == fingerprint(Path(canonical)) else None


def read_entry(kind: Kind, path: Path) -> Entry | None:
    try:
        metadata = json.loads((path / METADATA_FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    is_complete = any(all((path / file).is_file() for file in files) for files in kind.layouts)
    return Entry(path, metadata) if is_complete else None


def entry_path(kind: Kind, canonical: str, models_dir: Path) -> Path:
    if is_folder(canonical):
        return models_dir / kind.folder / f"folder-{_digest(canonical)}"
    # The hub ignores letter case, and allows no "--" in a name.
    return models_dir / kind.folder / canonical.lower().replace("/", "--")


def fingerprint(folder: Path) -> str:
    """Hash the names, sizes and modification times of a model's files, without reading them."""
    files = sorted(
        (file.name, file.stat().st_size, file.stat().st_mtime_ns)
        for file in folder.glob("[!.]*")
        if file.suffix in {".safetensors", ".bin", ".json"} and file.is_file()
    )
    return f"local-{_digest(json.dumps(files))}"


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
