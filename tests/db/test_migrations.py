import os
import re
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from earmark.db.database import Database
from earmark.db.migrate import (
    MIGRATIONS,
    SCHEMA_VERSION,
    SQLITE_SNAPSHOT,
    VECTORS_VERSION,
    VERSION_TABLES,
    migrate,
)
from earmark.db.schema import metadata
from earmark.domain.errors import (
    Conflict,
)
from tests.support.databases import only_postgresql
from tests.support.queue import (
    Death,
    before_statement,
    claim,
    die,
    race,
    submit,
)

# Reflection drops the direction of an index's columns on SQLite, so ask for the definitions.
SQLITE_INDEXES = "SELECT sql FROM sqlite_master WHERE type = 'index' AND tbl_name = :table"
POSTGRESQL_INDEXES = """
    SELECT replace(indexdef, current_schema(), '') FROM pg_indexes
    WHERE schemaname = current_schema() AND tablename = :table
"""


def describe(database):
    with database.read() as tx:
        found = inspect(tx.connection)
        indexes = text(SQLITE_INDEXES if tx.embedded else POSTGRESQL_INDEXES)
        return {
            table: {
                "columns": {
                    column["name"]: (
                        str(column["type"].compile(found.dialect)),
                        column["nullable"],
                        column["default"],
                    )
                    for column in found.get_columns(table)
                },
                "primary key": found.get_pk_constraint(table),
                "foreign keys": sorted(map(str, found.get_foreign_keys(table))),
                "unique": sorted(map(str, found.get_unique_constraints(table))),
                "indexes": set(tx.execute(indexes, {"table": table}).scalars()),
            }
            for table in set(found.get_table_names())
            - {*VERSION_TABLES.values(), "passage_vectors"}
            if not table.startswith("passage_words")  # FTS5's, which metadata cannot declare.
        }


def test_migrations_build_exactly_the_schema(store, new_database_url):
    with closing(Database(new_database_url())) as declared:
        with declared.write() as tx:
            metadata.create_all(tx.connection)
        expected = describe(declared)
    assert expected.keys() == metadata.tables.keys()
    assert describe(store.database) == expected


def snapshot_of(file):
    """Write out a database's definitions and rows. FTS5 makes its own inner tables."""
    with closing(sqlite3.connect(file)) as database:
        listed = "SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL ORDER BY rowid"
        inner = {row[1] for row in database.execute("PRAGMA table_list") if row[2] == "shadow"}
        statements = ["-- Generated from the migrations. See docs/development.md."]
        for kind, name, sql in database.execute(listed).fetchall():
            if name not in inner:
                lines = (line.strip() for line in sql.strip().splitlines())
                statements.append("\n  ".join(filter(None, lines)).replace("  )", ")") + ";")
                for row in database.execute(f"SELECT * FROM {name}") if kind == "table" else ():
                    values = (database.execute("SELECT quote(?)", [v]).fetchone()[0] for v in row)
                    statements.append(f"INSERT INTO {name} VALUES ({', '.join(values)});")
    return "\n\n".join(statements) + "\n"


def test_sqlite_snapshot_is_what_the_migrations_build(tmp_path):
    with closing(Database(tmp_path / "migrated.db")) as migrated:
        migrate(migrated, to="0001")  # No longer empty, so it takes every step.
        migrate(migrated)
    expected = snapshot_of(migrated.file)
    if os.environ.get("UPDATE_SNAPSHOT"):
        SQLITE_SNAPSHOT.write_text(expected, encoding="utf-8")
    with closing(Database(tmp_path / "new.db")) as new:
        migrate(new)
    assert snapshot_of(new.file) == expected


def test_schema_version_is_the_last_migration():
    assert ScriptDirectory(MIGRATIONS).get_heads() == [SCHEMA_VERSION]
    vectors = ScriptDirectory(MIGRATIONS, version_locations=[MIGRATIONS / "vectors"])
    assert vectors.get_heads() == [VECTORS_VERSION]


def test_first_starts_at_the_same_moment_all_succeed(open_store):
    stores = race(lambda _: open_store(), range(6))
    job = submit(stores[0])
    assert claim(stores[-1]).job == job


def test_first_start_killed_half_way_is_finished_by_the_next(database_url, open_store):
    with closing(Database(database_url)) as database:
        with (
            before_statement(SimpleNamespace(database=database), "INSERT INTO installation", die),
            pytest.raises(Death),
        ):
            migrate(database)
        assert describe(database) == {}
    assert open_store().tenants.all() == []


def test_newer_schema_is_refused(store, open_store):
    with store.database.write() as tx:
        tx.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="Upgrade earmark"):
        open_store()


def test_a_restored_backup_goes_back_to_wal(tmp_path):
    with closing(Database(tmp_path / "live.db")) as live:
        migrate(live)
        with live.read() as tx:
            tx.execute(text("VACUUM INTO :file"), {"file": str(tmp_path / "copy.db")})
    with closing(Database(tmp_path / "copy.db")) as restored:
        migrate(restored)
        with restored.read() as tx:
            assert tx.execute(text("PRAGMA journal_mode")).scalar() == "wal"


@only_postgresql
def test_new_tables_go_beside_the_old_whatever_the_search_path(database_url, new_database_url):
    with closing(Database(database_url)) as old:
        migrate(old, "0001")
        own, other = (
            re.search(r"earmark_test_\w+", u)[0] for u in (database_url, new_database_url())
        )
        with closing(Database(database_url.replace(own, f"{other},{own}"))) as both:
            migrate(both)
        assert describe(old).keys() == metadata.tables.keys()
