"""What a run transcribes: a file, a member of an archive, or the legs of a call."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from earmark.domain.errors import EarmarkError
from earmark.domain.transcript import Notice
from earmark.jobs.archives import Member
from earmark.jobs.recordings import open_regular


@dataclass(frozen=True, eq=False)
class Input:
    """One call.

    `path` is what the user knows it by, such as export.zip/a.wav for a `member`, or calls/X for the
    `legs` X-in.wav and X-out.wav. `relative` is its place in the mirrored output. `details` are
    fields of its submission, from a call list. `sides` has the number of each leg that is there.
    With a `refusal`, it is only reported.
    """

    path: Path
    relative: PurePath
    details: Mapping[str, Any] = field(default_factory=dict)
    member: Member | None = None
    legs: tuple["Input", ...] = ()
    sides: tuple[int, ...] = ()
    warnings: tuple[Notice, ...] = ()
    refusal: EarmarkError | None = None

    @property
    def name(self) -> str:
        """Return the submission's name, with undecodable bytes replaced."""
        return os.fsencode(self.relative.as_posix()).decode(errors="replace")

    @property
    def stem(self) -> str:
        return self.relative.name if self.legs else self.relative.stem

    @property
    def exists(self) -> bool:
        return self.member is not None or os.path.lexists(self.path)

    def open(self) -> BinaryIO:
        """Open a single file or member."""
        if self.refusal:
            raise self.refusal
        return self.member.open() if self.member else open_regular(self.path)

    def skip(self) -> None:
        """Tell its archive that it will not be opened."""
        if self.member:
            self.member.skip()
        for leg in self.legs:
            leg.skip()

    def speakers(self, names: Sequence[str]) -> tuple[str, ...]:
        """Return the names for its channels, without those of the legs that are missing."""
        if not self.sides:
            return tuple(names)
        return tuple(names[side] for side in self.sides if side < len(names))
