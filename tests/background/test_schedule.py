import queue
import threading
from dataclasses import dataclass

from earmark.app import App
from earmark.background.tasks import TaskRunner
from earmark.domain.rules import Condition, Progress
from earmark.domain.tasks import Handler, TaskKind
from earmark.domain.webhooks import Reply, TryOutcome
from earmark.search import indexing
from earmark.settings import Settings
from earmark.worker.messages import EngineSpec
from tests.support.queue import (
    LEASE,
    LEASE_SECONDS,
    PATIENCE_SECONDS,
    bill,
    claim,
    complete,
    submit,
)
from tests.support.receivers import subscribe
from tests.support.service import until


def finish_a_job(store):
    job = submit(store)
    complete(store, claim(store))
    return job


def test_a_slow_task_delays_neither_the_ledger_nor_webhooks(tmp_path, monkeypatch):
    stuck, released, sent = threading.Event(), threading.Event(), queue.Queue()

    def cut(segments, speakers):
        stuck.set()
        released.wait(2 * PATIENCE_SECONDS)
        return []

    def send(guard, message):
        sent.put(message.event.job)
        return Reply(TryOutcome.DELIVERED, 200)

    monkeypatch.setattr(indexing, "cut", cut)
    monkeypatch.setattr("earmark.app.send_over_http", send)
    settings = Settings(home=tmp_path, models=tmp_path, model="tiny")
    with App(settings, EngineSpec("unused", {})) as app, app.background("serve", 0):
        finish_a_job(app.store)
        assert stuck.wait(PATIENCE_SECONDS)
        subscribe(app.store)
        job = finish_a_job(app.store)
        assert sent.get(timeout=PATIENCE_SECONDS) == job
        until(lambda: len(app.store.ledger.entries("acme")) == 2)
        released.set()


@dataclass
class Pulsing(Handler):
    runs: int = 0
    kind = TaskKind.INDEX

    def run(self, lease, pulse):
        self.runs += 1
        pulse()


def test_a_task_that_keeps_killing_its_process_fails_without_a_fourth_run(store, clock):
    job, handler = finish_a_job(store), Pulsing()
    bill(store)
    for _ in range(3):
        assert store.tasks.claim(TaskKind.INDEX, LEASE).job == job
        clock.advance(LEASE_SECONDS)
    assert TaskRunner(store.tasks, handler, LEASE).run_next()
    [task] = store.jobs.story("acme", job).tasks
    assert (task.failed, task.error_code, handler.runs) == (True, "interrupted", 0)


def test_a_stopping_process_hands_its_task_back_uncounted(store):
    finish_a_job(store)
    bill(store)
    assert TaskRunner(store.tasks, Pulsing(), LEASE).run_next(stopping=lambda: True)
    assert store.tasks.claim(TaskKind.INDEX, LEASE).attempts == 1


def test_a_service_evaluates_the_archive_and_new_calls(tmp_path):
    settings = Settings(home=tmp_path, models=tmp_path, model="tiny")
    with App(settings, EngineSpec("unused", {})) as app:
        finish_a_job(app.store)
        app.update_insights("acme")
        app.rules.put("acme", "hello", Condition(("hello",)))
        with app.background("serve", 0):
            until(lambda: app.rules.get("acme", "hello")[1] == Progress(1, 1))
            finish_a_job(app.store)
            until(lambda: app.rules.get("acme", "hello")[1] == Progress(2, 2))


def test_a_service_without_vectors_fetches_the_model_for_rules_by_meaning(tmp_path, monkeypatch):
    pulled = threading.Event()
    with App(Settings(home=tmp_path, models=tmp_path, model="tiny")) as app:
        monkeypatch.setattr(app.store.vectors, "available", lambda: False)
        monkeypatch.setattr(app, "pull_embedder", pulled.set)
        with app.background("worker", 0):
            assert pulled.wait(PATIENCE_SECONDS)
