"""A reverse proxy on loopback that serves one server under a prefix that it does not name."""

import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.commands import PATIENCE

PREFIX = "/tools/earmark"


class _Handler(BaseHTTPRequestHandler):
    def forward(self):
        if not self.path.startswith(PREFIX):
            self.server.strays.append(self.path)
            self.send_error(404)
            return
        path = "/" + self.path.removeprefix(PREFIX).removeprefix("/")
        dropped = ("host", "transfer-encoding", "connection")
        headers = {name: v for name, v in self.headers.items() if name.lower() not in dropped}
        headers["X-Forwarded-For"] = self.client_address[0]
        upstream = HTTPConnection(self.server.upstream, timeout=PATIENCE)
        with closing(upstream), suppress(OSError):
            upstream.request(self.command, path, self._body(), headers)
            answer = upstream.getresponse()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() not in dropped:
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.read())

    do_GET = do_POST = do_DELETE = forward

    def _body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *_):
        pass


@contextmanager
def proxy_to(url):
    """`url` of the result ends in the prefix. `strays` are the paths asked for outside it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as proxy:
        proxy.upstream, proxy.strays = url.removeprefix("http://"), []
        proxy.url = f"http://127.0.0.1:{proxy.server_port}{PREFIX}"
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
