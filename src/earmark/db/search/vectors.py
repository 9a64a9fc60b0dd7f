"""Nearness in meaning, by an exact scan: an approximate index would filter after choosing.

The tables differ between the databases and pgvector may come late, so they are made on first use.
"""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from sqlalchemy import ARRAY, BigInteger, any_, column, exc, insert, literal, select, table, text

from earmark.db.database import Database, Lock, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import indexed_jobs, passage_terms
from earmark.db.search.filters import Narrowed
from earmark.db.search.passages import Work

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Matrix = NDArray[np.float32]
    Ids = NDArray[np.int64]

_OWNER = """tenant TEXT NOT NULL, embedder TEXT NOT NULL,
    job TEXT NOT NULL REFERENCES indexed_jobs (job) ON DELETE CASCADE"""
_PACKED = "ids BLOB NOT NULL, scales BLOB NOT NULL, packed BLOB NOT NULL"
_PGVECTOR_SCHEMA = text(
    "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
)
_PGVECTOR_OFFERED = text("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'")
_COLUMNS = ("tenant", "embedder", "job", "ids", "scales", "packed", "passage", "embedding")
_VECTORS = table("passage_vectors", *map(column, _COLUMNS))
_JOBS_AT_ONCE = 8  # Their vectors fit the processor's cache.


class Vectors:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._ready = False
        self._schema = ""

    def available(self) -> bool:
        """False on a PostgreSQL that lacks pgvector, or that does not let us create it."""
        self._ready = self._ready or self._prepare()
        return self._ready

    def missing(self, tenant: str | None, embedder: str, limit: int = 100) -> list[Work]:
        done = indexed_jobs.c
        # Two ranges, because an index cannot serve "not equal".
        query = select(done.tenant, done.job, done.token).where(
            (done.embedder < embedder) | (done.embedder > embedder)
        )
        if tenant is not None:
            query = query.where(done.tenant == tenant)
        with self._database.read() as tx:
            return [Work(*row) for row in tx.execute(query.limit(limit))]

    def save(self, work: Work, embedder: str, ids: Sequence[int], vectors: "Matrix") -> None:
        """Does nothing if the job has been erased or indexed again meanwhile."""
        owner = {"tenant": work.tenant, "job": work.job, "embedder": embedder}
        same = [indexed_jobs.c[name] == value for name, value in vars(work).items()]
        with self._database.write() as tx:
            lock_tenant(tx, work.tenant)
            marked = tx.execute(indexed_jobs.update().where(*same), {"embedder": embedder})
            if not marked.rowcount or not ids:
                return
            tx.execute(_VECTORS.delete().where(_VECTORS.c.job == work.job))
            if tx.embedded:
                tx.execute(insert(_VECTORS), owner | _pack(ids, vectors))
                return
            add = text(
                "INSERT INTO passage_vectors (tenant, job, embedder, passage, embedding) VALUES "
                f"(:tenant, :job, :embedder, :passage, CAST(:vector AS {self._schema}.halfvec))"
            )
            pairs = zip(ids, vectors, strict=True)
            tx.execute(add, [owner | {"passage": id, "vector": _written(v)} for id, v in pairs])

    def nearest(
        self,
        tenant: str,
        embedder: str,
        vector: "Matrix",
        only: Narrowed,
        among: Collection[int] | None,
        limit: int,
    ) -> dict[int, float]:
        """The nearest passages, with their cosines."""
        spoken = select(passage_terms.c.passage).where(
            passage_terms.c.tenant == tenant, passage_terms.c.speaker == only.speaker
        )
        with self._database.read() as tx:
            wanted = [_VECTORS.c.tenant == tenant, _VECTORS.c.embedder == embedder]
            wanted += only.of_jobs(tx, _VECTORS.c.job)
            if tx.embedded:
                ids, cosines = _scan(tx, wanted, vector)
                if among is None and only.speaker is not None:
                    # A speaker with too many passages to list has enough among the nearest.
                    nearest = list(_best(ids, cosines, None, 20 * limit))
                    some = spoken.where(passage_terms.c.passage.in_(nearest))
                    among = tx.execute(some).scalars().all()
                    if len(among) < limit:
                        among = tx.execute(spoken).scalars().all()
                return _best(ids, cosines, among, limit)
            if among is not None:
                wanted.append(_VECTORS.c.passage == any_(literal(list(among), ARRAY(BigInteger))))
            elif only.speaker is not None:
                wanted.append(_VECTORS.c.passage.in_(spoken))
            distance = text(
                f"embedding OPERATOR({self._schema}.<#>) CAST(:vector AS {self._schema}.halfvec)"
                " AS distance"
            ).bindparams(vector=_written(vector))
            query = select(_VECTORS.c.passage, distance).where(*wanted).order_by(text("distance"))
            return {passage: -away for passage, away in tx.execute(query.limit(limit))}

    def _prepare(self) -> bool:
        with self._database.read() as tx:
            if not tx.embedded and not tx.execute(_PGVECTOR_OFFERED).first():
                return False
        try:
            with self._database.write() as tx:
                tx.lock(Lock.MIGRATE)
                self._create(tx)
        except exc.ProgrammingError as error:
            if getattr(error.orig, "sqlstate", None) != "42501":  # Insufficient privilege.
                raise
            return False
        return True

    def _create(self, tx: Transaction) -> None:
        if tx.embedded:
            columns, found = _PACKED, "SELECT 1 FROM sqlite_master WHERE name = 'passage_vectors'"
        else:
            tx.execute(text("CREATE EXTENSION IF NOT EXISTS vector"))
            self._schema = tx.execute(_PGVECTOR_SCHEMA).scalar_one()
            columns = f"passage BIGINT NOT NULL, embedding {self._schema}.halfvec NOT NULL"
            found = "SELECT to_regclass('passage_vectors')"
        if not tx.execute(text(found)).scalar():
            tx.execute(text(f"CREATE TABLE passage_vectors ({_OWNER}, {columns})"))
            for name in ("tenant", "job"):
                tx.execute(text(f"CREATE INDEX vectors_by_{name} ON passage_vectors ({name})"))


def _written(vector: "Matrix") -> str:
    return "[" + ",".join(f"{value:.4g}" for value in vector.tolist()) + "]"


def _pack(ids: Sequence[int], vectors: "Matrix") -> dict[str, bytes]:
    import numpy as np

    scales = np.maximum(np.abs(vectors).max(axis=1), 1e-9) / 127
    return {
        "ids": np.array(ids, "<i8").tobytes(),
        "scales": scales.astype("<f4").tobytes(),
        "packed": np.rint(vectors / scales[:, None]).astype(np.int8).tobytes(),
    }


def _scan(tx: Transaction, wanted: list[Any], vector: "Matrix") -> tuple["Ids", "Matrix"]:
    import numpy as np

    query = select(_VECTORS.c.ids, _VECTORS.c.scales, _VECTORS.c.packed).where(*wanted)
    rows = iter(tx.execute(query))
    all_ids, all_cosines = [np.empty(0, np.int64)], [np.empty(0, np.float32)]
    while some := list(islice(rows, _JOBS_AT_ONCE)):
        raw_ids, scales, packed = (b"".join(parts) for parts in zip(*some, strict=True))
        matrix = np.frombuffer(packed, np.int8).reshape(-1, len(vector)).astype(np.float32)
        all_ids.append(np.frombuffer(raw_ids, "<i8"))
        # Not `@`, which would wake BLAS's threads beside the workers.
        all_cosines.append(np.vecdot(matrix, vector) * np.frombuffer(scales, "<f4"))
    return np.concatenate(all_ids), np.concatenate(all_cosines)


def _best(
    ids: "Ids", cosines: "Matrix", among: Collection[int] | None, limit: int
) -> dict[int, float]:
    import numpy as np

    if among is not None:
        kept = np.isin(ids, np.fromiter(among, np.int64))
        ids, cosines = ids[kept], cosines[kept]
    best = np.argpartition(-cosines, limit)[:limit] if len(ids) > limit else slice(None)
    return dict(zip(ids[best].tolist(), cosines[best].tolist(), strict=True))
