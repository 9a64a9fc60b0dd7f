"""The secrets that the keyring encrypts: those of webhooks and of identity providers."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Column, select, update

from earmark.db.accounts.keyring import ENCRYPTED, Keyring
from earmark.db.database import Transaction
from earmark.db.schema import sso_providers, webhooks
from earmark.domain.errors import Unavailable

# The primary key of each table that has a column `secret`.
_KEYS = (webhooks.c.id, sso_providers.c.tenant)

Place = tuple[Column[Any], str]


def stored_secrets(tx: Transaction) -> Iterator[tuple[Place, str]]:
    for key in _KEYS:
        secret = key.table.c.secret
        for id, stored in tx.execute(select(key, secret).where(secret.is_not(None)).order_by(key)):
            yield (key, id), stored


def encrypt_new(tx: Transaction, keyring: Keyring, secret: str) -> str:
    """Encrypt a secret, unless the key to the others is lost: that would create a second key."""
    others = [stored for _, stored in stored_secrets(tx) if stored.startswith(ENCRYPTED)]
    if others and not any(map(keyring.decrypt, others)):
        raise key_missing()
    return keyring.encrypt(secret)


def key_missing() -> Unavailable:
    return Unavailable(
        "This server lacks the key to its stored secrets. "
        "Its operator must put secret.key or EARMARK_SECRET_KEY back.",
        code="secret_key_missing",
    )


def encrypt_secrets(tx: Transaction, old: Keyring, new: Keyring) -> None:
    """Encrypt with the first key of `new` whatever `old` can read."""
    for (key, id), stored, secret in outdated(tx, old, new):
        # A secret that has been replaced since it was read must stay as it is.
        its_row = update(key.table).where(key == id, key.table.c.secret == stored)
        tx.execute(its_row, {"secret": new.encrypt(secret)})


def outdated(tx: Transaction, old: Keyring, new: Keyring) -> list[tuple[Place, str, str]]:
    """Return each secret that the first key of `new` did not encrypt, as stored and in clear."""
    if not new.can_encrypt:
        return []
    prefix = new.current_prefix()
    return [
        (place, stored, secret)
        for place, stored in stored_secrets(tx)
        if not (prefix and stored.startswith(prefix)) and (secret := old.decrypt(stored))
    ]
