"""Copying an embedded database into PostgreSQL, table by table from the schema's metadata."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Table, delete, exc, func, insert, select, text, update

from earmark.db import rows
from earmark.db.billing.storage import recount_stored
from earmark.db.calls.objects import State
from earmark.db.database import Database, Transaction
from earmark.db.migrate import SCHEMA_VERSION, schema_version
from earmark.db.queue.recovery import take_back
from earmark.db.queue.transitions import has_status, lock_tenant
from earmark.db.schema import indexed_jobs, installation, jobs, metadata, objects, recordings
from earmark.domain.errors import Conflict, InvalidRequest
from earmark.domain.jobs import Recording, Status

KeyFor = Callable[[Recording], str]
"""Returns a recording's storage key in the target."""

_ROWS_AT_ONCE = 200  # A row may be the transcript of ten hours.


@dataclass(frozen=True)
class Copied:
    rows: dict[str, int]
    requeued: int


@dataclass(frozen=True)
class Source:
    tx: Transaction

    def recordings(self) -> Iterator[Recording]:
        return (rows.build(Recording, row) for row in self.tx.execute(select(recordings)))

    def derived_keys(self) -> Iterable[str]:
        """List the keys of objects derived from recordings. Unused objects are not copied."""
        kept = select(objects.c.key).where(objects.c.state == State.DERIVED)
        return self.tx.execute(kept).scalars()


@contextmanager
def held_source(file: Path) -> Iterator[Source]:
    """Open an embedded database exclusively. Fail if any other process has it open."""
    if not file.is_file():
        raise InvalidRequest(f"{file.parent} is not an earmark home: it has no {file.name}.")
    with closing(Database(file)) as database, database.read() as tx:
        # In WAL mode even an idle connection holds a shared lock, so this finds every user.
        try:
            for statement in (
                "PRAGMA busy_timeout = 0",
                "PRAGMA locking_mode = EXCLUSIVE",
                "BEGIN EXCLUSIVE",
            ):
                tx.execute(text(statement))
        except exc.OperationalError as error:
            if not getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                raise Conflict(f"{file} cannot be locked: {error.orig}.") from error
            message = f"{file} is in use. Stop every earmark process there."
            raise Conflict(message, code="in_use") from error
        if schema_version(tx) != SCHEMA_VERSION:
            raise Conflict(f"{file} has an older schema. Run `earmark migrate` in that home first.")
        yield Source(tx)


def require_empty(target: Database) -> None:
    with target.read() as tx:
        _require_empty(tx)


def copy_tables(source: Source, target: Database, key_for: KeyFor) -> Copied:
    """Copy all tables in one transaction, so the target gets everything or nothing."""
    with target.write() as tx:
        tx.execute(text("SET LOCAL idle_in_transaction_session_timeout = '5min'"))
        quote = tx.connection.dialect.identifier_preparer.format_table
        names = ", ".join(map(quote, metadata.sorted_tables))
        tx.execute(text(f"LOCK TABLE {names} IN EXCLUSIVE MODE"))
        _require_empty(tx)  # Again: copying the recordings may have taken hours.
        tx.execute(delete(installation))
        counts = {table.name: _copy(source.tx, tx, table) for table in metadata.sorted_tables}
        tx.execute(update(indexed_jobs), {"embedder": ""})  # Vectors are made again there.
        _point_to_storage(source, tx, key_for)
        requeued = _requeue_running(tx)
        tx.execute(text(f"ANALYZE {names}"))  # Otherwise claims are planned for empty tables.
    return Copied(counts, requeued)


def _require_empty(tx: Transaction) -> None:
    for table in metadata.sorted_tables:
        if table is not installation and tx.execute(select(table).limit(1)).first():
            raise Conflict(
                f"The target database is not empty: it has {table.name}. Either it has been used, "
                "or an earlier move finished. Nothing in it was changed.",
                code="target_not_empty",
            )


def _copy(source: Transaction, target: Transaction, table: Table) -> int:
    copied = 0
    found = source.execute(select(table).order_by(*table.primary_key)).mappings()
    for some in found.partitions(_ROWS_AT_ONCE):
        target.execute(insert(table), [dict(row) for row in some])
        copied += len(some)
    if copied and (serial := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, serial.name)
        target.execute(select(func.setval(sequence, func.max(serial))))
    return copied


def _point_to_storage(source: Source, tx: Transaction, key_for: KeyFor) -> None:
    for recording in source.recordings():
        if recording.link is not None:
            its_row = update(recordings).where(recordings.c.id == recording.id)
            tx.execute(its_row, {"storage_key": key_for(recording), "link": None})
    recount_stored(tx)


def _requeue_running(tx: Transaction) -> int:
    """Queue the running jobs again. They keep their checkpoints, and no failure is counted."""
    running = tx.execute(select(jobs).where(has_status(Status.RUNNING))).all()
    for job in running:
        lock_tenant(tx, job.tenant)
        take_back(tx, job)
    return len(running)
