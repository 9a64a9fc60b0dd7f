"""Taking a safeguard out of a process, to show that the judge notices."""

from dataclasses import replace

from sqlalchemy import insert, select

from earmark.db import Leases, Outbox
from earmark.db.schema import events, jobs, ledger


def without_token_check():
    """Whoever once held a job may write to it while it runs: each write gets the current token."""

    def unfenced(write):
        def call(self, lease, *arguments, **options):
            with self.database.read() as tx:
                token = tx.execute(
                    select(jobs.c.lease_token).where(jobs.c.id == lease.job)
                ).scalar()
            return write(self, replace(lease, token=token or lease.token), *arguments, **options)

        return call

    for name in ("renew", "checkpoint", "complete", "fail", "hand_back"):
        setattr(Leases, name, unfenced(getattr(Leases, name)))


def without_outbox():
    """A worker writes the ledger itself, straight after its commit, and nobody publishes."""
    complete = Leases.complete

    def complete_and_bill(self, lease, *arguments, **options):
        result = complete(self, lease, *arguments, **options)
        told = select(events).where(events.c.job == lease.job, events.c.type == "job.succeeded")
        with self.database.write() as tx:
            event = tx.execute(told).one()
            entry = {"usage_event": event.id, "tenant": event.tenant, "job": event.job}
            tx.execute(insert(ledger), entry | {"occurred_at": event.created_at} | event.payload)
        return result

    Leases.complete = complete_and_bill
    Outbox.publish = lambda *_, **__: 0


SABOTAGE = {"token-check": without_token_check, "outbox": without_outbox}
