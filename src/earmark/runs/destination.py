"""Where a run writes, and in which formats."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from earmark.app import App
from earmark.domain.errors import InvalidRequest
from earmark.exports import FORMATS
from earmark.jobs.options import listed
from earmark.runs.inputs import Input
from earmark.runs.outputs import OutputFolder


@dataclass(frozen=True)
class Destination:
    """Without a `root`, nothing is written."""

    root: Path | None
    formats: Sequence[str]

    @classmethod
    def checked(cls, out: str | os.PathLike[str] | None, formats: str | Iterable[str]) -> Self:
        wanted = [name.strip().lower().removeprefix(".") for name in listed(formats)]
        if not wanted or not set(wanted) <= set(FORMATS):
            raise InvalidRequest(f"Choose formats from {', '.join(FORMATS)}, separated by commas.")
        root = None if out is None else Path(out)
        if root and root.exists() and not root.is_dir():
            raise InvalidRequest(f"The output folder {out} is a file.")
        return cls(root, list(dict.fromkeys(wanted)))

    def open(self, app: App, inputs: Sequence[Input]) -> OutputFolder | None:
        if self.root is None:
            return None
        lock = app.settings.home / "outputs.lock"
        return OutputFolder(self.root, self.formats, inputs, app.store.outputs, lock)


def own_folders(app: App) -> tuple[Path, ...]:
    """What a walk leaves out, since earmark itself filled it."""
    return app.recordings.storage.root, app.settings.models
