"""Delivering events. Any number of publishers may run, and any may die at any point."""

from collections.abc import Sequence

from sqlalchemy import select, update

from earmark.db import rows, tasks
from earmark.db.accounts.deliveries import fan_out
from earmark.db.calls.redactions import queue_wanted
from earmark.db.database import Queries, Transaction
from earmark.db.schema import events, ledger
from earmark.domain.jobs import Event, EventType
from earmark.domain.tasks import TaskKind


class Outbox(Queries):
    def publish(self, limit: int = 500) -> int:
        """Deliver the oldest waiting events, and return how many there were."""
        # Found by a flag, never by "id after the last seen": ids are not in commit order.
        waiting = select(events).where(events.c.published_at.is_(None)).order_by(events.c.id)
        with self.database.read() as tx:
            if not tx.execute(waiting.limit(1)).first():
                return 0
        with self.database.write() as tx:
            found = tx.execute(
                waiting.limit(limit).with_for_update(skip_locked=True, key_share=True)
            )
            taken = [rows.event(row) for row in found]
            _fill_ledger(tx, taken)
            fan_out(tx, taken)
            finished = [(e.tenant, e.job) for e in taken if e.type is EventType.SUCCEEDED]
            tasks.queue(tx, TaskKind.INDEX, finished)
            tasks.queue(tx, TaskKind.EVALUATE, finished)
            queue_wanted(tx, [job for _, job in finished])
            delivered = events.c.id.in_([event.id for event in taken])
            tx.execute(update(events).where(delivered), {"published_at": tx.now})
        return len(taken)


def _fill_ledger(tx: Transaction, taken: Sequence[Event]) -> None:
    entries = [
        {
            "usage_event": event.id,
            "tenant": event.tenant,
            "job": event.job,
            "occurred_at": event.created_at,
            "outcome": event.type.removeprefix("job."),
            **{name: value for name, value in event.payload.items() if name in ledger.c},
        }
        for event in taken
        if "billable_seconds" in event.payload
    ]
    if entries:
        tx.execute(tx.insert(ledger).on_conflict_do_nothing(), entries)
