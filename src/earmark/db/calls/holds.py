"""Holds on deletion, which keep discarded objects in storage while a backup copies them.

Whoever deletes looks for a hold after the object was discarded, and a backup takes its hold before
its snapshot. So the snapshot either lacks the object, or its deletion waits for the hold to end.
"""

from datetime import timedelta

from sqlalchemy import delete, insert, select, update

from earmark.db.database import Queries, Transaction
from earmark.db.schema import deletion_holds as holds

HOLD_TIME = timedelta(minutes=2)


class DeletionHolds(Queries):
    def take(self, holder: str) -> None:
        with self.database.write() as tx:
            tx.execute(delete(holds).where(holds.c.expires_at <= tx.now))
            tx.execute(insert(holds), {"holder": holder, "expires_at": tx.now + HOLD_TIME})

    def renew(self, holder: str) -> bool:
        """Extend a hold. Return False if it has expired, so that objects may have been deleted."""
        with self.database.write() as tx:
            held = update(holds).where(holds.c.holder == holder, holds.c.expires_at > tx.now)
            return bool(tx.execute(held, {"expires_at": tx.now + HOLD_TIME}).rowcount)

    def release(self, holder: str) -> None:
        with self.database.write() as tx:
            tx.execute(delete(holds).where(holds.c.holder == holder))

    def exist(self) -> bool:
        with self.database.read() as tx:
            return is_held(tx)


def is_held(tx: Transaction) -> bool:
    return tx.execute(select(holds).where(holds.c.expires_at > tx.now)).first() is not None
