"""Bringing the ledger up to date with the events."""

from earmark.db import Store

_EVENTS_A_TRANSACTION = 500


def publish(store: Store) -> None:
    while store.outbox.publish(_EVENTS_A_TRANSACTION) == _EVENTS_A_TRANSACTION:
        pass
