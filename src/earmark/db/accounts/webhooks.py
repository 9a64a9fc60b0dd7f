"""A tenant's webhook endpoints."""

import base64
import secrets
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import delete, func, insert, select, update

from earmark.db import rows
from earmark.db.accounts.keyring import ENCRYPTED, Keyring
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import deliveries, webhooks
from earmark.domain.errors import Conflict, NotFound, Unavailable
from earmark.domain.ids import new_id
from earmark.domain.jobs import EventType
from earmark.domain.webhooks import ALL_EVENT_TYPES, EVENT_TYPES, MAX_WEBHOOKS, Webhook

_DELETIONS_A_TRANSACTION = 1000
_ENCRYPTED_SECRETS = select(webhooks.c.secret).where(webhooks.c.secret.startswith(ENCRYPTED))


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
            others = tx.execute(_ENCRYPTED_SECRETS).scalars().all()
            if others and not any(map(self.keyring.decrypt, others)):
                raise Unavailable(
                    "This server lacks the key to its webhook secrets. "
                    "Its operator must put secret.key or EARMARK_SECRET_KEY back.",
                    code="secret_key_missing",
                )
            stored = self.keyring.encrypt(secret)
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
            if not (outdated := _outdated(tx, old, self.keyring)):
                return 0
        with self.database.write() as tx:
            encrypt_secrets(tx, old, self.keyring)
        self.database.scrub()
        return len(outdated)

    def count_secrets(self) -> SecretCounts:
        with self.database.read() as tx:
            stored = tx.execute(select(webhooks.c.secret)).scalars().all()
        in_clear = sum(not secret.startswith(ENCRYPTED) for secret in stored)
        unreadable = sum(self.keyring.decrypt(secret) is None for secret in stored)
        return SecretCounts(len(stored) - in_clear, in_clear, unreadable)


def encrypt_secrets(tx: Transaction, old: Keyring, new: Keyring) -> None:
    """Encrypt with the first key of `new` whatever `old` can read."""
    for webhook, secret in _outdated(tx, old, new):
        its_row = update(webhooks).where(webhooks.c.id == webhook)
        tx.execute(its_row, {"secret": new.encrypt(secret)})


def _outdated(tx: Transaction, old: Keyring, new: Keyring) -> list[tuple[str, str]]:
    if not new.can_encrypt:
        return []
    query = select(webhooks.c.id, webhooks.c.secret).order_by(webhooks.c.id)
    if prefix := new.current_prefix():
        query = query.where(~webhooks.c.secret.startswith(prefix))
    return [(id, secret) for id, stored in tx.execute(query) if (secret := old.decrypt(stored))]


def require_webhook(tx: Transaction, tenant: str, webhook: str, *, lock: bool = False) -> rows.Row:
    query = select(webhooks).where(webhooks.c.tenant == tenant, webhooks.c.id == webhook)
    if row := tx.execute(query.with_for_update() if lock else query).first():
        return row
    raise NotFound("There is no such webhook.")


def _webhook(row: rows.Row) -> Webhook:
    return rows.build(Webhook, row, event_types=tuple(map(EventType, row.event_types)))
