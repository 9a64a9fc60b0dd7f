"""Sending the deliveries that are due. Any number of dispatchers may run, and any may die."""

import logging
import random
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from earmark.db import Store
from earmark.domain.addresses import AddressGuard
from earmark.domain.errors import Unavailable
from earmark.domain.webhooks import Message, Reply, TryOutcome
from earmark.worker.pool import log_trouble

log = logging.getLogger(__name__)

REQUEST_SECONDS = 15
LEASE_TIME = timedelta(seconds=60)
REQUESTS_A_TENANT = 4
# With this many under way each tenant gets one, which spares sockets and leaves nobody out.
_CROWD = 128


def send_over_http(guard: AddressGuard, message: Message) -> Reply:
    from earmark.background.webhooks import sender  # Most processes never need an HTTP client.

    return sender.Sender(guard, REQUEST_SECONDS)(message)


class Dispatcher:
    """Each request has a thread to itself, so tenants share nothing that a receiver can hold."""

    def __init__(self, store: Store, send: Callable[[Message], Reply]) -> None:
        self._store, self._send = store, send
        self._requests: dict[str, list[str]] = {}  # For each tenant, the endpoints being called.
        self._changed = threading.Condition()
        self.has_room = threading.Event()

    def drain(self, seconds: float) -> bool:
        """Wait for the requests under way, and tell whether they all ended."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._requests, seconds)

    def dispatch(self) -> int:
        """Start one request for each tenant that has room, and return how many there were."""
        started = 0
        for tenant, webhooks in self._store.deliveries.due_webhooks().items():
            with self._changed:
                busy = [*self._requests.get(tenant, ())]
                crowded = sum(map(len, self._requests.values())) >= _CROWD
            if len(busy) >= (1 if crowded else REQUESTS_A_TENANT):
                continue
            # The least busy, so that a tenant's slow endpoint does not shut out its others.
            webhook = min(random.sample(webhooks, len(webhooks)), key=busy.count)
            if message := self._store.deliveries.claim_next(webhook, LEASE_TIME):
                thread = threading.Thread(
                    target=self._deliver, args=(webhook, message), daemon=True
                )
                with self._changed:
                    thread.start()
                    self._requests.setdefault(tenant, []).append(webhook)
                started += 1
        return started

    def _deliver(self, webhook: str, message: Message) -> None:
        tenant = message.event.tenant
        try:
            reply = self._try(message)
            status = self._store.deliveries.settle_if_held(message, reply)
            # Never the URL, which may hold a credential.
            ids = {"tenant": tenant, "job": message.event.job, "delivery": message.delivery}
            log.info("webhook", extra=ids | vars(reply) | {"webhook": webhook, "status": status})
        except Exception as error:
            log_trouble(error)
        finally:
            with self._changed:
                self._requests[tenant].remove(webhook)
                if not self._requests[tenant]:
                    del self._requests[tenant]
                self._changed.notify_all()
            self.has_room.set()

    def _try(self, message: Message) -> Reply:
        secret = None
        with suppress(Unavailable):  # The key file cannot be read.
            secret = self._store.webhooks.keyring.decrypt(message.secret)
        if secret is None:
            return Reply(TryOutcome.SECRET_KEY_MISSING)
        try:
            return self._send(replace(message, secret=secret))
        except Exception as error:  # It must use up a try, or it would come back for ever.
            log_trouble(error)
            return Reply(TryOutcome.INTERNAL_ERROR)
