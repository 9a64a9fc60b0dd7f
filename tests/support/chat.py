"""A chat server whose `reply` the test sets."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        if reply := self.server.reply():
            with suppress(OSError):
                self.send_response(reply[0])
                self.end_headers()
                self.wfile.write(reply[1].encode())

    def log_message(self, *_):
        pass


def saying(content, **choice):
    return lambda: (200, json.dumps({"choices": [{"message": {"content": content}, **choice}]}))


@contextmanager
def running_chat():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.closing = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
