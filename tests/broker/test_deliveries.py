"""What a worker does with a signal. The test plays the worker, one step at a time."""

from contextlib import ExitStack, closing
from datetime import timedelta

import pytest

from earmark.broker import open_broker
from earmark.broker.consumer import Consumer
from earmark.broker.rabbit import Rabbit
from earmark.domain.errors import InvalidRequest, Unavailable
from tests.support.commands import PATIENCE
from tests.support.service import until


@pytest.fixture
def listen(queues):
    def listen(url=queues.url):
        before = queues.count(what="consumers")
        consumer = exits.enter_context(closing(Consumer(Rabbit(url))))
        consumer.ready()
        until(lambda: queues.count(what="consumers") > before)
        return consumer

    with ExitStack() as exits:
        yield listen


def signal(queues, times=1):
    with queues.rabbit.session() as session:
        for _ in range(times):
            session.signal("job_1")


def take(consumer):
    assert consumer.wait(PATIENCE)
    consumer.ready()
    consumer.busy()


def left_after_closing(consumer, queues):
    consumer.close()
    until(lambda: queues.count(what="consumers") == 0)
    return queues.count()


def test_a_worker_holds_one_signal_and_uses_it_up_only_once_settled(queues, listen):
    consumer = listen()
    signal(queues, times=3)
    take(consumer)
    assert queues.count() == 2

    consumer.settled()
    take(consumer)

    assert left_after_closing(consumer, queues) == 2


def test_the_signal_of_a_worker_that_dies_at_work_goes_to_another(queues, proxy, listen):
    dying = listen(proxy.url)
    signal(queues)
    take(dying)
    other = listen()

    proxy.cut()

    assert other.wait(PATIENCE)


def test_a_signal_that_comes_during_an_empty_claim_gets_a_claim_of_its_own(queues, listen):
    consumer = listen()
    signal(queues)
    assert consumer.wait(PATIENCE)

    consumer.settled()

    assert left_after_closing(consumer, queues) == 1


def test_a_worker_busy_with_a_polled_job_leaves_signals_to_others(queues, listen):
    busy = listen()
    busy.busy()
    until(lambda: queues.count(what="consumers") == 0)
    signal(queues)
    assert queues.count() == 1

    busy.settled()

    assert busy.wait(PATIENCE)


def test_a_worker_in_trouble_gives_its_signal_back(queues, listen):
    consumer = listen()
    signal(queues)
    take(consumer)

    consumer.decline()

    until(lambda: queues.count() == 1)
    assert queues.count(what="consumers") == 0


def test_a_delayed_signal_waits_in_its_own_queue_and_then_reaches_a_worker(queues, listen):
    delay = timedelta(seconds=1)
    queues.rabbit.retries[delay] = f"{queues.rabbit.work}.soon"
    consumer = listen()

    with queues.rabbit.session() as session:
        session.signal("job_1", timedelta(seconds=30))
        session.signal("job_2", delay)

    assert consumer.wait(PATIENCE)
    assert [queues.count(name) for name in queues.rabbit.retries.values()] == [0, 1, 0]


def test_messages_are_persistent(queues):
    signal(queues)
    with queues.rabbit.session() as session:
        _, properties, body = session.channel.basic_get(queues.rabbit.work)
    assert (properties.delivery_mode, body) == (2, b'{"job": "job_1"}')


def test_a_letter_for_a_missing_queue_is_not_taken_for_delivered(queues):
    def park_in_a_missing_queue():
        with queues.rabbit.session() as session:
            queues.wipe()
            session.park("evt_1", {})

    with pytest.raises(Unavailable, match="unroutable"):
        park_in_a_missing_queue()


def test_a_blocked_publisher_gives_up(proxy):
    def publish_while_blocked():
        with Rabbit(f"{proxy.url}&heartbeat=0&blocked_connection_timeout=0.2").session() as session:
            proxy.block()
            session.signal("job_1")

    with pytest.raises(Unavailable, match="Blocked"):
        publish_while_blocked()


def test_a_queue_made_otherwise_is_named_in_the_error(queues):
    with queues.rabbit.session() as session:
        session.channel.queue_delete(queues.rabbit.dead)
        session.channel.queue_declare(queues.rabbit.dead, durable=True)
        with pytest.raises(Unavailable, match=queues.rabbit.dead):
            queues.count()
        session.channel.queue_delete(queues.rabbit.dead)


@pytest.mark.parametrize(
    "url",
    [
        "127.0.0.1",
        "http://me:hunter2@127.0.0.1",
        "amqp://",
        "amqp://me:hunter2@127.0.0.1:port",
        "amqp://me:hunter2@127.0.0.1?prefix=",
        "amqp://me:hunter2@127.0.0.1?prefix=a.b",
        "amqp://me:hunter2@127.0.0.1?heartbeat=soon",
        "amqp://me:hunter2@127.0.0.1?unknown=1",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(InvalidRequest, match="EARMARK_BROKER_URL") as refused:
        open_broker(url)
    assert "hunter2" not in refused.value.message
