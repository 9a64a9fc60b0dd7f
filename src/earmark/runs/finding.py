"""Finding the calls among the paths that were given. An archive is a folder."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any, Self

from earmark.app import App
from earmark.domain.errors import InvalidRequest, Unusable
from earmark.domain.raw import RawFormat
from earmark.jobs.archives import (
    ARCHIVE_SUFFIX,
    Archive,
    Member,
    folder_name,
    is_archive,
)
from earmark.jobs.legs import Legs
from earmark.jobs.lists.listing import Listed, read_listing
from earmark.jobs.lists.packed import PackedLists
from earmark.jobs.lists.times import Calendar
from earmark.jobs.recordings import open_regular
from earmark.jobs.suffixes import MEDIA_SUFFIXES, NOTE_SUFFIXES, may_be_audio
from earmark.runs.inputs import Input
from earmark.runs.pairing import hint_at_legs, paired, place_of
from earmark.runs.results import Observer

_MAX_LIST_BYTES = 64 << 20


@dataclass(frozen=True)
class Reading:
    """What the user has said about how to read the files."""

    raw_format: RawFormat | None = None
    legs: Legs | None = None
    calendar: Calendar = field(default_factory=Calendar)

    @classmethod
    def checked(
        cls,
        raw_format: str | None = None,
        legs: str | Iterable[str] | None = None,
        date_order: str | None = None,
        timezone: str | None = None,
    ) -> Self:
        return cls(
            RawFormat.parse(raw_format) if raw_format else None,
            Legs.parse(legs) if legs else None,
            Calendar.checked(date_order, timezone),
        )


class Finder(ExitStack):
    """Finds a run's inputs. Members of archives can be opened until it is closed."""

    def __init__(self, app: App, reading: Reading, observer: Observer) -> None:
        super().__init__()
        self._app, self._reading, self._observer = app, reading, observer
        self._passed_over = 0
        self._noted: set[str] = set()

    def read_list(self, path: Path) -> list[Input]:
        rows = read_listing(path, self._reading.calendar, self._note)
        return [Input(row.path, row.relative, row.details) for row in rows]

    def find(self, paths: Sequence[Path], listed: Sequence[Input] = ()) -> list[Input]:
        """Take every file that is named or listed, and from folders those that may be audio."""
        for path in paths:
            if not os.path.lexists(path):
                raise InvalidRequest(f"There is no file or folder {path}.")
        legs = self._reading.legs
        listed = [*listed, *(_partners(listed, legs) if legs else ())]
        in_lists = {item.path.resolve() for item in listed}
        files: dict[Path, Input] = {}
        for file in self._files(paths):
            if not in_lists or file.path.resolve() not in in_lists:
                files.setdefault(file.path.parent.resolve() / file.path.name, file)
        alone = paths[0] if len(paths) == 1 and not listed else None
        inputs = [
            item
            for file in (*listed, *files.values())
            for item in self._unpacked(file, is_alone=file.path == alone)
        ]
        if legs:
            inputs = paired(inputs, legs)
        else:
            hint_at_legs(inputs, self._note)
        self._observer.found(len(inputs), self._passed_over)
        return inputs

    def _files(self, paths: Sequence[Path]) -> Iterator[Input]:
        own = (self._app.recordings.storage.root, self._app.settings.models)
        for path in paths:
            if not path.is_dir():
                yield Input(path, PurePath(path.name))
                continue
            prefix = PurePath(path.resolve().name if len(paths) > 1 else "")
            for file in _walk(path, {folder.resolve() for folder in own}):
                if _may_hold_calls(file):
                    yield Input(file, prefix / file.relative_to(path))
                else:
                    self._passed_over += 1

    def _unpacked(self, file: Input, is_alone: bool) -> list[Input]:
        """Return an archive's members, or the file itself. An archive is refused as a whole."""
        if not holds_archive(file.path):
            return [file]
        settings, lists = self._app.settings, PackedLists(file.path, _MAX_LIST_BYTES)
        rows: dict[Path, list[Listed]] = {}
        archive = self.enter_context(Archive(file.open, settings.archive_limits, settings.home))
        try:
            members = archive.members(partial(self._is_wanted, lists))
            for row in lists.rows(members, self._reading.calendar, self._note):
                rows.setdefault(row.path, []).append(row)
        except (Unusable, InvalidRequest) as refusal:
            return [replace(file, refusal=refusal)]
        self._passed_over += lists.passed_over
        # Like a folder, an archive keeps its own name in the output unless it is all there is.
        top = PurePath() if is_alone else file.relative.with_name(folder_name(file.relative.name))

        def inside(name: PurePath, details: Mapping[str, Any], **more: Any) -> Input:
            relative = top.joinpath(*map(folder_name, name.parent.parts), name.name or "archive")
            return Input(file.path / name, relative, {**file.details, **details}, **more)

        inputs, unmatched = [], dict(rows)
        for member in members:
            unmatched.pop(file.path / member.name, None)
            details = [row.details for row in rows.get(file.path / member.name, ())]
            inputs += [inside(member.name, each, member=member) for each in details or [{}]]
        message = "The call list names it, but the archive has no such recording."
        missing = Unusable(message, code="recording_missing")
        for path, named in unmatched.items():
            for row in named:  # Whatever a row says, it never leads to a file on disk.
                name = path.relative_to(file.path) if file.path in path.parents else row.relative
                inputs.append(inside(name, row.details, refusal=missing))
        return inputs

    def _is_wanted(self, lists: PackedLists, member: Member) -> bool:
        if lists.take(member):
            return False
        is_wanted = may_be_audio(member.name, member.open)
        self._passed_over += not is_wanted
        return is_wanted

    def _note(self, message: str) -> None:
        if message not in self._noted:
            self._noted.add(message)
            self._observer.noted(message)


def holds_archive(path: Path) -> bool:
    with suppress(Unusable, OSError), open_regular(path) as file:
        return is_archive(file)
    return False  # Its submission will fail in the same way, and say so.


def _may_hold_calls(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix not in MEDIA_SUFFIXES | NOTE_SUFFIXES and not ARCHIVE_SUFFIX.search(path.name):
        with suppress(OSError):
            if not path.is_file():
                return path.is_dir()
        return holds_archive(path) or may_be_audio(path, partial(open_regular, path))
    return suffix not in NOTE_SUFFIXES


def _partners(listed: Sequence[Input], legs: Legs) -> Iterator[Input]:
    """Find the other legs of the calls that a list names by one leg, or by the call's name."""
    places = {place_of(item) for item in listed}
    beside = {place_of(item).parent: item for item in listed}
    others = []
    for item in beside.values():
        with suppress(OSError):
            others += [
                Input(path, item.relative.with_name(path.name))
                for path in sorted(item.path.parent.iterdir())
                if not path.name.startswith(".") and path.suffix.lower() not in NOTE_SUFFIXES
            ]
    others = [item for item in others if place_of(item) not in places]
    for group in legs.pair([*listed, *others], place_of):
        if any(place_of(item) in places for item in (*group.items, *group.mixed)):
            yield from (item for item in group.items if place_of(item) not in places)


def _walk(root: Path, seen: set[Path]) -> Iterator[Path]:
    """Yield files in name order, and any folder that cannot be listed, so that it is reported."""
    unlisted: list[OSError] = []
    seen.add(root.resolve())
    for parent, folders, files in os.walk(root, onerror=unlisted.append, followlinks=True):
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))
        visible, folders[:] = sorted(name for name in folders if not name.startswith(".")), []
        for name in visible:
            real = Path(parent, name).resolve()
            if real not in seen and name != "__MACOSX":  # A link may lead back up the tree.
                seen.add(real)
                folders.append(name)
    yield from (Path(error.filename) for error in unlisted)
