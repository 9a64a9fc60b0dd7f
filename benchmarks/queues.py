"""What the queue's benchmarks share: empty schemas on PostgreSQL, and short recordings."""

import os
import secrets
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import psycopg
from sqlalchemy import make_url

from earmark.db import Store
from earmark.domain.engine import Finished
from earmark.domain.leases import Lease
from earmark.domain.options import Options
from earmark.domain.transcript import Segment
from earmark.settings import Settings

POSTGRES_URL = os.environ.get(
    "EARMARK_TEST_POSTGRES_URL", "postgresql://postgres@127.0.0.1:5432/postgres"
)
OPTIONS = Options("tiny")
LEASE = timedelta(seconds=30)
SEGMENTS = (Segment(0.0, 1.0, "Nothing was heard."),)


@contextmanager
def empty_schema() -> Iterator[str]:
    """The URL of a schema that is dropped afterwards. Its commits wait for the disk."""
    name = f"earmark_benchmark_{secrets.token_hex(6)}"
    url = make_url(POSTGRES_URL).update_query_dict({"application_name": name})
    url = url.update_query_dict({"options": f"-csearch_path={name} -csynchronous_commit=on"})
    sql(POSTGRES_URL, f"CREATE SCHEMA {name}")
    try:
        yield url.render_as_string(hide_password=False).replace("+", "%20")  # libpq knows no "+".
    finally:
        sql(POSTGRES_URL, f"DROP SCHEMA {name} CASCADE")


def sql(url: str, statement: str) -> list:
    """The first column of what the statement returns."""
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return [row[0] for row in cursor] if cursor.description else []


def settings(home: Path, url: str, **others: object) -> Settings:
    given = {"storage_url": None, "broker_url": None, "max_running": None} | others
    return Settings(home=home, database_url=url, model=OPTIONS.model, **given)


def write_noise(path: Path) -> Path:
    """One second of audio that is like no other."""
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(secrets.token_bytes(16_000))
    return path


def complete(store: Store, lease: Lease) -> None:
    store.leases.complete(lease, SEGMENTS, Finished("en", 1.0, 1.0, ()))
