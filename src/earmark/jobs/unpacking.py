"""Finding the calls among the files of one request, and submitting them.

An archive is a folder, and the legs of a call are one call. Every archive is listed before anything
is submitted. Its members are then unpacked one call at a time, always in the same order, so a retry
under an idempotency key gives each call the number that it had before.
"""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from earmark.audio import refusals
from earmark.domain.errors import (
    EarmarkError,
    InvalidRequest,
    LimitReached,
    NotFound,
    ReadInterrupted,
    Unusable,
)
from earmark.domain.jobs import Accepted, Batch, Details
from earmark.domain.options import Profile
from earmark.domain.raw import RawFormat
from earmark.domain.within_limit import within_limit
from earmark.jobs.archives import Archive, ArchiveLimits, Member, PastLimit, folder_name, is_archive
from earmark.jobs.idempotency import NO_KEY, Progress
from earmark.jobs.legs import Group, Legs, hint_at_legs
from earmark.jobs.lists.listing import LIST_SUFFIXES, Listed, ListFormat
from earmark.jobs.lists.locating import Known
from earmark.jobs.lists.matching import match
from earmark.jobs.lists.packed import PackedLists
from earmark.jobs.recordings import Leg
from earmark.jobs.submitting import Outcome, Submitter
from earmark.jobs.suffixes import may_be_audio
from earmark.storage import Upload

MAX_UNPACKED_CALLS = 10_000
MAX_LIST_BYTES = 16 << 20


@dataclass(frozen=True)
class Part:
    """A file of a request or of an archive, or a stored recording's id, or why there is none."""

    name: str
    source: Upload | Member | str | EarmarkError
    details: Details


@dataclass(frozen=True)
class Reading:
    """How the sender wants the files read.

    `with_row` adds a call list's row to a call's details. `only` picks calls by their positions.
    """

    raw_format: RawFormat | None
    legs: Legs | None
    lists: ListFormat
    with_row: Callable[[Details, Mapping[str, Any]], Details]
    only: Sequence[int] | None = None


@dataclass(frozen=True)
class Call:
    """`missing` holds the suffixes of the legs that have no file."""

    parts: tuple[Part, ...]
    details: Details
    missing: tuple[str, ...] = ()
    refusal: EarmarkError | None = None


@dataclass
class Found:
    calls: list[Call] = field(default_factory=list)
    passed_over: int = 0
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Unpacker:
    submitter: Submitter
    limits: ArchiveLimits

    def submit_call(
        self,
        tenant: str,
        profile: Profile,
        parts: Sequence[Part],
        reading: Reading,
        progress: Progress = NO_KEY,
    ) -> tuple[Call, Accepted]:
        """Submit the one call that the parts hold, or raise."""
        with self._finding(parts, reading) as found:
            if len(found.calls) > 1:
                # If there is only one call that could be taken, the fault says more.
                faults = [call.refusal for call in found.calls if call.refusal]
                raise faults[0] if len(found.calls) - len(faults) <= 1 else _several(found, reading)
            if not found.calls:
                raise InvalidRequest("Only a call list was sent. Send its recording with it.")
            [call] = found.calls
            return call, self._submit(tenant, profile, call, reading, progress, 0)

    def submit_batch(
        self,
        tenant: str,
        profile: Profile,
        batch: str | None,
        parts: Sequence[Part],
        reading: Reading,
        progress: Progress = NO_KEY,
    ) -> tuple[Batch, Found, list[Outcome]]:
        """Submit every call to the given batch, or to a new one. A refused call stops no other."""
        stored = [(p.source, p.details) for p in parts if isinstance(p.source, str)]
        if len(stored) == len(parts) and not reading.legs:  # Many of these fit in one transaction.
            opened, outcomes = self.submitter.submit_batch(
                tenant, profile, batch, stored, progress, reading.raw_format
            )
            return opened, Found([Call((part,), part.details) for part in parts]), outcomes
        with self._finding(self._named(tenant, parts), reading) as found:
            id = self.submitter.open_batch(tenant, batch, progress)
            calls = [replace(call, details=replace(call.details, batch=id)) for call in found.calls]
            outcomes = list(self._outcomes(tenant, profile, calls, reading, progress))
        sent = zip((call.details for call in calls), outcomes, strict=True)
        return self.submitter.refuse(tenant, id, sent, progress), found, outcomes

    def _outcomes(
        self,
        tenant: str,
        profile: Profile,
        calls: Sequence[Call],
        reading: Reading,
        progress: Progress,
    ) -> Iterator[Outcome]:
        # A call list may name a file many times. It is unpacked once, and then sent by its id.
        unpacked: dict[int, str | EarmarkError] = {}
        outcome: Outcome
        for number, call in enumerate(calls):
            first = call.parts[0]
            if source := unpacked.get(id(first)):
                call = replace(call, parts=(replace(first, source=source),))
            try:
                outcome = self._submit(tenant, profile, call, reading, progress, number)
            except (Unusable, InvalidRequest, NotFound, ReadInterrupted, LimitReached) as refusal:
                outcome = refusal.with_traceback(None)
            if not call.refusal:
                unpacked[id(first)] = (
                    outcome.job.recording if isinstance(outcome, Accepted) else outcome
                )
            _skip(call.parts)
            yield outcome

    def _named(self, tenant: str, parts: Sequence[Part]) -> list[Part]:
        """Give a stored recording that was sent without a name the one that it was stored with."""
        ids = {part.source for part in parts if isinstance(part.source, str) and not part.name}
        stored = self.submitter.store.jobs.recordings(tenant, ids=ids) if ids else []
        names: dict[object, str | None] = {recording.id: recording.name for recording in stored}
        return [replace(p, name=p.name or names.get(p.source) or str(p.source)) for p in parts]

    @contextmanager
    def _finding(self, parts: Sequence[Part], reading: Reading) -> Iterator[Found]:
        with ExitStack() as archives:
            yield _Finder(self.limits, reading, archives).find(parts)

    def _submit(
        self,
        tenant: str,
        profile: Profile,
        call: Call,
        reading: Reading,
        progress: Progress,
        number: int,
    ) -> Accepted:
        if earlier := progress.accepted.get(number):
            return earlier
        if call.refusal:
            raise call.refusal
        first, *others = call.parts
        with ExitStack() as held:
            source, raw_format = first.source, None if others else _format_of(first, reading)
            if others or not isinstance(source, Upload | str):
                recordings = self.submitter.recordings
                legs = [self._opened(tenant, part, reading, held) for part in call.parts]
                source = held.enter_context(recordings.storage.receive())
                if others:
                    recordings.join_legs(legs, source)
                else:
                    shutil.copyfileobj(legs[0].file, source)
            return self.submitter.submit(
                tenant, profile, source, call.details, progress, number, raw_format=raw_format
            )

    def _opened(self, tenant: str, part: Part, reading: Reading, held: ExitStack) -> Leg:
        recordings, raw_format = self.submitter.recordings, _format_of(part, reading)
        file: BinaryIO
        match part.source:
            case Upload(path=path):
                file = path.open("rb")
            case Member() as member:
                if member.size:  # The part of an archive that cannot be read has no size.
                    refusals.check_size(member.size, recordings.limits)
                file = member.open()
            case str(id):
                recording = self.submitter.store.jobs.recording(tenant, id)
                raw_format = recordings.reread(recording, part.name, raw_format).raw_format
                file = held.enter_context(recordings.intact(recording)).open("rb")
            case refusal:
                raise refusal
        return Leg(PurePosixPath(part.name).name, held.enter_context(file), raw_format)


class _Finder:
    def __init__(self, limits: ArchiveLimits, reading: Reading, archives: ExitStack) -> None:
        self._limits, self._reading, self._archives = limits, reading, archives
        self._found = Found()
        self._rows: list[Listed] = []
        self._entries = self._bytes = self._recordings = 0

    def find(self, sent: Sequence[Part]) -> Found:
        parts = self._without_lists([member for part in sent for member in self._unpacked(part)])
        legs = self._reading.legs
        if not legs:
            hint_at_legs(map(_path_of, parts), self._note)
        matched = match(parts, _path_of, self._rows, legs, self._note)
        for group, rows in matched.calls:
            self._found.passed_over += len(group.mixed)
            _skip(group.mixed)
            self._found.calls += [self._call(group, row) for row in rows or [{}]]
        for row in matched.missing:  # Lists come only in forms, whose files share their details.
            part = Part(row.path.as_posix(), row.fault, sent[0].details)
            self._found.calls.append(self._call(Group(row.path, (part,)), row.details))
        if self._reading.only is not None:
            self._pick(set(self._reading.only))
        return self._found

    def _without_lists(self, parts: Sequence[Part]) -> list[Part]:
        """Read the lists that were sent beside the files. A fault in one refuses the request."""
        lists = PackedLists(Path(), MAX_LIST_BYTES)
        for part in parts:
            if isinstance(part.source, Upload) and _path_of(part).suffix.lower() in LIST_SUFFIXES:
                lists.add(_path_of(part), part.source.size, part.source.path.read_bytes)
        files = Known(map(_path_of, parts), self._reading.legs, are_loose=True)
        rows = lists.rows(files, self._reading.lists, self._note)
        if len(rows) > len(parts):
            self._count(recordings=len(rows) - len(parts))
        self._rows += rows
        return [part for part in parts if not lists.used or _path_of(part) not in lists.used]

    def _pick(self, positions: set[int]) -> None:
        calls = self._found.calls
        if not positions <= set(range(len(calls))):
            raise InvalidRequest(f"only: the files hold {len(calls):,} calls, numbered from 0.")
        self._found.calls = [calls[position] for position in sorted(positions)]
        for position in set(range(len(calls))) - positions:
            _skip(calls[position].parts)

    def _call(self, group: Group[Part], row: Mapping[str, Any]) -> Call:
        first, legs = group.items[0], self._reading.legs
        name = group.name.as_posix() if len(group.items) > 1 else first.name
        details = replace(first.details, name=first.details.name or name)
        if legs and group.missing:
            named = zip(legs.suffixes, details.speakers, strict=False)
            details = replace(
                details, speakers=tuple(n for s, n in named if s not in group.missing)
            )
        faults = [part.source for part in group.items if isinstance(part.source, EarmarkError)]
        refusal = next(iter(faults), group.refusal)
        try:
            details = within_limit(self._reading.with_row(details, row) if row else details)
        except InvalidRequest as error:
            refusal = error
        return Call(group.items, details, group.missing, refusal)

    def _unpacked(self, part: Part) -> list[Part]:
        if not isinstance(part.source, Upload) or not holds_archive(part.source):
            return [part]
        path, folder = part.source.path, PurePosixPath(folder_name(part.name))
        archive = Archive(lambda: path.open("rb"), self._limits, path.parent)
        lists = PackedLists(Path(folder), MAX_LIST_BYTES)
        try:
            members = self._archives.enter_context(archive).members(partial(self._wanted, lists))
            files = Known((Path(folder, member.name) for member in members), self._reading.legs)
            rows = lists.rows(files, self._reading.lists, self._note)
            self._count(recordings=max(0, len(rows) - len(members)))
            if not members:
                raise Unusable("There is no recording in the archive.", code="not_audio")
        except (Unusable, InvalidRequest) as refusal:
            return [replace(part, source=refusal)]
        self._found.passed_over += lists.passed_over
        self._rows += rows
        return [
            Part((folder / member.name).as_posix(), member, part.details)
            if member.name.parts
            else replace(part, source=_damage(member))
            for member in members
        ]

    def _wanted(self, lists: PackedLists, member: Member) -> bool:
        self._count(entries=1, size=member.size)
        if lists.take(member):
            return False
        wanted = may_be_audio(member.name, member.open)
        self._count(recordings=wanted)
        self._found.passed_over += not wanted
        return wanted

    def _count(self, entries: int = 0, size: int = 0, recordings: int = 0) -> None:
        """Count across the request, or a thousand small archives would each get the limits."""
        self._entries += entries
        self._bytes += size
        self._recordings += recordings
        if self._entries > self._limits.max_entries or self._bytes > self._limits.max_bytes:
            raise PastLimit("Together, this request's archives are past the limits of one archive.")
        if self._recordings > MAX_UNPACKED_CALLS:
            most = f"{MAX_UNPACKED_CALLS:,} recordings"
            raise PastLimit(f"One request unpacks at most {most}. Use `earmark submit` for more.")

    def _note(self, note: str) -> None:
        if note not in self._found.notes:
            self._found.notes.append(note)


def holds_archive(upload: Upload) -> bool:
    with upload.path.open("rb") as file:
        return is_archive(file)


def _skip(parts: Sequence[Part]) -> None:
    """Tell their archives that these will not be read, so that none is set aside for later."""
    for part in parts:
        if isinstance(part.source, Member):
            part.source.skip()


def _damage(rest: Member) -> Unusable | Member:
    """Return why the rest of an archive cannot be read."""
    try:
        rest.open().close()
    except Unusable as error:
        return error
    return rest


def _format_of(part: Part, reading: Reading) -> RawFormat | None:
    """Go by the file's own name, since the sender may have given the call another.

    A stored recording has a format already, which its extension must not undo.
    """
    if isinstance(part.source, str):
        return reading.raw_format
    return reading.raw_format or RawFormat.for_name(part.name)


def _path_of(part: Part) -> Path:
    return Path(part.name)


def _several(found: Found, reading: Reading) -> InvalidRequest:
    advice = "" if reading.legs else ", or name their `legs` if they are one call"
    message = f"This route takes one call, and {len(found.calls):,} were sent. Send them to"
    return InvalidRequest(f"{message} /v1/batches{advice}.", code="too_many_files")
