from contextlib import suppress

import pytest
from sqlalchemy import update

from earmark.db.accounts import webhooks
from earmark.db.accounts.deliveries import TRIES_KEPT
from earmark.db.schema import events
from earmark.domain.errors import Conflict
from earmark.domain.jobs import EventType
from earmark.domain.webhooks import MAX_WEBHOOKS, RETRY_DELAYS, DeliveryStatus, Reply, TryOutcome
from tests.support.queue import (
    LEASE,
    LEASE_SECONDS,
    Death,
    before_statement,
    claim,
    complete,
    die,
    race,
    submit,
)
from tests.support.receivers import cancel_jobs, subscribe

DELIVERED, REFUSED = Reply(TryOutcome.DELIVERED, 200), Reply(TryOutcome.BAD_STATUS, 500)


@pytest.fixture
def webhook(store):
    """An endpoint with one delivery due."""
    webhook = subscribe(store)
    cancel_jobs(store)
    return webhook


def logged(store, webhook):
    [delivery] = store.deliveries.page("acme", webhook)
    return delivery


def try_once(store, webhook, reply):
    return store.deliveries.settle_if_held(store.deliveries.claim_next(webhook, LEASE), reply)


def test_an_event_reaches_only_the_endpoints_that_wanted_it(store, clock):
    wanted = subscribe(store, event_types=[EventType.SUCCEEDED])
    subscribe(store, event_types=[EventType.FAILED])
    subscribe(store, "globex")
    job = submit(store)
    complete(store, claim(store))
    clock.advance(1)
    subscribe(store)
    store.outbox.publish()

    assert store.deliveries.due_webhooks() == {"acme": [wanted]}
    assert logged(store, wanted).job == job


def test_a_publisher_that_dies_or_repeats_itself_queues_one_delivery(store):
    webhook = subscribe(store)
    store.control.cancel("acme", submit(store))
    with before_statement(store, "UPDATE events", die), pytest.raises(Death):
        store.outbox.publish()
    assert store.deliveries.page("acme", webhook) == []

    store.outbox.publish()
    with store.database.write() as tx:
        tx.execute(update(events).values(published_at=None))
    assert store.outbox.publish() == 1
    assert len(store.deliveries.page("acme", webhook)) == 1


def test_dispatchers_that_race_lease_a_delivery_once(store, open_store, webhook):
    stores = [open_store() for _ in range(4)]
    messages = race(lambda other: other.deliveries.claim_next(webhook, LEASE), stores)
    assert len([message for message in messages if message]) == 1


def test_a_silent_dispatcher_loses_its_delivery_and_cannot_undo_the_next(store, clock, webhook):
    stalled = store.deliveries.claim_next(webhook, LEASE)
    assert store.deliveries.due_webhooks() == {}
    clock.advance(LEASE_SECONDS)
    try_once(store, webhook, DELIVERED)

    assert store.deliveries.settle_if_held(stalled, REFUSED) is None
    assert logged(store, webhook).status is DeliveryStatus.DELIVERED


def test_tries_back_off_and_run_out_and_redelivery_starts_them_again(store, clock, webhook):
    for _ in range(2):
        for delay in RETRY_DELAYS:
            assert try_once(store, webhook, REFUSED) is DeliveryStatus.PENDING
            clock.now += 0.79 * delay
            assert store.deliveries.claim_next(webhook, LEASE) is None
            clock.now += 0.21 * delay
        assert try_once(store, webhook, REFUSED) is DeliveryStatus.FAILED
        assert logged(store, webhook).next_try_at is None
        store.deliveries.redeliver("acme", webhook, logged(store, webhook).id)
    assert len(logged(store, webhook).tries) == TRIES_KEPT


def test_redelivery_does_not_double_a_request_under_way(store, webhook):
    message = store.deliveries.claim_next(webhook, LEASE)
    store.deliveries.redeliver("acme", webhook, message.delivery)
    assert store.deliveries.claim_next(webhook, LEASE) is None
    assert store.deliveries.settle_if_held(message, DELIVERED) is DeliveryStatus.DELIVERED


def test_deleting_an_endpoint_ends_its_deliveries(store, webhook, monkeypatch):
    monkeypatch.setattr(webhooks, "_DELETIONS_A_TRANSACTION", 2)
    other = subscribe(store)
    cancel_jobs(store, count=4)
    message = store.deliveries.claim_next(webhook, LEASE)
    store.webhooks.delete("acme", webhook)

    assert store.deliveries.settle_if_held(message, REFUSED) is None
    assert store.deliveries.due_webhooks() == {"acme": [other]}


def test_deleting_an_endpoint_while_an_event_is_published_costs_no_ledger_entry(store):
    for _ in range(5):
        webhook = subscribe(store)
        submit(store)
        complete(store, claim(store))
        steps = [store.outbox.publish, lambda id=webhook: store.webhooks.delete("acme", id)]
        race(lambda step: step(), steps)
    assert len(store.ledger.entries("acme")) == 5


def test_requests_that_race_do_not_pass_the_limit_on_endpoints(store):
    def create(_):
        with suppress(Conflict):
            subscribe(store)

    race(create, range(MAX_WEBHOOKS + 4))
    assert len(store.webhooks.all("acme")) == MAX_WEBHOOKS
