"""Fixtures that run a test on SQLite and on PostgreSQL, under a clock that the test sets."""

import os
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from earmark.db import Store
from tests.support import needs, unavailable
from tests.support.schemas import SpareSchema, new_name, url_of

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
        name = new_name()
        if server is None:
            return f"sqlite:///{tmp_path / name}.db"
        server.execute(f"CREATE SCHEMA {name}")
        schemas.append(name)
        return url_of(POSTGRES_URL, name)

    yield create
    for name in schemas:
        server.execute(f"DROP SCHEMA {name} CASCADE")


@pytest.fixture(scope="session")
def spare_schema(postgres):
    with closing(SpareSchema(postgres, POSTGRES_URL)) as spare:
        yield spare


@pytest.fixture
def database_url(request, new_database_url):
    """An empty database. It may be migrated already if a fixture is about to open it anyway."""
    is_opened = {"store", "api_on_each_database"}.intersection(request.fixturenames)
    if is_opened and request.node.callspec.params["new_database_url"] == "postgresql":
        with request.getfixturevalue("spare_schema").lent() as url:
            yield url
    else:
        yield new_database_url()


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
