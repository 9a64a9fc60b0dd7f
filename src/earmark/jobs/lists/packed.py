"""The call lists in an archive, whose rows name its members."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from earmark.domain.disks import folded_path
from earmark.domain.errors import InvalidRequest, Unusable
from earmark.jobs.archives import Member, PastLimit
from earmark.jobs.lists.listing import LIST_SUFFIXES, Listed, NoList, read_listing
from earmark.jobs.lists.times import Calendar


class PackedLists:
    """Collects the lists of the archive that stands for `folder`, while that is being listed."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder, self._max_bytes, self._bytes = folder, max_bytes, 0
        self._lists: list[tuple[Path, bytes]] = []
        self.passed_over = 0

    def take(self, member: Member) -> bool:
        """Keep a member if it may be a list. One that cannot be read refuses the archive."""
        if member.name.suffix.lower() not in LIST_SUFFIXES:
            return False
        self._bytes += member.size
        if self._bytes > self._max_bytes:
            raise PastLimit(f"An archive's call lists hold at most {self._max_bytes:,} bytes.")
        path = self._folder / member.name
        try:
            with member.open() as file:
                self._lists.append((path, file.read()))
        except Unusable as error:  # As `Unusable`, it would only end the listing at this member.
            raise InvalidRequest(f"{path}: {error.message}", code=error.code) from error
        return True

    def rows(
        self, members: Iterable[Member], calendar: Calendar, note: Callable[[str], None]
    ) -> list[Listed]:
        """Read the lists. A row that names a member has exactly that member's path."""
        names = {self._folder / member.name for member in members}
        # The list may come from a system on which letter case does not matter.
        alike = {folded_path(name): name for name in sorted(names)} if self._lists else {}

        def exists(path: Path) -> bool:
            return folded_path(path) in alike

        rows = []
        for path, content in self._lists:
            try:
                for row in read_listing(path, calendar, note, content, exists):
                    named = _without_steps_up(row.path, path)
                    named = named if named in names else alike.get(folded_path(named), named)
                    rows.append(replace(row, path=named))
            except NoList:  # Recorders export other tables too.
                self.passed_over += 1
        return rows


def _without_steps_up(path: Path, listing: Path) -> Path:
    """Resolve each `..` that a row adds to its list's folder, and keep those that lead there."""
    if not path.is_relative_to(listing.parent):
        return path
    found = listing.parent
    for part in path.relative_to(found).parts:
        found = found.parent if part == ".." else found / part
    return found
