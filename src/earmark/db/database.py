"""Connections and transactions: all that differs between SQLite and PostgreSQL."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    BigInteger,
    Connection,
    CursorResult,
    Executable,
    Row,
    Select,
    Table,
    bindparam,
    create_engine,
    event,
    exc,
    func,
    literal_column,
    make_url,
    select,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite

from earmark.db.columns import Moment
from earmark.domain.calls import filter_value
from earmark.domain.errors import DiskFull, InvalidRequest, LockTimeout, Unavailable
from earmark.domain.serializing import storable

Clock = Callable[[], datetime]
Inserter = Callable[[Table], sqlite.Insert | postgresql.Insert]

# As a parameter, the limit would hide from PostgreSQL's prepared plans that one row is enough.
ONE = literal_column("1", BigInteger)

_SQLITE_BUSY_SECONDS = 30
_LOCKED = "The database is locked by another process, which may be paused."
_SCRUB_WAIT_MILLISECONDS = 500  # Short, as writers wait while a WAL checkpoint waits for readers.
# A server whose machine is lost closes no connection. Left to the system's defaults, a statement
# would wait up to two hours for its answer, and its worker would never reach the next server.
_POSTGRESQL_TIMEOUTS = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "2",
    "tcp_user_timeout": "20000",
}
_BEGIN_SQLITE = text("BEGIN IMMEDIATE")
_OLDEST_SQLITE = (3, 35)  # It brought RETURNING.
_NOW = func.clock_timestamp(type_=Moment).label("now")
_READ_CLOCK = select(_NOW)
_ADVISORY_LOCK = select(_NOW).select_from(
    func.pg_advisory_xact_lock(bindparam("key", type_=BigInteger))
)
# Every worker waits for the holder of the claim lock, so that holder waits for no row for long.
_CLAIM_LOCK = _ADVISORY_LOCK.add_columns(func.set_config("lock_timeout", "250ms", True))


class Lock(IntEnum):
    """Locks on the whole database. The numbers are PostgreSQL advisory keys."""

    MIGRATE = 0x6561726D_01
    CLAIM = 0x6561726D_02


@dataclass(frozen=True)
class Waits:
    """How many seconds a PostgreSQL transaction may wait for a lock, and may stay idle.

    The server ends one that is idle for longer, so a paused process cannot keep its locks.
    """

    for_lock: int
    idle: int

    @cached_property
    def begin(self) -> Executable:
        return text(
            # Whatever the server's default, a statement must see what was committed meanwhile.
            "BEGIN ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL lock_timeout = '{self.for_lock}s'; "
            f"SET LOCAL idle_in_transaction_session_timeout = '{self.idle}s'"
        )


# Longer for a lock than idle, so that a waiter outlasts a paused holder.
USUAL_WAITS = Waits(for_lock=15, idle=10)
LONG_WAITS = Waits(for_lock=600, idle=300)


class LockingQuery:
    """A query that may wait for a row's lock, for `Transaction.wait_for`."""

    def __init__(self, query: Select[*tuple[Any, ...]], name: str) -> None:
        self.plain = query
        # The clock is read in an outer query. In the same one, it would be read before the wait.
        self.timed = select(query.subquery(name), _NOW)


class Transaction:
    """Runs statements. Building one costs more than running it, so build frequent ones once."""

    def __init__(self, connection: Connection, clock: Clock | None) -> None:
        self.connection = connection
        self.embedded = connection.dialect.name == "sqlite"
        # Makes an INSERT that can take ON CONFLICT.
        self.insert: Inserter = sqlite.insert if self.embedded else postgresql.insert
        self._clock = clock
        self._begun = False

    def execute(
        self, statement: Executable, parameters: Any = None
    ) -> CursorResult[*tuple[Any, ...]]:
        begun, self._begun = self._begun, True
        try:
            return self.connection.execute(statement, parameters)
        except exc.DBAPIError as error:
            if begun or not error.connection_invalidated:
                raise
        # The connection died in the pool. The first statement is BEGIN or a read, so it is safe
        # to repeat on a new one, and no connection need be pinged before use.
        self.connection.rollback()
        return self.connection.execute(statement, parameters)

    @cached_property
    def now(self) -> datetime:
        """The database's time, read on first use: take locks first, as they may be slow."""
        if self._clock:
            return self._clock()
        if self.embedded:
            return datetime.now(UTC)
        now: datetime = self.execute(_READ_CLOCK).scalar_one()
        return now

    def lock(self, lock: Lock) -> None:
        # SQLite needs no lock: BEGIN IMMEDIATE has made this transaction the only writer.
        if not self.embedded:
            query = _CLAIM_LOCK if lock is Lock.CLAIM else _ADVISORY_LOCK
            self._waited_until(self.execute(query, {"key": int(lock)}).scalar_one())

    def wait_for(self, query: LockingQuery, parameters: Any) -> Row[*tuple[Any, ...]] | None:
        """Lock a row, and advance `now` to when it was locked, so no lease starts in the past."""
        row = self.execute(query.plain if self.embedded else query.timed, parameters).first()
        self._waited_until(row.now if row and not self.embedded else None)
        return row

    def _waited_until(self, moment: datetime | None) -> None:
        if moment and not self._clock:
            self.now = moment
        else:
            vars(self).pop("now", None)


class Database:
    def __init__(self, url: str | Path, clock: Clock | None = None) -> None:
        self.url = _driver_url(url)
        self.file = Path(self.url.database or "") if self.url.drivername == "sqlite" else None
        self._clock = clock
        self._writer = threading.Lock()
        if self.file and sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise InvalidRequest(
                f"earmark needs SQLite 3.35 or later, but Python has {sqlite3.sqlite_version}. "
                "Use a newer Python, or PostgreSQL."
            )
        try:
            self.engine = create_engine(
                self.url,
                isolation_level="AUTOCOMMIT",  # Reads need no transaction; `write` opens its own.
                json_serializer=_to_json,
                hide_parameters=True,  # They may be speech, and errors get logged.
                pool_size=8,
                max_overflow=16,
                connect_args={"timeout": _SQLITE_BUSY_SECONDS} if self.file else {},
            )
        except ModuleNotFoundError as error:
            raise InvalidRequest("PostgreSQL needs earmark's extra `cluster`.") from error
        event.listen(self.engine, "connect", _configure_sqlite if self.file else _detect_pooler)
        if not self.file:
            # psycopg sends many rows as a pipeline, and the server ends no session that is paused
            # in one. So rows are inserted by one statement, or else one at a time.
            self.engine.dialect.use_insertmanyvalues_wo_returning = True
            event.listen(self.engine, "do_executemany", _execute_each)

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with _plain_errors(), self.engine.connect() as connection:
            yield Transaction(connection, self._clock)

    @contextmanager
    def write(self, waits: Waits = USUAL_WAITS) -> Iterator[Transaction]:
        with _plain_errors(), self._turn_to_write(), self.engine.connect() as connection:
            tx = Transaction(connection, self._clock)
            tx.execute(_BEGIN_SQLITE if self.file else waits.begin)
            yield tx
            connection.commit()  # After an error, closing the connection rolls back.

    def scrub(self) -> None:
        """Truncate SQLite's WAL, which holds erased data. If a reader blocks it, call again."""
        if self.file:
            with self._turn_to_write(), self.read() as tx:
                tx.execute(text(f"PRAGMA busy_timeout = {_SCRUB_WAIT_MILLISECONDS}"))
                try:
                    tx.execute(text("PRAGMA wal_checkpoint(TRUNCATE)")).all()
                finally:
                    tx.execute(text(f"PRAGMA busy_timeout = {_SQLITE_BUSY_SECONDS * 1000}"))

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """SQLite's own wait polls with growing sleeps; this hands over at once between threads."""
        if self.file and not self._writer.acquire(timeout=_SQLITE_BUSY_SECONDS):
            raise LockTimeout(_LOCKED)
        try:
            yield
        finally:
            if self.file:
                self._writer.release()


@dataclass(frozen=True)
class Queries:
    """The queries about one subject. Each method runs its own transactions."""

    database: Database


def _driver_url(url: str | Path) -> URL:
    if isinstance(url, Path):
        return URL.create("sqlite", database=str(url))
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):
        parsed = URL.create("unknown")
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        query = {**_POSTGRESQL_TIMEOUTS, **parsed.query}
        return parsed.set(drivername="postgresql+psycopg", query=query)
    if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return parsed.set(drivername="sqlite")
    raise InvalidRequest("The database URL must be postgresql://HOST/NAME or sqlite:///FILE.")


def _to_json(document: Any) -> str:
    return json.dumps(storable(document), ensure_ascii=False, separators=(",", ":"))


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    # Always, not only while erasing: a job's checkpoints are deleted long before the job is.
    connection.execute("PRAGMA secure_delete = ON")
    connection.create_function("filter_value", 2, _filter_value, deterministic=True)


def _filter_value(metadata: str | None, key: str) -> str | None:
    return filter_value(json.loads(metadata).get(key)) if metadata else None


def _execute_each(cursor: Any, statement: str, rows: Any, _context: object) -> bool:
    for row in rows:
        cursor.execute(statement, row)
    return True


def _detect_pooler(connection: Any, _record: object) -> None:
    """Prepare no statements behind PgBouncer, where each may go to another server connection."""
    # A pooler gives its clients made-up process ids.
    [pid] = connection.execute("SELECT pg_backend_pid()").fetchone()
    if pid != connection.info.backend_pid:
        connection.prepare_threshold = None


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Turn outages into `Unavailable`. Errors in our own statements pass unchanged."""
    try:
        yield
    except exc.TimeoutError as error:
        raise Unavailable("The database is too busy to take another connection.") from error
    except exc.DBAPIError as error:
        cause = getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", "")
        # SQLite reports a full disk as an I/O error when it cannot grow its shared memory file.
        if cause in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100"):
            raise DiskFull("The database's disk is full. Free some space and run again.") from error
        if cause in ("SQLITE_BUSY", "55P03"):
            raise LockTimeout(_LOCKED) from error
        if (
            isinstance(error, exc.OperationalError)
            or error.connection_invalidated
            or cause in ("SQLITE_NOTADB", "SQLITE_CORRUPT")
        ):
            reason = str(error.orig).partition("\n")[0]
            raise Unavailable(f"The database cannot be used: {reason}") from error
        raise
