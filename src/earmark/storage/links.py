"""Links to files that are used in place. A link is a URI, which can encode any path."""

import os
from pathlib import Path
from urllib.parse import unquote_to_bytes


def link_to(path: Path) -> str:
    return path.resolve().as_uri()


def linked_path(link: str) -> Path:
    path = os.fsdecode(unquote_to_bytes(link.removeprefix("file:")))
    if path.startswith("///"):  # No host. On Windows the drive letter comes next.
        path = path[3:] if os.name == "nt" else path[2:]
    return Path(path)
