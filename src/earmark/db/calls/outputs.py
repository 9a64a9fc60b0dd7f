"""Recording which job and input each output file on this machine belongs to."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sqlalchemy import Executable, select

from earmark.db.database import Inserter, Queries
from earmark.db.schema import outputs


@dataclass(frozen=True)
class Owner:
    job: str
    source: str


class Outputs(Queries):
    def owner(self, path: Path) -> Owner | None:
        query = select(outputs).where(outputs.c.path_digest == _digest(path))
        with self.database.read() as tx:
            row = tx.execute(query).first()
        return Owner(row.job, row.source) if row else None

    def assign(self, paths: Iterable[Path], owner: Owner) -> None:
        # Sorted, so that two writers lock the rows in the same order.
        digests = sorted(map(_digest, paths))
        with self.database.write() as tx:
            for digest in digests:
                tx.execute(_upsert(tx.insert), {"path_digest": digest, **vars(owner)})


@cache
def _upsert(insert_into: Inserter) -> Executable:
    new = insert_into(outputs)
    owner = {"job": new.excluded.job, "source": new.excluded.source}
    return new.on_conflict_do_update(index_elements=["path_digest"], set_=owner)


def _digest(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()
