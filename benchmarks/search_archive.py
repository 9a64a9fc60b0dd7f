"""A large archive for timing search: a few calls that earmark indexes, and copies made in SQL."""

import random
import re
from datetime import UTC, datetime, timedelta

import numpy as np
from sqlalchemy import text

from benchmarks.recall_set import SIDES, scripts
from earmark.background.schedule import index_now
from earmark.db import Store
from earmark.db.database import LONG_WAITS, Transaction
from earmark.db.schema import passage_terms
from earmark.domain.embedding import Embedder
from earmark.domain.engine import Finished
from earmark.domain.transcript import Segment
from tests.support.queue import claim, submit

TENANT = "acme"
ORIGINALS = 100
FIRST_DAY = datetime(2026, 1, 1, tzinfo=UTC)
SECONDS_A_WORD = 0.4
TAGGED = {name: f"{name} || '.' || n" for name in ("id", "job", "call", "sha256")}
_SCRIPTS_A_CALL = 4
# Each sentence ends in this name, and each copy numbers it. Equal texts would be embedded once.
_NAME = "Alex"
_ID_STEP = 100 * ORIGINALS  # More than the rows that the originals have in any table.


def sentences(number: int) -> list[tuple[str, str]]:
    """Join some scripts into a call of about three minutes. Return each speaker and sentence."""
    chosen = random.Random(number).sample(list(scripts().values()), _SCRIPTS_A_CALL)
    return [
        (SIDES[side], f"{sentence[:-1]}, {_NAME}{sentence[-1]}")
        for script in chosen
        for side, turn in script
        for sentence in re.split(r"(?<=[.?!]) ", turn)
    ]


def add_call(store: Store, said: list[tuple[str, str]], **details: object) -> float:
    """Store a finished call, and return its seconds."""
    submit(store, TENANT, **details)
    segments, second = [], 0.0
    for speaker, sentence in said:
        start, second = second, second + SECONDS_A_WORD * len(sentence.split())
        segments.append(Segment(start, second, sentence, speaker))
    store.leases.complete(claim(store), segments, Finished("en", second, second))
    return second


def fill(store: Store, embedder: Embedder, calls: int) -> None:
    """Each original has a day and a ticket of its own, and one of four teams."""
    for number in range(ORIGINALS):
        said = [*sentences(number), ("Agent", f"Your ticket is {7000 + number}, {_NAME}.")]
        day = FIRST_DAY + timedelta(days=number)
        add_call(store, said, recorded_at=day, metadata={"team": str(number % 4)})
    index_now(store, embedder)
    if calls > ORIGINALS:
        with store.database.write(LONG_WAITS) as tx:
            _copy_all(tx, -(-calls // ORIGINALS))
    add_call(store, [*sentences(0), ("Caller", "The parcel held a xylophone.")])
    index_now(store, embedder)
    if not store.database.file:
        with store.database.read() as tx:
            tx.execute(text("VACUUM ANALYZE"))  # As autovacuum would have.


def copy_rows(tx: Transaction, table: str, times: int, changes: dict[str, str]) -> None:
    """Multiply a table's rows. `changes` has SQL for columns, in which `n` numbers the copy."""
    copies = f"SELECT 1 AS n UNION ALL SELECT n + 1 FROM copies WHERE n < {times - 1}"
    names = list(tx.execute(text(f"SELECT * FROM {table} LIMIT 0")).keys())
    values = ", ".join(changes.get(name, f'"{name}"') for name in names)
    # The copies are the outer loop, so a job's rows follow each other, as they always do.
    source = "copies CROSS JOIN originals"
    if not tx.embedded:
        source = "copies, LATERAL (SELECT * FROM originals WHERE n > 0 OFFSET 0) AS each"
    originals = f"originals AS MATERIALIZED (SELECT * FROM {table})"
    query = f"WITH RECURSIVE copies AS ({copies}), {originals} SELECT {values} FROM {source}"
    tx.execute(text(f"INSERT INTO {table} {query}"))


def _copy_all(tx: Transaction, times: int) -> None:
    lines = f"replace(CAST(lines AS text), '{_NAME}', '{_NAME}' || n)"
    moved = TAGGED | {
        "id": f"id + n * {_ID_STEP}",
        "passage": f"passage + n * {_ID_STEP}",
        "ids": f"shift(ids, n * {_ID_STEP})",
        "lines": lines if tx.embedded else f"CAST({lines} AS jsonb)",
    }

    if tx.embedded:
        tx.connection.connection.driver_connection.create_function("shift", 2, _shift)
    else:  # Foreign keys are not checked, and indexes are far quicker to build afterwards.
        tx.execute(text("SET LOCAL session_replication_role = replica"))
        tx.execute(text("SET LOCAL maintenance_work_mem = '1GB'"))
    rebuilt = () if tx.embedded else passage_terms.indexes
    for index in rebuilt:
        index.drop(tx.connection)
    for table in ("jobs", "calls", "call_labels", "submissions", "indexed_jobs"):
        copy_rows(tx, table, times, TAGGED)
    for table in ("passages", "passage_terms", "passage_vectors"):
        copy_rows(tx, table, times, moved)
    for index in rebuilt:
        index.create(tx.connection)


def _shift(ids: bytes, by: int) -> bytes:
    return (np.frombuffer(ids, "<i8") + by).tobytes()
