"""Which processes are alive. It is only shown to operators: no decision about a job reads it."""

from datetime import timedelta

from sqlalchemy import delete, select

from earmark.db.database import Queries
from earmark.db.schema import workers

REPORT_EVERY = timedelta(seconds=5)
ALIVE_FOR = 4 * REPORT_EVERY


class Processes(Queries):
    def report(self, name: str, slots: int, broker_connected: bool | None = None) -> None:
        """Record that this process is alive, and remove those that have stopped reporting."""
        with self.database.write() as tx:
            state = {"slots": slots, "broker_connected": broker_connected, "last_seen_at": tx.now}
            row = tx.insert(workers).values(name=name, started_at=tx.now, **state)
            tx.execute(row.on_conflict_do_update(index_elements=["name"], set_=state))
            silent = select(workers.c.name).where(workers.c.last_seen_at < tx.now - ALIVE_FOR)
            # After an outage all are silent, and two that pruned each other would deadlock.
            unlocked = silent.with_for_update(skip_locked=True)
            tx.execute(delete(workers).where(workers.c.name.in_(unlocked)))

    def leave(self, name: str) -> None:
        with self.database.write() as tx:
            tx.execute(delete(workers).where(workers.c.name == name))
