"""Reading the partial transcript of a running job from its checkpoints."""

from dataclasses import dataclass

from sqlalchemy import select

from earmark.db.database import Database
from earmark.db.schema import checkpoints, jobs
from earmark.domain.leases import Checkpoint
from earmark.domain.transcript import Segment


@dataclass(frozen=True)
class Partials:
    database: Database

    def since(self, tenant: str, job: str, seen: int) -> list[Checkpoint]:
        """Return the checkpoints after the first `seen`, each with only its own segments."""
        query = (
            select(checkpoints)
            .join(jobs)
            .where(jobs.c.tenant == tenant, jobs.c.id == job, checkpoints.c.number > seen)
        )
        with self.database.read() as tx:
            return [
                Checkpoint(row.seconds, tuple(map(Segment.from_json, row.segments)), row.state)
                for row in tx.execute(query.order_by(checkpoints.c.number))
            ]
