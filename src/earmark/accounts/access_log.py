"""Recording who did what, and reading that record."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress

from earmark.db import Store
from earmark.domain.access_log import Action, Activity, Entry, EntryFilter, LogSettings
from earmark.domain.errors import NotFound, Unavailable
from earmark.domain.users import command_actor
from earmark.exports.tables import Columns, encode

log = logging.getLogger(__name__)

_ENTRIES_A_PAGE = 1000
_COLUMNS: Columns = {
    "id": "text",
    "at": "time",
    **dict.fromkeys(("actor", "actor_name", "action", "call", "job", "target"), "text"),
    "details": "json",
}


class AccessLog:
    def __init__(self, store: Store) -> None:
        self._entries, self._reserve = store.access_log, store.reserve
        self.page, self.settings = store.access_log.page, store.access_log.settings

    def record(self, tenant: str, actor: str, *activities: Activity) -> None:
        """Write the entries. Raise if that fails for content that is about to be handed out.

        Any other activity has already happened, so an error would mislead its caller. Its entry
        may use the disk's reserve, and goes to the process's log if even that fails.
        """
        if any(each.action.discloses for each in activities):
            self._entries.add(tenant, actor, activities)
        else:
            self._add_if_possible(tenant, actor, activities)

    def command(
        self,
        tenant: str | None,
        action: Action,
        operation: str,
        *,
        call: str | None = None,
        job: str | None = None,
        target: str | None = None,
        **facts: str | int | bool | None,
    ) -> None:
        """Record what a command does on the home. `operation` names the route that does the same.

        This never stops the command: whoever can run it can also read the database.
        """
        if tenant is None:  # The operator has no log.
            return
        activity = Activity(action, call, job, target, {"operation": operation} | facts)
        with suppress(NotFound):  # The built-in tenant does not exist before its first job.
            self.settings(tenant)
            self._add_if_possible(tenant, command_actor(), [activity])

    def keep_for(
        self, tenant: str, actor: str, days: int | None, version: int | None = None
    ) -> LogSettings:
        """Set how long entries are kept, and record that."""
        return self._reserve.run(self._entries.keep_for, tenant, actor, days, version)

    def csv(self, tenant: str, only: EntryFilter) -> Iterator[bytes]:
        """Return the pieces of a file with every entry that meets the filter, newest first."""
        pages = self.pages(tenant, only)
        return encode("csv", _COLUMNS, ([*map(_cells, page)] for page in pages))

    def pages(self, tenant: str, only: EntryFilter) -> Iterator[list[Entry]]:
        last = None
        while page := self.page(tenant, only, last, _ENTRIES_A_PAGE):
            yield page
            last = page[-1].id

    def _add_if_possible(self, tenant: str, actor: str, activities: Sequence[Activity]) -> None:
        try:
            self._reserve.run(self._entries.add, tenant, actor, activities)
        except Unavailable as error:
            for each in activities:
                entry = {"tenant": tenant, "actor": actor, "code": error.code} | vars(each)
                log.error("An entry could not be written to the access log.", extra=entry)


def _cells(entry: Entry) -> tuple[object, ...]:
    who = (entry.actor.id, entry.actor.name)
    what = (entry.action.value, entry.call, entry.job, entry.target)
    return entry.id, entry.at, *who, *what, entry.details
