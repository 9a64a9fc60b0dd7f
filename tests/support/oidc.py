"""OpenID Connect providers on loopback: a real one, and a scripted one that can misbehave."""

import json
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

from joserfc import jwt
from joserfc.jwk import ECKey

from tests.support import unavailable
from tests.support.commands import ROOT

CLIENT = {"client_id": "earmark", "client_secret": "s3cret +/:%"}
DISCOVERY = "/.well-known/openid-configuration"
KEY = ECKey.generate_key("P-256", {"kid": "first"})
KEYS = {"keys": [KEY.as_dict(private=False)]}


@contextmanager
def real_provider(redirect_uri, accounts_file):
    """Yields the issuer. The file maps each account to its claims."""
    if not shutil.which("node") or not (ROOT / ".tools/oidc/node_modules").is_dir():
        unavailable("oidc-provider is not in .tools/oidc; .ci/run fetches it")
    command = ["node", Path(__file__).with_name("oidc_provider.cjs"), redirect_uri, accounts_file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(line.strip() for line in process.stdout if line.startswith("http"))
        finally:
            process.kill()


def id_token(issuer, key=KEY, alg="ES256", **claims):
    """A claim of None is left out."""
    now = int(time.time())
    usual = {"iss": issuer, "sub": "ann", "aud": "earmark", "iat": now, "exp": now + 300}
    claims = {name: value for name, value in (usual | claims).items() if value is not None}
    return jwt.encode({"alg": alg, "kid": "first"}, claims, key, algorithms=[alg])


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        form = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        self.server.requests.append((self.path, self.headers, dict(parse_qsl(form))))
        answer = self.server.answers[self.path]
        answer = answer() if callable(answer) else answer
        status, body = answer if isinstance(answer, tuple) else (200, answer)
        self.send_response_only(status)
        self.send_header("location", f"{self.server.url}/moved")
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST = answer


@contextmanager
def scripted_provider():
    """`answers` gives each path its JSON, a status and JSON, or a function for either."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = url = f"http://127.0.0.1:{server.server_port}"
        endpoints = {f"{n}_endpoint": f"{url}/{n}" for n in ("authorization", "token", "userinfo")}
        discovery = {"issuer": url, "jwks_uri": f"{url}/keys", **endpoints}
        server.answers, server.requests = {DISCOVERY: discovery, "/keys": KEYS}, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
