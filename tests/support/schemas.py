"""One migrated PostgreSQL schema, lent to test after test. Migrating takes longer than most do."""

import secrets
from contextlib import closing, contextmanager

from sqlalchemy import make_url

from earmark.db import Store

# It changes with any DDL, and when the planner has learned the size of a table.
_DEFINITION = """
    SELECT c.oid, c.xmin::text, c.reltuples,
        (SELECT array_agg(xmin::text ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid),
        (SELECT array_agg(xmin::text ORDER BY oid) FROM pg_trigger WHERE tgrelid = c.oid),
        (SELECT array_agg(xmin::text ORDER BY oid) FROM pg_constraint WHERE conrelid = c.oid)
    FROM pg_class c WHERE relnamespace = %s::regnamespace ORDER BY c.oid
"""
_RELATIONS = "SELECT relname, relkind FROM pg_class WHERE relnamespace = %s::regnamespace"


def new_name():
    return f"earmark_test_{secrets.token_hex(6)}"


def url_of(server_url, schema):
    # No test ends the server, so none need wait for its disk.
    options = f"-csearch_path={schema} -csynchronous_commit=off"
    url = make_url(server_url).update_query_dict({"options": options})
    return url.render_as_string(hide_password=False)


class SpareSchema:
    """It is emptied after each test, or dropped if the test has changed its definition."""

    def __init__(self, server, server_url):
        self._server, self._server_url, self._name = server, server_url, None
        # Only a superuser can pass foreign keys and the triggers of the access log.
        self._can_empty = server.info.parameter_status("is_superuser") == "on"

    @contextmanager
    def lent(self):
        if not self._name:
            self._create()
        try:
            yield url_of(self._server_url, self._name)
        finally:
            if self._can_empty and self._query(_DEFINITION) == self._definition:
                self._empty()
            else:
                self.close()

    def close(self):
        if name := self._name:
            self._name = None
            self._server.execute(f"DROP SCHEMA {name} CASCADE")

    def _query(self, sql):
        return self._server.execute(sql, [self._name]).fetchall()

    def _create(self):
        self._server.execute(f"CREATE SCHEMA {(name := new_name())}")
        with closing(Store(url_of(self._server_url, name))):
            self._name = name
        self._definition, relations = self._query(_DEFINITION), self._query(_RELATIONS)
        self._sequences = [each for each, kind in relations if kind == "S"]
        self._first_rows = {
            table: self._server.execute(
                f"SELECT json_agg(t)::text FROM {name}.{table} t"
            ).fetchone()[0]
            for table, kind in relations
            if kind == "r"
        }

    def _empty(self):
        server, name = self._server, new_name()
        with server.transaction():
            # Under a new name, it is out of reach of any connection that the test left open.
            server.execute(f"ALTER SCHEMA {self._name} RENAME TO {name}")
            server.execute("SET LOCAL session_replication_role = replica")
            server.execute("SET LOCAL synchronous_commit = off")
            server.execute("; ".join(f"DELETE FROM {name}.{table}" for table in self._first_rows))
            for table, rows in self._first_rows.items():
                if rows:
                    source = f"json_populate_recordset(NULL::{name}.{table}, %s)"
                    server.execute(f"INSERT INTO {name}.{table} SELECT * FROM {source}", [rows])
            for sequence in self._sequences:
                server.execute(f"SELECT setval('{name}.{sequence}', 1, false)")
        self._name = name
