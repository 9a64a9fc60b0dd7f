"""The queries of the broker's upkeep: dead letters to send, due jobs, and the queues' sizes."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from sqlalchemy import literal_column, or_, select, update

from earmark.db import rows
from earmark.db.database import Queries
from earmark.db.queue.transitions import has_status
from earmark.db.schema import broker_survey, events, jobs, tenants
from earmark.domain.jobs import Event, EventType, Status

# A literal, because a planner cannot match a bound value to a partial index.
_IS_FAILURE = events.c.type == literal_column(f"'{EventType.FAILED}'")
IS_UNPARKED = _IS_FAILURE & events.c.parked_at.is_(None)


class BrokerUpkeep(Queries):
    def take_turn(self, queues: Mapping[str, Mapping[str, int]], every: timedelta) -> bool:
        """Record the broker's counts, unless another process has within `every`."""
        with self.database.write() as tx:
            seen = {"seen_at": tx.now, "queues": queues}
            record = tx.insert(broker_survey).values(id=1, **seen)
            record = record.on_conflict_do_update(
                index_elements=["id"], set_=seen, where=broker_survey.c.seen_at <= tx.now - every
            )
            return tx.execute(record.returning(broker_survey.c.id)).first() is not None

    def unparked(self, limit: int) -> list[Event]:
        """List the final failures whose dead letter the broker has not confirmed."""
        query = select(events).where(IS_UNPARKED).order_by(events.c.id).limit(limit)
        with self.database.read() as tx:
            return [rows.event(row) for row in tx.execute(query)]

    def mark_parked(self, ids: Sequence[str]) -> None:
        if ids:
            with self.database.write() as tx:
                tx.execute(update(events).where(events.c.id.in_(ids)), {"parked_at": tx.now})

    def unpark(self) -> None:
        """Have the dead letter of each failed job sent again, with its latest failure."""
        latest = (
            select(events.c.id)
            .where(events.c.job == jobs.c.id, _IS_FAILURE)
            .order_by(events.c.created_at.desc(), events.c.id.desc())
            .limit(1)
            .correlate(jobs)
            .scalar_subquery()
        )
        theirs = events.c.id.in_(select(latest).select_from(jobs).where(has_status(Status.FAILED)))
        with self.database.write() as tx:
            tx.execute(update(events).where(theirs), {"parked_at": None})

    def failures(self, job: str) -> int:
        """Count the job's failures in a row, which decide how long its retry waits."""
        with self.database.read() as tx:
            return tx.execute(select(jobs.c.failures).where(jobs.c.id == job)).scalar() or 0

    def due_jobs(self, limit: int) -> list[str]:
        """List some jobs that a worker could claim now."""
        waiting = select(tenants.c.name).where(
            tenants.c.queued > literal_column("0"),
            ~tenants.c.suspended,
            or_(tenants.c.max_running.is_(None), tenants.c.running < tenants.c.max_running),
        )
        due: list[str] = []
        with self.database.read() as tx:
            for tenant in tx.execute(waiting).scalars().all():
                theirs = select(jobs.c.id).where(
                    jobs.c.tenant == tenant,
                    has_status(Status.QUEUED),
                    jobs.c.available_at <= tx.now,
                )
                first = theirs.order_by(jobs.c.priority.desc(), jobs.c.id).limit(limit - len(due))
                due += tx.execute(first).scalars()
                if len(due) == limit:
                    break
        return due
