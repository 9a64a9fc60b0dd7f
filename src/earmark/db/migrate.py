"""Bring a database to the schema that this program knows."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import exc, inspect, text

from earmark.db.database import LONG_WAITS, Database, Lock, Transaction
from earmark.domain.disks import file_lock
from earmark.domain.errors import Conflict

# Named here so that an ordinary start need not import Alembic. A test keeps them true.
SCHEMA_VERSION = "0010"
VECTORS_VERSION = "0001"
MIGRATIONS = Path(__file__).with_name("migrations")
# What the migrations make of an empty SQLite database. It spares a new home Alembic's start.
SQLITE_SNAPSHOT = MIGRATIONS / "sqlite.sql"
# The vector table has a history of its own, because pgvector may be installed at any later time.
VERSION_TABLES = {"versions": "alembic_version", "vectors": "alembic_version_vectors"}

# The type halfvec came with pgvector 0.7.
_PGVECTOR_OFFERED = text(
    "SELECT 1 FROM pg_available_extensions WHERE name = 'vector' AND "
    "string_to_array(coalesce(installed_version, default_version), '.')::int[] >= '{0,7}'"
)
_PGVECTOR_SCHEMA = text(
    "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
)
# New tables go beside the old, even if another schema comes first in the search path.
_PREFER_OWN_SCHEMA = text(
    "SELECT set_config('search_path', relnamespace::regnamespace || ',' || "
    "current_setting('search_path'), true) FROM pg_class WHERE oid = to_regclass('alembic_version')"
)


def migrate(database: Database, to: str = SCHEMA_VERSION) -> None:
    """Migrate safely when several processes start at once, or one is killed halfway."""
    with _file_lock(database):
        if database.file:
            with database.read() as tx:
                schema_version(tx)  # One that is too new is left as it is.
                # At every start: a backup made by VACUUM INTO comes back without it.
                tx.execute(text("PRAGMA journal_mode = WAL"))
                is_empty = not tx.execute(text("SELECT 1 FROM sqlite_master")).first()
            if is_empty and to == SCHEMA_VERSION:
                _load_snapshot(database)
        with database.read() as tx:
            version = schema_version(tx)
            needs_vectors = _version(tx, "vectors") != VECTORS_VERSION and (
                tx.embedded or tx.execute(_PGVECTOR_OFFERED).first()
            )
        if version != to:
            _upgrade(database, "versions", to)
        if needs_vectors and to == SCHEMA_VERSION and (database.file or _create_pgvector(database)):
            _upgrade(database, "vectors", VECTORS_VERSION)


def schema_version(tx: Transaction) -> str | None:
    version = _version(tx, "versions")
    if version and version > SCHEMA_VERSION:
        raise Conflict(
            f"The database has schema {version}, and this earmark knows only {SCHEMA_VERSION}. "
            "Upgrade earmark.",
            code="schema_too_new",
        )
    return version


def pgvector_schema(tx: Transaction) -> str | None:
    return None if tx.embedded else tx.execute(_PGVECTOR_SCHEMA).scalar()


def _version(tx: Transaction, history: str) -> str | None:
    if not inspect(tx.connection).has_table(table := VERSION_TABLES[history]):
        return None
    return tx.execute(text(f"SELECT version_num FROM {table}")).scalar()


def _file_lock(database: Database) -> AbstractContextManager[Any]:
    # The switch to WAL cannot be part of a transaction, and does not wait for other connections.
    return (
        file_lock(f"{database.file}.lock", LONG_WAITS.for_lock) if database.file else nullcontext()
    )


def _load_snapshot(database: Database) -> None:
    with database.write(LONG_WAITS) as tx:
        for statement in SQLITE_SNAPSHOT.read_text(encoding="utf-8").split("\n\n"):
            tx.connection.exec_driver_sql(statement)


def _create_pgvector(database: Database) -> bool:
    with database.write(LONG_WAITS) as tx:
        tx.lock(Lock.MIGRATE)
        try:
            tx.execute(text("CREATE EXTENSION IF NOT EXISTS vector"))
        except exc.DBAPIError:  # The role or the host forbids it, so search goes by words only.
            return False
    return True


def _upgrade(database: Database, history: str, to: str) -> None:
    from alembic import command
    from alembic.config import Config

    with database.write(LONG_WAITS) as tx:  # Alembic's work between statements is idle time.
        tx.lock(Lock.MIGRATE)
        if not tx.embedded:
            tx.execute(_PREFER_OWN_SCHEMA)
        config = Config(attributes={"connection": tx.connection, "table": VERSION_TABLES[history]})
        config.attributes["pgvector_schema"] = pgvector_schema(tx)
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        config.set_main_option("path_separator", "newline")
        config.set_main_option("version_locations", str(MIGRATIONS / history).replace("%", "%%"))
        command.upgrade(config, to)
