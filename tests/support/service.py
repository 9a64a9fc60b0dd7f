"""The API on a real loopback socket: in this process, or as `earmark serve`."""

import re
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from http.client import HTTPConnection

import httpx2
import pytest
import uvicorn

from earmark.api.server import address_of, listen
from earmark.app import App
from earmark.billing.publisher import publish
from earmark.domain.tenants import Role
from earmark.settings import Settings
from earmark.storage.keys import upload_key
from earmark.worker.context import Context
from earmark.worker.cores import Cores
from earmark.worker.worker import Worker
from tests.support.commands import PATIENCE
from tests.support.engines import InlineInference, spec, write_recording

SSO = {
    "issuer": "https://id.invalid",
    "client_id": "private-client",
    "groups": [{"group": "staff", "role": "viewer"}],
}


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

    def submit(self, client, file="call.wav", **fields):
        return client.post("/v1/jobs", files={"file": self.audio(file)}, data=fields)

    def upload(self, client, file="call.wav"):
        """The id of a new recording."""
        return client.post("/v1/recordings", files={"file": self.audio(file)}).json()["id"]

    def stored_files(self):
        """All that is in storage, uploads on their way in included."""
        return [path for path in self.app.recordings.storage.root.rglob("*") if path.is_file()]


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


@pytest.fixture
def working(api):
    """The API, with a worker that keeps looking for jobs."""
    stop = threading.Event()

    def work():
        while not stop.wait(0.05):
            api.work()

    thread = threading.Thread(target=work)
    thread.start()
    yield api
    stop.set()
    thread.join()


def serve(earmark, *arguments, **options):
    """Start `earmark serve` through a `Command`, and return its process and URL once it listens."""
    with (earmark.folder / "serve.log").open("a") as log:
        process = earmark.start("serve", "--port", 0, *arguments, stderr=log, **options)
    greeting = process.stdout.readline()
    assert "listening" in greeting, (earmark.folder / "serve.log").read_text()
    return process, re.search(r"http://\S+", greeting)[0]


def refusal(response):
    """The status and code of an answer, which must be a whole RFC 9457 problem."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    problem = response.json()
    assert problem.keys() == {"type", "title", "status", "code", "detail"}
    assert problem["status"] == response.status_code
    return response.status_code, problem["code"]


def until(condition):
    """For what the server does in its own time, and tells no client about."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "It never came to pass."
        time.sleep(0.01)


class SlowUpload:
    """A form that is sent by hand, a piece at a time."""

    def __init__(self, api, path, key, content, **headers):
        form = httpx2.Request("POST", api.url, files={"file": ("call.wav", content)})
        self.unsent = form.read()
        self.connection = HTTPConnection(api.url.removeprefix("http://"), timeout=PATIENCE)
        api.exits.callback(self.connection.close)
        self.connection.putrequest("POST", path, skip_host=True)
        for name, value in {**form.headers, "Authorization": f"Bearer {key}", **headers}.items():
            self.connection.putheader(name, value)
        self.connection.endheaders()

    def send(self, size=None):
        piece = self.unsent[:size]
        self.unsent = self.unsent[len(piece) :]
        self.connection.send(piece)

    def answer(self):
        got = self.connection.getresponse()
        return httpx2.Response(got.status, headers=got.getheaders(), content=got.read())


def belongings(api, client):
    """One of each thing that a tenant can own, by the path segment that comes before its id.

    The API of `start_api` has no dispatcher, so the webhook is never called.
    """
    profile = client.put("/v1/profiles/private-profile", json={"words": True}).json()["name"]
    webhook = client.post("/v1/webhooks", json={"url": "https://hooks.invalid/"}).json()["id"]
    client.put("/v1/sso", json=SSO)
    recording = api.upload(client)
    batch = client.post("/v1/batches", json={"items": [recording], "profile": profile}).json()
    api.work()
    [delivery] = client.get(f"/v1/webhooks/{webhook}/deliveries").json()["items"]
    # A folder takes no direct upload, so this one stands as if it had been completed.
    api.store.objects.reserve("acme", upload_key("acme", "upl_1"), {"recording": recording})
    return {
        "uploads": "upl_1",
        "revisions": 0,
        "tenants": "acme",
        "keys": api.store.keys.create("acme")[0].id,
        "users": api.store.users.invite("acme", "ana@example.com").user.id,
        "profiles": profile,
        "rules": client.put("/v1/rules/private-rule", json={"phrases": ["s0"]}).json()["name"],
        "models": profile,
        "webhooks": webhook,
        "deliveries": delivery["id"],
        "recordings": recording,
        "batches": batch["id"],
        "jobs": batch["items"][0]["job"],
        "calls": api.submit(client, "second.wav").json()["submission"]["call"],
        "erasures": client.post("/v1/erasures", json={"external_id": "nobody"}).json()["id"],
    }
