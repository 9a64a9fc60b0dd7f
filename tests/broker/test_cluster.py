"""Whole workers and their upkeep, on a real broker."""

import threading
import time
from datetime import timedelta

import pytest

from earmark.db.queue.claims import Claims
from earmark.domain.engine import Finished
from earmark.domain.jobs import Status
from tests.support.commands import PATIENCE
from tests.support.service import until


class Gate:
    """Holds the engine just before it finishes."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self, step):
        if isinstance(step, Finished):
            self.reached.set()
            assert self.opened.wait(PATIENCE)


def until_listening(queues, consumers=1):
    until(lambda: queues.count(what="consumers") == consumers)


def attempts_and_charges(node, job):
    node.store.outbox.publish()
    return node.store.jobs.get("acme", job).attempts, len(node.store.ledger.entries("acme"))


@pytest.mark.usefixtures("no_polling", "no_upkeep")
def test_an_upload_wakes_a_worker_of_another_process(queues, start_api, start_node):
    api = start_api(broker_url=queues.url)
    worker = start_node(queues.url, workers=1)
    until_listening(queues)

    job = api.submit(api.client()).json()["id"]

    until(lambda: worker.has(job))


@pytest.mark.usefixtures("no_polling", "no_upkeep")
def test_a_repeated_signal_costs_one_claim(queues, start_node, monkeypatch):
    claims, claim_next = [], Claims.claim_next
    monkeypatch.setattr(Claims, "claim_next", lambda *a: claims.append(1) or claim_next(*a))
    start_node(queues.url, workers=1)
    until_listening(queues)

    with queues.rabbit.session() as session:
        for _ in range(5):
            session.signal("job_long_done")
        session.channel.basic_publish("", queues.rabbit.work, b"\xff not even JSON")

    until(lambda: len(claims) >= 7)  # The first was made on starting.
    assert (queues.count(), len(claims)) == (0, 7)


def test_a_command_in_the_foreground_takes_no_signals(queues, start_node):
    node = start_node(queues.url, workers=1, role="transcribe")
    job = node.submit()
    until(lambda: node.has(job) and queues.count() == 1)
    assert queues.count(what="consumers") == 0
    assert node.store.overview.snapshot().processes == []


@pytest.mark.usefixtures("no_upkeep")
def test_each_retry_is_signalled_through_its_delay_queue(queues, start_node, monkeypatch):
    # The database's waits alone are cut short.
    monkeypatch.setattr(
        "earmark.db.queue.recovery.retry_delay", {1: timedelta(), 2: timedelta()}.get
    )
    node = start_node(queues.url, workers=1, engine={"mishap": "raise"})
    job = node.submit()
    until(lambda: [queues.count(name) for name in queues.rabbit.retries.values()] == [1, 1])
    until(lambda: node.has(job, Status.FAILED))


@pytest.mark.parametrize("outage", ["cut", "freeze"])
def test_uploads_work_and_bills_go_on_without_the_broker(
    queues, proxy, start_api, start_node, outage
):
    # With no heartbeat, whoever waited for the frozen broker would wait for ever.
    url = f"{proxy.url}&heartbeat=0"
    api, worker = start_api(broker_url=url), start_node(url, workers=1)
    client = api.client()
    api.submit(client, "before.wav")
    until_listening(queues)

    getattr(proxy, outage)()

    assert [api.submit(client, f"{n}.wav").status_code for n in range(3)] == [202] * 3
    until(lambda: len(worker.store.ledger.entries("acme")) == 4)
    assert worker.troubles == []
    proxy.mend()


def test_a_job_that_fails_during_an_outage_is_parked_after_it(queues, proxy, start_api, start_node):
    proxy.cut()
    operator = start_api().client(None)
    node = start_node(proxy.url, workers=1, engine={"mishap": "refuse"})
    job = node.submit()
    until(lambda: node.has(job, Status.FAILED))
    until(lambda: node.store.overview.snapshot().events.unpublished == 0)
    down = {"configured": True, "reachable": False, "seen_at": None, "queues": [], "unparked": 1}
    assert operator.get("/v1/operator/broker").json() == down
    assert "earmark_broker_up 0.0" in operator.get("/metrics").text

    proxy.mend()

    parked = f'earmark_broker_messages{{queue="{queues.rabbit.dead}"}} 1.0'
    until(lambda: parked in operator.get("/metrics").text)
    [letter] = queues.dead_letters()
    assert (letter["job"], letter["error_code"]) == (job, "unreadable_audio")
    assert "call.wav" not in str(letter)
    assert operator.get("/v1/operator/broker").json()["unparked"] == 0


@pytest.mark.usefixtures("no_polling")
def test_signals_are_published_again_after_a_wipe(queues, start_node):
    node = start_node(queues.url, workers=1)
    until_listening(queues)

    queues.wipe()
    job = node.submit(signal=False)

    until(lambda: node.has(job))


def test_a_job_longer_than_the_heartbeat_keeps_its_signal(
    queues, start_node, no_polling, no_upkeep
):
    gate = Gate()
    worker = start_node(f"{queues.url}&heartbeat=1", workers=1, engine={"before": gate})
    until_listening(queues)
    job = start_node(queues.url).submit()
    assert gate.reached.wait(PATIENCE)

    time.sleep(4)  # By the broker's own clock, which gives up after two or three beats.

    assert (queues.count(), queues.count(what="consumers")) == (0, 1)
    gate.opened.set()
    until(lambda: worker.has(job))
    assert attempts_and_charges(worker, job) == (1, 1)


@pytest.mark.usefixtures("no_polling", "no_upkeep")
def test_a_job_whose_channel_the_broker_closes_finishes_once(queues, start_node):
    gate = Gate()
    worker = start_node(queues.url, workers=1, engine={"before": gate})
    until_listening(queues)
    api = start_node(queues.url)
    job = api.submit()
    assert gate.reached.wait(PATIENCE)
    start_node(queues.url, workers=1)
    until_listening(queues, 2)

    # A wrong tag makes the broker close the channel with 406, just as `consumer_timeout` does.
    channel = worker.wakeups._listeners[0]._session.channel
    channel.connection.add_callback_threadsafe(lambda: channel.basic_ack(999))
    until_listening(queues, 1)
    gate.opened.set()

    until(lambda: worker.has(job))
    until_listening(queues, 2)
    assert attempts_and_charges(worker, job) == (1, 1)


def test_a_batch_of_references_signals_each_of_its_jobs(queues, start_api):
    api = start_api(broker_url=queues.url)
    client = api.client()
    recordings = [api.upload(client, f"{number}.wav") for number in range(3)]
    client.post("/v1/batches", json={"items": [*recordings, "rec_unknown"]})
    until(lambda: queues.count() == 3)
