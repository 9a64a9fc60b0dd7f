"""A tenant's webhook endpoints."""

import base64
import secrets
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import delete, func, insert, select

from earmark.db import rows
from earmark.db.accounts.keyring import ENCRYPTED, Keyring
from earmark.db.accounts.stored_secrets import (
    encrypt_new,
    encrypt_secrets,
    outdated,
    stored_secrets,
)
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import deliveries, webhooks
from earmark.domain.errors import Conflict, NotFound
from earmark.domain.ids import new_id
from earmark.domain.jobs import EventType
from earmark.domain.webhooks import ALL_EVENT_TYPES, EVENT_TYPES, MAX_WEBHOOKS, Webhook

_DELETIONS_A_TRANSACTION = 1000


@dataclass(frozen=True)
class SecretCounts:
    encrypted: int
    in_clear: int
    unreadable: int


@dataclass(frozen=True)
class Webhooks(Queries):
    keyring: Keyring

    def create(
        self, tenant: str, url: str, event_types: Collection[str] = EVENT_TYPES
    ) -> tuple[Webhook, str]:
        """Return a new endpoint and its secret, which is stored because it signs deliveries."""
        secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        chosen = tuple(type for type in ALL_EVENT_TYPES if type in event_types)
        count = select(func.count()).where(webhooks.c.tenant == tenant)
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            if tx.execute(count).scalar_one() >= MAX_WEBHOOKS:
                raise Conflict(
                    f"A tenant has at most {MAX_WEBHOOKS} webhooks. Delete one first.",
                    code="too_many_webhooks",
                )
            stored = encrypt_new(tx, self.keyring, secret)
            webhook = Webhook(new_id("whk"), url, chosen, tx.now)
            tx.execute(insert(webhooks), vars(webhook) | {"tenant": tenant, "secret": stored})
        return webhook, secret

    def get(self, tenant: str, webhook: str) -> Webhook:
        with self.database.read() as tx:
            return _webhook(require_webhook(tx, tenant, webhook))

    def all(self, tenant: str) -> list[Webhook]:
        query = select(webhooks).where(webhooks.c.tenant == tenant).order_by(webhooks.c.id.desc())
        with self.database.read() as tx:
            return [_webhook(row) for row in tx.execute(query)]

    def delete(self, tenant: str, webhook: str) -> None:
        """Delete an endpoint and its log, in short transactions that do not block publishing."""
        some = select(deliveries.c.id).where(deliveries.c.webhook == webhook)
        step = delete(deliveries).where(deliveries.c.id.in_(some.limit(_DELETIONS_A_TRANSACTION)))
        while True:
            with self.database.write() as tx:
                require_webhook(tx, tenant, webhook, lock=True)
                if tx.execute(step).rowcount < _DELETIONS_A_TRANSACTION:
                    tx.execute(delete(webhooks).where(webhooks.c.id == webhook))
                    return

    def encrypt_secrets(self, *, rotate: bool = False) -> int:
        """Encrypt the secrets that are in clear with the first key, and return their number.

        With `rotate`, include those under another known key. That locks out every process that
        lacks the first key, so it is done only on request.
        """
        old = self.keyring if rotate else Keyring()
        with self.database.read() as tx:
            if not (found := outdated(tx, old, self.keyring)):
                return 0
        with self.database.write() as tx:
            encrypt_secrets(tx, old, self.keyring)
        self.database.scrub()
        return len(found)

    def count_secrets(self) -> SecretCounts:
        with self.database.read() as tx:
            stored = [secret for _, secret in stored_secrets(tx)]
        in_clear = sum(not secret.startswith(ENCRYPTED) for secret in stored)
        unreadable = sum(self.keyring.decrypt(secret) is None for secret in stored)
        return SecretCounts(len(stored) - in_clear, in_clear, unreadable)


def require_webhook(tx: Transaction, tenant: str, webhook: str, *, lock: bool = False) -> rows.Row:
    query = select(webhooks).where(webhooks.c.tenant == tenant, webhooks.c.id == webhook)
    if row := tx.execute(query.with_for_update() if lock else query).first():
        return row
    raise NotFound("There is no such webhook.")


def _webhook(row: rows.Row) -> Webhook:
    return rows.build(Webhook, row, event_types=tuple(map(EventType, row.event_types)))
