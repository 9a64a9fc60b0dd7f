"""Fixtures that run a test on SQLite and on PostgreSQL, under a clock that the test sets."""

import os
import secrets
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
from sqlalchemy import make_url

from earmark.db import Store
from tests.support import needs, unavailable

POSTGRES_URL = os.environ.get(
    "EARMARK_TEST_POSTGRES_URL", "postgresql://postgres@127.0.0.1:5432/postgres"
)


class FakeClock:
    def __init__(self):
        self.now = datetime(2030, 1, 15, 12, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += timedelta(seconds=seconds)


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture(scope="session")
def postgres():
    needs("PostgreSQL")
    try:
        connection = psycopg.connect(POSTGRES_URL, autocommit=True, connect_timeout=3)
    except psycopg.OperationalError:
        unavailable("PostgreSQL does not answer; set EARMARK_TEST_POSTGRES_URL")
    with connection:
        yield connection


@pytest.fixture(params=["sqlite", "postgresql"])
def new_database_url(request, tmp_path):
    """Makes empty databases. On PostgreSQL each is a schema, which is far quicker to create."""
    server = request.getfixturevalue("postgres") if request.param == "postgresql" else None
    schemas = []

    def create():
        name = f"earmark_test_{secrets.token_hex(6)}"
        if server is None:
            return f"sqlite:///{tmp_path / name}.db"
        server.execute(f"CREATE SCHEMA {name}")
        schemas.append(name)
        # No test ends the server, so none need wait for its disk.
        options = f"-csearch_path={name} -csynchronous_commit=off"
        url = make_url(POSTGRES_URL).update_query_dict({"options": options})
        return url.render_as_string(hide_password=False)

    yield create
    for name in schemas:
        server.execute(f"DROP SCHEMA {name} CASCADE")


@pytest.fixture
def database_url(new_database_url):
    return new_database_url()


@pytest.fixture
def store(database_url, clock):
    with closing(Store(database_url, clock)) as store:
        yield store


@pytest.fixture
def open_store(database_url, clock):
    """Opens the same database again, with connections of its own, as another process would."""
    with ExitStack() as opened:
        yield lambda: opened.enter_context(closing(Store(database_url, clock)))


only_sqlite = pytest.mark.parametrize("new_database_url", ["sqlite"], indirect=True)
only_postgresql = pytest.mark.parametrize("new_database_url", ["postgresql"], indirect=True)
