"""Bring a database to the schema that this program knows."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import inspect, text

from earmark.db.database import Database, Lock, Transaction
from earmark.domain.errors import Conflict

# Named here so that an ordinary start need not import Alembic. A test keeps it true.
SCHEMA_VERSION = "0001"
MIGRATIONS = Path(__file__).with_name("migrations")


def migrate(database: Database, to: str = SCHEMA_VERSION) -> None:
    """Safe when several processes start at once, and when one is killed half way."""
    with _file_lock(database):
        with database.read() as tx:
            version = schema_version(tx)
            if tx.embedded:  # At every start: a backup made by VACUUM INTO comes back without it.
                tx.execute(text("PRAGMA journal_mode = WAL"))
        if version == to:
            return
        with database.write() as tx:
            tx.lock(Lock.MIGRATE)
            if not tx.embedded:  # Alembic's own work between statements counts as idle time.
                tx.execute(text("SET LOCAL idle_in_transaction_session_timeout = '5min'"))
            _upgrade(tx, to)


def _file_lock(database: Database) -> AbstractContextManager[Any]:
    # The switch to WAL cannot be part of a transaction, and does not wait for other connections.
    return FileLock(f"{database.file}.lock") if database.file else nullcontext()


def schema_version(tx: Transaction) -> str | None:
    if not inspect(tx.connection).has_table("alembic_version"):
        return None
    version: str | None = tx.execute(text("SELECT version_num FROM alembic_version")).scalar()
    if version and version > SCHEMA_VERSION:
        raise Conflict(
            f"The database has schema {version}, and this earmark knows only {SCHEMA_VERSION}. "
            "Upgrade earmark.",
            code="schema_too_new",
        )
    return version


def _upgrade(tx: Transaction, to: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": tx.connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, to)
