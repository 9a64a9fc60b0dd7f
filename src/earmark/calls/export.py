"""Exporting a table of calls: all of them, or those that have changed since an earlier export."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from earmark.calls.export_tables import LEADING, TABLES, Column, Row, Table, metadata_column
from earmark.calls.export_tokens import read_token, rules_stamp, write_token
from earmark.db import Store
from earmark.db.calls.changes import BEGINNING, CallState, Mark
from earmark.domain.calls import MAX_ID_CHARACTERS, CallFilter
from earmark.domain.errors import Conflict, InvalidRequest, NotFound
from earmark.domain.jobs import Status
from earmark.domain.serializing import storable
from earmark.domain.tables import TableFormat, TableName
from earmark.exports.tables import Batch, encode

MAX_METADATA_COLUMNS = 50

_ROWS_A_BATCH = 2000


@dataclass(frozen=True)
class Export:
    """`token` is for the next export, once all of `pieces` are safe. They are read on demand."""

    token: str
    pieces: Iterator[bytes]


class Exporter:
    def __init__(self, store: Store) -> None:
        self._changes, self._jobs = store.changes, store.jobs

    def export(
        self,
        tenant: str,
        only: CallFilter,
        table: TableName,
        format: TableFormat,
        *,
        since: str | None = None,
        metadata_columns: Sequence[str] = (),
    ) -> Export:
        columns = [*TABLES[table].columns, *_metadata_columns(metadata_columns)]
        now = self._changes.mark(tenant)  # Before any call is read.
        every_rule = self._changes.rules(tenant, only)
        rules = every_rule if table == "rules" else {}
        stamp = rules_stamp(rules or {name: every_rule[name] for name in only.rules})
        if since is None:
            pages = self._changes.all_ids(tenant, only)
        else:
            start = self._since(tenant, table, only, since, stamp)
            pages = self._changes.changed_ids(tenant, start, now)

        def batches() -> Iterator[Batch]:
            for ids in pages:
                rows = (
                    row
                    for call in self._changes.read(tenant, only, ids, rules)
                    for row in self._rows(tenant, only, TABLES[table], call)
                    if since is not None or not row.removed
                )
                yield from _batches(rows, columns)

        kinds = {column.name: column.kind for column in (*LEADING, *columns)}
        token = write_token(tenant, table, only, now, stamp)
        return Export(token, encode(format, kinds, batches()))

    def _since(
        self, tenant: str, table: TableName, only: CallFilter, token: str, stamp: str | None
    ) -> Mark:
        if only.batch or only.status in (Status.QUEUED, Status.RUNNING):
            raise InvalidRequest(
                "An incremental export cannot filter by batch, or by the status queued or running, "
                "because a call can come to meet these filters without a change."
            )
        mark, its_stamp = read_token(tenant, table, only, token)
        if not self._changes.has_passed(tenant, mark):
            raise Conflict(
                "The token covers changes that this database does not have: it was restored from "
                "a backup, or is another installation. Replace your table with a full export.",
                code="stale_token",
            )
        # A change to a rule changes no call's number, but may change the rows of every call.
        return mark if its_stamp == stamp else BEGINNING

    def _rows(self, tenant: str, only: CallFilter, table: Table, call: CallState) -> list[Row]:
        """Return all of a call's rows, or else one row that says why it has none."""
        if call.erased_at or not call.meets_filter:
            return [Row(call, "erased" if call.erased_at else "filtered")]
        if table.of_transcript is None:
            return table.of_call(call) or [Row(call, "empty")]
        if call.outcome != Status.SUCCEEDED:
            return [Row(call, "empty")]
        try:
            transcript = self._jobs.named_transcript(tenant, call.job)
        except NotFound:  # The job was erased since the call was read. It may have an older one.
            [latest] = self._changes.read(tenant, only, [call.id], {})
            if latest.change == call.change:
                raise
            return self._rows(tenant, only, table, latest)
        return [*table.of_transcript(call, transcript)] or [Row(call, "empty")]


def _batches(rows: Iterable[Row], columns: Sequence[Column]) -> Iterator[Batch]:
    """Yield at least one batch, so that the caller can pause or stop where no call has rows."""
    batch: list[list[Any]] = []
    for row in rows:
        leading = [column.read(row) for column in LEADING]
        batch.append(leading + [None if row.removed else column.read(row) for column in columns])
        if len(batch) == _ROWS_A_BATCH:
            yield batch
            batch = []
    yield batch


def _metadata_columns(keys: Sequence[str]) -> list[Column]:
    if len(keys) > MAX_METADATA_COLUMNS:
        raise InvalidRequest(f"An export takes at most {MAX_METADATA_COLUMNS} metadata columns.")
    if not all(0 < len(key) <= MAX_ID_CHARACTERS for key in keys):
        raise InvalidRequest(f"A metadata column's key has 1 to {MAX_ID_CHARACTERS} characters.")
    return [metadata_column(key) for key in dict.fromkeys(map(storable, keys))]
