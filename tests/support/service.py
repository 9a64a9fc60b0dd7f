"""The API on a real loopback socket: in this process, or as `earmark serve`."""

import re
import threading
from contextlib import ExitStack
from dataclasses import dataclass

import httpx2
import pytest
import uvicorn

from earmark.api.server import address_of, listen
from earmark.app import App
from earmark.domain.tenants import Role
from earmark.settings import Settings
from earmark.usage.publisher import publish
from earmark.worker.context import Context
from earmark.worker.cores import Cores
from earmark.worker.worker import Worker
from tests.support.commands import PATIENCE
from tests.support.engines import InlineInference, spec, write_recording


@dataclass
class Running:
    """An API with no workers of its own: the test says when `work` is done."""

    app: App
    service: object
    url: str
    exits: ExitStack

    @property
    def store(self):
        return self.app.store

    def key(self, tenant="acme", role=Role.WRITE):
        """For the tenant None, an operator's."""
        if tenant is None:
            return self.store.keys.create(None, Role.OPERATOR)[1]
        self.store.tenants.ensure(tenant)
        return self.store.keys.create(tenant, role)[1]

    def client(self, tenant="acme", role=Role.WRITE):
        return self.exits.enter_context(client_for(self.url, self.key(tenant, role)))

    def work(self, **engine):
        """Run every job that is due on the counting engine, and publish the events."""
        context = Context(self.store, self.app.recordings, Cores(1, 1))
        while Worker("test", context, InlineInference(**engine)).work_once():
            pass
        publish(self.store)

    def audio(self, name="call.wav", seconds=3):
        """A file for httpx's `files`, whose content differs with its name."""
        path = self.app.settings.home.parent / "audio.wav"
        return name, write_recording(path, seconds, seed=name).read_bytes()


def client_for(url, key):
    headers = {"Authorization": f"Bearer {key}"}
    return httpx2.Client(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False)


@pytest.fixture
def start_api(tmp_path):
    """Starts an API in a thread. Keywords are settings; `real` gives its workers Whisper."""

    def start(real=False, **settings):
        defaults = {"home": tmp_path / "home", "model": "tiny", "database_url": None}
        app = exits.enter_context(App(Settings(**defaults | settings), None if real else spec()))
        api, listener = app.api(), exits.enter_context(listen("127.0.0.1", 0))
        url = address_of(listener)
        server = uvicorn.Server(uvicorn.Config(api, log_config=None, timeout_graceful_shutdown=5))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        exits.callback(thread.join)
        exits.callback(setattr, server, "should_exit", True)
        exits.callback(api.state.service.draining.set)
        return Running(app, api.state.service, url, exits)

    with ExitStack() as exits:
        yield start


@pytest.fixture
def api(start_api):
    return start_api()


@pytest.fixture
def api_on_each_database(start_api, database_url):
    return start_api(database_url=database_url)


def serve(earmark, *arguments, **options):
    """Start `earmark serve` through a `Command`, and return its process and URL once it listens."""
    with (earmark.folder / "serve.log").open("a") as log:
        process = earmark.start("serve", "--port", 0, *arguments, stderr=log, **options)
    greeting = process.stdout.readline()
    assert "listening" in greeting, (earmark.folder / "serve.log").read_text()
    return process, re.search(r"http://\S+", greeting)[0]
