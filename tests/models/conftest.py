import contextlib
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from earmark import models
from tests.models import miniature


@pytest.fixture
def tiny(models_dir):
    return models.locate("tiny", models_dir).ctranslate_path


@pytest.fixture
def source(tmp_path, tiny):
    return miniature.write(tmp_path / "published/acme/calls", tiny / "tokenizer.json")


@pytest.fixture
def hub(tmp_path, tiny, monkeypatch):
    """A local stand-in for Hugging Face, which serves the folders under `published`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.root = tmp_path / "published"
        server.commit = "c0ffee00" * 5
        server.downloads = []
        server.weights_requested = threading.Event()
        server.weights_allowed = threading.Event()
        server.weights_allowed.set()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub-cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.weights_allowed.set()
        server.shutdown()


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        owner, name, *rest = self.path.removeprefix("/api/models").strip("/").split("/")
        folder = self.server.root / owner / name
        if name == "gated":
            self.answer(403, b"", {"X-Error-Code": "GatedRepo"})
        elif not folder.is_dir():
            self.answer(404, b"", {"X-Error-Code": "RepoNotFound"})
        elif rest:
            self.send_file(folder / rest[-1])
        else:
            files = [{"rfilename": file.name} for file in folder.iterdir()]
            info = {"id": f"{owner}/{name}", "sha": self.server.commit, "siblings": files}
            self.answer(200, json.dumps(info).encode(), {})

    do_HEAD = do_GET

    def send_file(self, file):
        if self.command == "GET":
            self.server.downloads.append(file.name)
            if file.suffix == ".safetensors":
                self.server.weights_requested.set()
                self.server.weights_allowed.wait()
        body = file.read_bytes()
        etag = hashlib.sha256(body).hexdigest()
        self.answer(200, body, {"ETag": etag, "X-Repo-Commit": self.server.commit})

    def answer(self, status, body, headers):
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for header in {**headers, "Content-Length": len(body)}.items():
                self.send_header(*header)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

    def log_message(self, *_):
        pass
