"""Making an input into the one file that is stored or uploaded for it."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.audio import refusals
from earmark.domain.errors import Unusable
from earmark.domain.raw import RawFormat
from earmark.domain.transcript import Notice
from earmark.jobs.recordings import Leg, Recordings
from earmark.runs.inputs import Input
from earmark.runs.reporting import refusal_of
from earmark.storage import Upload

# With these the user can still have the whole call, so half of it is not billed first.
_CURABLE = ("raw_format_needed", "too_large", "too_long")


@dataclass(frozen=True)
class Packed:
    """`item` now warns of any leg that was left out. `upload` is None for a file used in place."""

    item: Input
    path: Path
    raw_format: RawFormat | None
    upload: Upload | None = None


@contextmanager
def packed(item: Input, recordings: Recordings, raw_format: RawFormat | None) -> Iterator[Packed]:
    """Unpack a member or join legs, to a temporary file. Raise if the input cannot be used."""
    if not (item.member or item.legs or item.refusal):
        yield Packed(item, item.path, raw_format)
        return
    with recordings.storage.receive() as upload:
        with _Packer(recordings, raw_format, upload) as packer:
            packer.callback(item.skip)
            if item.refusal:
                raise item.refusal
            file = packer.join(item) if item.legs else packer.copy(item, packer.open(item))
        yield file


class _Packer(ExitStack):
    def __init__(self, recordings: Recordings, raw_format: RawFormat | None, into: Upload) -> None:
        super().__init__()
        self._recordings, self._raw_format, self._into = recordings, raw_format, into

    def open(self, item: Input) -> Leg:
        if item.member and item.member.size:  # The unreadable rest of an archive has no size.
            refusals.check_size(item.member.size, self._recordings.limits)
        name = item.name.rpartition("/")[2]
        return Leg(name, self.enter_context(item.open()), self._raw_format)

    def copy(self, item: Input, leg: Leg) -> Packed:
        leg.file.seek(0)
        shutil.copyfileobj(leg.file, self._into)
        # The name of a call in legs has no extension to tell the format.
        raw_format = leg.raw_format or (RawFormat.for_name(leg.name) if item.legs else None)
        return Packed(item, self._into.path, raw_format, self._into)

    def join(self, call: Input) -> Packed:
        """Leave out each leg that is empty or unreadable, so that the other side is not lost."""
        legs: dict[int, Leg] = {}
        faults: list[Notice] = []
        for side, item in zip(call.sides, call.legs, strict=True):
            try:
                legs[side] = self.open(item)
            except (Unusable, OSError) as error:
                problem = refusal_of(item, error)
                faults.append(Notice(problem.code, f"{item.path.name}: {problem.message}"))
        if not faults:
            try:
                return self._joined(call, legs)
            except Unusable:
                if self._into.size:
                    raise
        for side, leg in list(legs.items()):
            try:
                with self._recordings.storage.receive() as trial:
                    self._recordings.join_legs([leg], trial)
            except Unusable as error:
                faults.append(Notice(error.code, error.message))
                del legs[side]
        curable = [fault for fault in faults if fault.code in _CURABLE]
        if curable or not legs:
            told = curable or faults
            raise Unusable(" ".join(fault.message for fault in told), code=told[0].code)
        lost = [Notice("unusable_leg", f"{f.message} That side is missing.") for f in faults]
        call = replace(call, sides=tuple(legs), warnings=(*call.warnings, *lost))
        return self._joined(call, legs) if len(legs) > 1 else self.copy(call, *legs.values())

    def _joined(self, call: Input, legs: Mapping[int, Leg]) -> Packed:
        self._recordings.join_legs(list(legs.values()), self._into)
        return Packed(call, self._into.path, None, self._into)
