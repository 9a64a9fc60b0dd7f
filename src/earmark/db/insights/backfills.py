"""The queue of backfills. Each is leased for one batch at a time, so tenants take turns."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, func, select, update

from earmark.db.calls.selection import Position
from earmark.db.database import Queries, Transaction
from earmark.db.insights.results import INSIGHTS_VERSION
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import backfills, tenants
from earmark.domain.ids import new_id


@dataclass(frozen=True)
class BackfillLease:
    """`after` is the last call that it has passed. Starting it again invalidates `token`."""

    tenant: str
    token: str
    after: Position | None


class Backfills(Queries):
    def start_outdated(self) -> None:
        """Start a backfill for each tenant that has had none under this `INSIGHTS_VERSION`."""
        is_outdated = func.coalesce(tenants.c.insights_version, 0) < INSIGHTS_VERSION
        with self.database.read() as tx:
            names = tx.execute(select(tenants.c.name).where(is_outdated)).scalars().all()
        for name in names:
            with self.database.write() as tx:
                lock_tenant(tx, name)
                its_row = update(tenants).where(tenants.c.name == name, is_outdated)
                if tx.execute(its_row.values(insights_version=INSIGHTS_VERSION)).rowcount:
                    start(tx, name, by_meaning=False)

    def claim(self, lease_time: timedelta, *, by_meaning: bool) -> BackfillLease | None:
        """Lease the backfill that has waited longest."""
        while True:
            with self.database.read() as tx:  # An idle process takes no write lock.
                due = backfills.c.by_meaning == by_meaning, backfills.c.due_at <= tx.now
                waiting = select(backfills.c.tenant).where(*due).order_by(backfills.c.due_at)
                if not (tenant := tx.execute(waiting.limit(1)).scalar()):
                    return None
            with self.database.write() as tx:
                taken = update(backfills).where(backfills.c.tenant == tenant, *due)
                lease = {"token": new_id("lease"), "due_at": tx.now + lease_time}
                if row := tx.execute(taken.values(lease).returning(backfills)).first():
                    after = (row.after_date, row.after_call) if row.after_call else None
                    return BackfillLease(tenant, row.token, after)

    def hand_back(self, lease: BackfillLease, after: Position | None) -> None:
        """Note how far it has come, and put it behind the other tenants' backfills."""
        date, call = after or (None, None)
        held = update(backfills).filter_by(tenant=lease.tenant, token=lease.token)
        with self.database.write() as tx:
            tx.execute(held.values(after_date=date, after_call=call, token=None, due_at=tx.now))

    def finish(self, lease: BackfillLease) -> None:
        with self.database.write() as tx:
            tx.execute(delete(backfills).filter_by(tenant=lease.tenant, token=lease.token))


def start(tx: Transaction, tenant: str, *, by_meaning: bool) -> None:
    """Begin at the newest call. A backfill that is running loses its lease and starts over."""
    fresh = {"after_date": None, "after_call": None, "token": None, "due_at": tx.now}
    new = tx.insert(backfills).values(tenant=tenant, by_meaning=by_meaning, **fresh)
    tx.execute(new.on_conflict_do_update(index_elements=["tenant", "by_meaning"], set_=fresh))
