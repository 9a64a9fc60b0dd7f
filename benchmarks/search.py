"""Search latency for a large tenant, and what indexing costs for an hour of speech.

    python -m benchmarks.search [--passages 100000] [--only sqlite|postgresql|indexing]

For latency, one synthetic call is indexed for each of 50 kinds and copied in SQL. Its words follow
Zipf's law, and its vectors are random. Queries are embedded by the real model, if it is pulled.
"""

import argparse
import random
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from itertools import accumulate
from pathlib import Path

import numpy as np
from sqlalchemy import text

from earmark.app import App
from earmark.background.schedule import index_now
from earmark.db import Store
from earmark.db.schema import jobs, passage_terms, submissions
from earmark.domain.engine import Finished
from earmark.domain.search import SearchFilter
from earmark.domain.transcript import Segment
from earmark.domain.usage import Period
from earmark.search.finder import Finder
from earmark.settings import Settings
from tests.support.pgvector import postgres_with_pgvector
from tests.support.queue import claim, submit

KINDS = 50
WORDS = [f"w{rank}" for rank in range(20_000)]
ZIPF = list(accumulate(1 / (rank + 1) for rank in range(len(WORDS))))
SENTENCES = (
    "Thank you for calling, my name is Dana, how can I help you with your account today?",
    "I was charged twice for the same order last week and would like the money back.",
    "Let me look that up for you, could you confirm the address on the account?",
    "Sure, one moment.",
)
chance = random.Random(1)


class RandomVectors:
    def __init__(self, name: str, dimensions: int) -> None:
        self.name, self.dimensions, self._numbers = name, dimensions, np.random.default_rng(1)

    def embed(self, texts):
        rows = self._numbers.standard_normal((len(texts), self.dimensions), np.float32)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def words(count: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=count))


def add_call(store: Store, turns: list[str], team: int = 0) -> None:
    submit(store, metadata={"team": str(team)})
    said = [Segment(5 * n, 5 * n + 5, t, f"Speaker {n % 2 + 1}") for n, t in enumerate(turns)]
    store.leases.complete(claim(store), said, Finished("en", 60, 60))


def fill(store: Store, embedder: RandomVectors, passages: int) -> None:
    for kind in range(KINDS):
        add_call(store, [words(18) for _ in range(100)], team=kind % 4)
    index_now(store, embedder)
    size = store.search.size("acme")
    copies = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(1, -(-passages // size)))
    tagged = {name: f"{name} || '.' || n" for name in ("id", "job", "sha256")}
    moved = tagged | {"id": f"id + n * {10 * size}", "passage": f"passage + n * {10 * size}"}
    [by_word] = [index for index in passage_terms.indexes if index.name.endswith("by_word")]
    with store.database.write() as tx:

        def copy(table: str, changes: dict[str, str]) -> None:
            names = list(tx.execute(text(f"SELECT * FROM {table} LIMIT 0")).keys())
            values = ", ".join(changes.get(name, f'"{name}"') for name in names)
            source = f"SELECT {values} FROM ({copies}) AS copies CROSS JOIN {table} ORDER BY n"
            tx.execute(text(f"INSERT INTO {table} {source}"))

        if tx.embedded:
            shift = lambda ids, by: (np.frombuffer(ids, "<i8") + by).tobytes()  # noqa: E731
            tx.connection.connection.driver_connection.create_function("shift", 2, shift)
        else:  # Building it afterwards is far quicker.
            by_word.drop(tx.connection)
        for table in (jobs.name, submissions.name, "indexed_jobs"):
            copy(table, tagged)
        for table in ("passages", "passage_terms", "passage_vectors"):
            copy(table, moved | {"ids": f"shift(ids, n * {10 * size})"})
        if not tx.embedded:
            by_word.create(tx.connection)
    if not store.database.file:
        with store.database.read() as tx:
            tx.execute(text("VACUUM ANALYZE"))  # As autovacuum would have.


def latency(url: str | Path, model, passages: int, rounds: int) -> None:
    stand_in = RandomVectors(*((model.name, model.dimensions) if model else ("random", 384)))
    with closing(Store(url)) as store:
        began = time.perf_counter()
        fill(store, stand_in, passages)
        print(f"{store.search.size('acme'):,} passages in {time.perf_counter() - began:.0f} s")
        finder = Finder(store, lambda: model or stand_in)
        with store.database.read() as tx:
            lately = Period(tx.now - timedelta(days=1))

        def telling(count: int) -> str:
            # Without the 50 most frequent, which stand for the words that a query leaves out.
            return " ".join([w for w in words(100).split() if int(w[1:]) >= 50][:count])

        kinds = {
            "one word": lambda: (telling(1), SearchFilter()),
            "five words": lambda: (telling(5), SearchFilter()),
            "five, with the commonest": lambda: (words(5), SearchFilter()),
            "phrase": lambda: (f'"{words(2)}"', SearchFilter()),
            "speaker": lambda: (telling(3), SearchFilter(speaker="Speaker 1")),
            "date and metadata": lambda: (telling(3), SearchFilter(lately, metadata={"team": "1"})),
        }
        finder.search("acme", "w100")
        taken = {kind: [] for kind in kinds}
        for _ in range(rounds):
            for kind, make in kinds.items():
                query, only = make()
                began = time.perf_counter()
                finder.search("acme", query, only)
                taken[kind].append(1000 * (time.perf_counter() - began))
        for kind, times in (taken | {"all": np.concatenate(list(taken.values()))}).items():
            print(
                f"  {kind:26} p50 {np.median(times):4.0f} ms  p95 {np.percentile(times, 95):4.0f}"
            )


def indexing_cost(folder: Path, model) -> None:
    """An hour is twelve calls of five minutes, at about 150 words a minute."""
    with closing(Store(folder / "hour.db")) as store:
        for _ in range(12):
            add_call(store, [chance.choice(SENTENCES) for _ in range(60)])
        for part, embedder in ({"words": None} | ({"meaning": model} if model else {})).items():
            began = time.perf_counter(), time.process_time()
            index_now(store, embedder)
            wall, cpu = time.perf_counter() - began[0], time.process_time() - began[1]
            print(f"an hour of speech, {part}: {wall:.2f} s, {cpu:.2f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passages", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--only", choices=["sqlite", "postgresql", "indexing"])
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with App(Settings(home=folder, database_url=None)) as app:
            model = app.embedder()
        print("model:", model and model.name)
        if model:
            model.embed(["Loading is not timed."])
        if asked.only in (None, "indexing"):
            indexing_cost(folder, model)
        if asked.only in (None, "sqlite"):
            print("SQLite")
            latency(folder / "large.db", model, asked.passages, asked.rounds)
        if asked.only in (None, "postgresql"):
            print("PostgreSQL")
            with postgres_with_pgvector() as url:
                latency(url, model, asked.passages, asked.rounds)


if __name__ == "__main__":
    main()
