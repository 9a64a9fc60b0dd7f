"""Deliveries: the queue that dispatchers lease from, and the log that tenants read.

A lease is a `holder` and a later `due_at`, so a dead dispatcher's deliveries become due again.
"""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import bindparam, exists, select, update

from earmark.db import rows
from earmark.db.accounts.webhooks import require_webhook
from earmark.db.database import Queries, Transaction
from earmark.db.schema import deliveries, events, webhooks
from earmark.domain.errors import NotFound
from earmark.domain.ids import new_id
from earmark.domain.jobs import Event, EventType
from earmark.domain.webhooks import (
    KEY_MISSING_DELAY,
    Delivery,
    DeliveryStatus,
    Message,
    Reply,
    Try,
    TryOutcome,
    retry_delay,
)

TRIES_KEPT = 20

_LOG = select(deliveries, events.c.type, events.c.job).join_from(deliveries, events)
# One probe of an index for each endpoint, however long its backlog.
_DUE_WEBHOOKS = select(webhooks.c.tenant, webhooks.c.id).where(
    exists().where(deliveries.c.webhook == webhooks.c.id, deliveries.c.due_at <= bindparam("now"))
)


class Deliveries(Queries):
    def page(
        self,
        tenant: str,
        webhook: str,
        status: DeliveryStatus | None = None,
        *,
        before: str | None = None,
        limit: int = 50,
    ) -> list[Delivery]:
        """List an endpoint's deliveries, newest first."""
        query = _LOG.where(deliveries.c.webhook == webhook)
        if status is not None:
            query = query.where(deliveries.c.status == status)
        if before is not None:
            query = query.where(deliveries.c.id < before)
        with self.database.read() as tx:
            require_webhook(tx, tenant, webhook)
            found = tx.execute(query.order_by(deliveries.c.id.desc()).limit(limit))
            return [_delivery(row) for row in found]

    def redeliver(self, tenant: str, webhook: str, delivery: str) -> Delivery:
        """Start the series of tries again. A try that is under way counts as its first."""
        theirs = (
            deliveries.c.tenant == tenant,
            deliveries.c.webhook == webhook,
            deliveries.c.id == delivery,
        )
        with self.database.write() as tx:
            row = tx.execute(select(deliveries).where(*theirs).with_for_update()).first()
            if row is None:
                raise NotFound("There is no such delivery.")
            due_at = row.due_at if row.holder else tx.now
            _change(tx, delivery, status=DeliveryStatus.PENDING, failures=0, due_at=due_at)
            return _delivery(tx.execute(_LOG.where(*theirs)).one())

    def due_webhooks(self) -> dict[str, list[str]]:
        """List the endpoints for which a delivery is due, by tenant."""
        found = defaultdict(list)
        with self.database.read() as tx:
            for tenant, webhook in tx.execute(_DUE_WEBHOOKS, {"now": tx.now}):
                found[tenant].append(webhook)
        return found

    def claim_next(self, webhook: str, lease_time: timedelta) -> Message | None:
        with self.database.write() as tx:
            due = (
                select(events, deliveries.c.id.label("delivery"), webhooks.c.url, webhooks.c.secret)
                .select_from(deliveries.join(events).join(webhooks))
                .where(deliveries.c.webhook == webhook, deliveries.c.due_at <= tx.now)
                .order_by(deliveries.c.due_at)
                .limit(1)
            )
            row = tx.execute(due.with_for_update(of=deliveries, skip_locked=True)).first()
            if row is None:
                return None
            holder = secrets.token_hex(16)
            _change(tx, row.delivery, holder=holder, due_at=tx.now + lease_time)
            return rows.build(Message, row, holder=holder, claimed_at=tx.now, event=rows.event(row))

    def settle_if_held(self, message: Message, reply: Reply) -> DeliveryStatus | None:
        """Log the try. Return None if the lease was lost or the endpoint is gone."""
        held = select(deliveries).where(
            deliveries.c.id == message.delivery, deliveries.c.holder == message.holder
        )
        with self.database.write() as tx:
            row = tx.execute(held.with_for_update()).first()
            if row is None:
                return None
            status, failures, delay = DeliveryStatus.DELIVERED, row.failures, None
            if reply.outcome is TryOutcome.SECRET_KEY_MISSING:  # It waits for as long as it takes.
                status, delay = DeliveryStatus.PENDING, KEY_MISSING_DELAY
            elif reply.outcome is not TryOutcome.DELIVERED:
                failures += 1
                delay = retry_delay(failures)
                status = DeliveryStatus.PENDING if delay else DeliveryStatus.FAILED
            tried = vars(reply) | {
                "started_at": message.claimed_at.isoformat(),
                "seconds": round((tx.now - message.claimed_at).total_seconds(), 3),
            }
            _change(
                tx,
                row.id,
                status=status,
                failures=failures,
                holder=None,
                due_at=tx.now + delay if delay else None,
                tries=[*row.tries, tried][-TRIES_KEPT:],
            )
            return status


def fan_out(tx: Transaction, taken: Sequence[Event]) -> None:
    """Queue each event for the endpoints that were subscribed to it when it happened."""
    theirs = select(webhooks).where(webhooks.c.tenant.in_({event.tenant for event in taken}))
    by_tenant = defaultdict(list)
    # Locked, or an endpoint deleted meanwhile would undo the ledger entries of this transaction.
    for row in tx.execute(theirs.with_for_update(read=True, key_share=True)):
        by_tenant[row.tenant].append(row)
    new = [
        {
            "id": new_id("dlv"),
            "tenant": event.tenant,
            "webhook": webhook.id,
            "event": event.id,
            "status": DeliveryStatus.PENDING,
            "due_at": tx.now,
            "tries": [],
            "created_at": tx.now,
        }
        for event in taken
        for webhook in by_tenant[event.tenant]
        if event.type in webhook.event_types and webhook.created_at <= event.created_at
    ]
    if new:
        tx.execute(tx.insert(deliveries).on_conflict_do_nothing(), new)


def _change(tx: Transaction, delivery: str, **values: Any) -> None:
    tx.execute(update(deliveries).where(deliveries.c.id == delivery), values)


def _delivery(row: rows.Row) -> Delivery:
    return rows.build(
        Delivery,
        row,
        event_type=EventType(row.type),
        status=DeliveryStatus(row.status),
        next_try_at=row.due_at,
        tries=tuple(_try(**tried) for tried in row.tries),
    )


def _try(started_at: str, seconds: float, outcome: str, http_status: int | None) -> Try:
    return Try(datetime.fromisoformat(started_at), seconds, TryOutcome(outcome), http_status)
