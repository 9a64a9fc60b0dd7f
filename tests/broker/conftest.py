from contextlib import ExitStack, closing
from datetime import timedelta

import pytest

from earmark.app import App
from earmark.domain.jobs import Details, Status
from earmark.domain.leases import Scope
from earmark.domain.options import Options
from earmark.settings import Settings
from tests.support.engines import InlineInference, spec, write_recording
from tests.support.rabbit import Proxy, own_queues


@pytest.fixture
def queues():
    with own_queues() as queues:
        yield queues


@pytest.fixture
def proxy(queues):
    with closing(Proxy(queues.url)) as proxy:
        yield proxy


@pytest.fixture
def no_polling(monkeypatch):
    """So that only a signal can start a job."""
    monkeypatch.setattr("earmark.worker.worker.POLL_SECONDS", 3600)


@pytest.fixture
def no_upkeep(monkeypatch):
    """So that no signal is sent but those which the test causes."""
    monkeypatch.setattr("earmark.background.broker_upkeep.take_turn", lambda session, store: None)


class Node(App):
    """What one process of a cluster would be, with the engine in the worker's thread."""

    def inference(self, *_):
        return InlineInference(**self.engine)

    def submit(self, name="call.wav", seconds=2, signal=True):
        self.store.tenants.ensure("acme")
        path = write_recording(self.settings.home / name, seconds)
        recording = self.recordings.link("acme", path)
        job = self.store.intake.accept(recording, Options("tiny"), Details(name)).job.id
        if signal:
            self.wakeups.signal(job)
        return job

    def has(self, job, status=Status.SUCCEEDED):
        return self.store.jobs.get("acme", job).status is status


@pytest.fixture
def start_node(tmp_path, monkeypatch):
    monkeypatch.setattr("earmark.background.broker_upkeep.TURN", timedelta(0))
    monkeypatch.setattr("earmark.broker.link._STEP_SECONDS", 0.2)
    monkeypatch.setattr("earmark.broker.link._RECONNECT_SECONDS", 0.1)

    def start(broker_url=None, workers=None, role="worker", engine=None, **settings):
        settings = {"home": tmp_path / "home", "database_url": None} | settings
        node = exits.enter_context(Node(Settings(broker_url=broker_url, **settings), spec()))
        node.engine, node.troubles = engine or {}, []
        if workers is not None:
            exits.enter_context(node.pool(role, workers, Scope, on_trouble=node.troubles.append))
        return node

    with ExitStack() as exits:
        yield start
