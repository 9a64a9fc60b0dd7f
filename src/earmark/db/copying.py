"""Copying one database into another of either kind, table by table from the schema's metadata.

Moving to a cluster, backing up and restoring all use it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, Table, delete, exc, func, insert, select, text, tuple_, update

from earmark.db import rows
from earmark.db.calls.objects import State
from earmark.db.database import LONG_WAITS, Database, Transaction
from earmark.db.migrate import SCHEMA_VERSION, schema_version
from earmark.db.queue.recovery import count_failure, take_back
from earmark.db.queue.transitions import has_status, lock_tenant
from earmark.db.reserve import Reserve
from earmark.db.schema import (
    broker_survey,
    deletion_holds,
    indexed_jobs,
    installation,
    jobs,
    metadata,
    objects,
    recordings,
    tenants,
    transcripts,
    workers,
)
from earmark.domain.errors import Conflict, InvalidRequest
from earmark.domain.jobs import Failure, Recording, Status

_ROWS_AT_ONCE = 200
_TRANSCRIPTS_AT_ONCE = 10  # Each may hold ten hours of words.
# These describe the processes that run on a database, so they are not copied.
_TRANSIENT = (broker_survey, deletion_holds, workers)
_BEGIN_SNAPSHOT = text(
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; "
    f"SET LOCAL idle_in_transaction_session_timeout = '{LONG_WAITS.idle}s'"
)


@dataclass(frozen=True)
class Copied:
    rows: dict[str, int]
    requeued: int


@dataclass(frozen=True)
class Source:
    tx: Transaction

    def derived_keys(self) -> Iterable[str]:
        """List the keys of objects derived from recordings. Unused objects are not copied."""
        kept = select(objects.c.key).where(objects.c.state == State.DERIVED)
        return self.tx.execute(kept).scalars()

    def recordings(self) -> Iterator[Recording]:
        return _with_audio(lambda after: _page(self.tx, recordings, after))


@contextmanager
def snapshot(database: Database) -> Iterator[Source]:
    """Read a database as of one moment. Others can go on writing to it."""
    with database.read() as tx:
        tx.execute(text("BEGIN") if tx.embedded else _BEGIN_SNAPSHOT)
        yield Source(tx)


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


def require_current(url: str | Path) -> None:
    """Raise unless the database exists and has this release's schema. It is left as it is."""
    with closing(Database(url)) as database:

        def read_version() -> str | None:
            with database.read() as tx:
                return schema_version(tx)

        absent = database.file and not database.file.is_file()  # Connecting would create it.
        version = None if absent else Reserve(database).run(read_version)
    if version is None:
        raise InvalidRequest(
            f"There is no earmark database at {location(database)}. "
            "Set EARMARK_HOME and EARMARK_DATABASE_URL as the service has them."
        )
    if version != SCHEMA_VERSION:
        raise Conflict(
            f"{location(database)} has the older schema {version}, and was left as it is. Back "
            "it up with the release that uses it, or stop that release and copy its data as the "
            "runbook describes."
        )


def location(database: Database) -> str:
    """Name a database for the operator. A password may be in the URL's query too."""
    url = database.url
    public = URL.create("postgresql", host=url.host, port=url.port, database=url.database)
    return str(database.file or public)


def require_empty(target: Database) -> None:
    with target.read() as tx:
        _require_empty(tx)


def copy_tables(
    source: Source, target: Database, finish: Callable[[Transaction], None] = lambda tx: None
) -> Copied:
    """Copy all tables and call `finish` in one transaction, so the target gets all or nothing."""
    with target.write(LONG_WAITS) as tx:
        quote = tx.connection.dialect.identifier_preparer.format_table
        names = ", ".join(map(quote, metadata.sorted_tables))
        if not tx.embedded:
            tx.execute(text(f"LOCK TABLE {names} IN EXCLUSIVE MODE"))
        _require_empty(tx)  # Again: copying the recordings may have taken hours.
        tx.execute(delete(installation))
        counts = {
            table.name: 0 if table in _TRANSIENT else _copy(source.tx, tx, table)
            for table in metadata.sorted_tables
        }
        tx.execute(update(indexed_jobs), {"embedder": ""})  # Vectors are made again there.
        requeued = _requeue_running(tx)
        finish(tx)
        if not tx.embedded:  # Otherwise claims are planned for empty tables.
            tx.execute(text(f"ANALYZE {names}"))
    return Copied(counts, requeued)


def recordings_with_audio(database: Database) -> Iterator[Recording]:
    """List the recordings in short reads, so that no connection is held while files are copied."""

    def page(after: rows.Row | None) -> Sequence[rows.Row]:
        with database.read() as tx:
            return _page(tx, recordings, after)

    return _with_audio(page)


def is_awaited(tx: Transaction, recording: Recording) -> bool:
    """Tell whether a job that has not ended needs this recording."""
    waiting = select(jobs.c.id).filter_by(recording=recording.id, finished_at=None)
    return tx.execute(waiting).first() is not None


def point_to_storage(tx: Transaction, recording: Recording, key: str) -> None:
    _relocate(tx, recording, key, link=None)
    # An earlier copy under this key may have been erased, and its deletion is repeated later.
    tx.execute(delete(objects).where(objects.c.key == key))


def drop_derived(tx: Transaction) -> None:
    """Note in a copy that it lacks the playback files, which are made again on request."""
    tx.execute(delete(objects).where(objects.c.state == State.DERIVED))


def drop_audio(tx: Transaction, recording: Recording, failure: Failure) -> None:
    """Note in a copy that it lacks this audio. The jobs that wait for it fail, as they would."""
    _relocate(tx, recording, None, recording.link)
    waiting = select(jobs).where(jobs.c.recording == recording.id, has_status(Status.QUEUED))
    for job in tx.execute(waiting).all():
        count_failure(tx, job, failure, terminal=True)


def make_single_file(database: Database) -> None:
    """Fold SQLite's log into its file, which can then be hashed and read from a read-only disk."""
    database.close()  # The journal mode changes only for a sole connection.
    with database.read() as tx:
        tx.execute(text("PRAGMA journal_mode = DELETE")).all()


def _relocate(tx: Transaction, recording: Recording, key: str | None, link: str | None) -> None:
    its_row = update(recordings).where(recordings.c.id == recording.id)
    tx.execute(its_row, {"storage_key": key, "link": link})
    more = (bool(key) - bool(recording.storage_key)) * recording.bytes
    owner = update(tenants).where(tenants.c.name == recording.tenant)
    tx.execute(owner.values(stored_bytes=tenants.c.stored_bytes + more))  # Even past its quota.


def _require_empty(tx: Transaction) -> None:
    for table in metadata.sorted_tables:
        if table not in (installation, *_TRANSIENT) and tx.execute(select(table).limit(1)).first():
            raise Conflict(
                f"The target database is not empty: it has {table.name}. Either it has been used, "
                "or an earlier run finished. Nothing in it was changed.",
                code="target_not_empty",
            )


def _page(tx: Transaction, table: Table, after: rows.Row | None) -> Sequence[rows.Row]:
    """Read the next rows by key. PostgreSQL's driver would hold a whole table in memory."""
    limit = _TRANSCRIPTS_AT_ONCE if table is transcripts else _ROWS_AT_ONCE
    query = select(table).order_by(*table.primary_key).limit(limit)
    if after is not None:
        last = tuple(after._mapping[column] for column in table.primary_key)
        query = query.where(tuple_(*table.primary_key) > last)
    return tx.execute(query).all()


def _with_audio(page: Callable[[rows.Row | None], Sequence[rows.Row]]) -> Iterator[Recording]:
    some: Sequence[rows.Row] = ()
    while some := page(some[-1] if some else None):
        yield from (rows.build(Recording, row) for row in some if row.storage_key or row.link)


def _copy(source: Transaction, target: Transaction, table: Table) -> int:
    copied = 0
    some: Sequence[rows.Row] = ()
    while some := _page(source, table, some[-1] if some else None):
        target.execute(insert(table), [row._asdict() for row in some])
        copied += len(some)
    if copied and not target.embedded and (serial := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, serial.name)
        target.execute(select(func.setval(sequence, func.max(serial))))
    return copied


def _requeue_running(tx: Transaction) -> int:
    """Queue the running jobs again. They keep their checkpoints, and no failure is counted."""
    running = tx.execute(select(jobs).where(has_status(Status.RUNNING))).all()
    for job in running:
        lock_tenant(tx, job.tenant)
        take_back(tx, job)
    return len(running)
