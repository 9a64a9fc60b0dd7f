"""Webhook receivers on loopback, and events to send to them."""

import queue
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.queue import PATIENCE_SECONDS, submit

OK = b"HTTP/1.1 204 No Content\r\n\r\n"
# A name that can never resolve, for endpoints to which nothing is sent.
NOWHERE = "https://hooks.invalid/earmark"


class Receiver(ThreadingHTTPServer):
    """`answer` gives the bytes of each response, piece by piece."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.requests = answer, queue.Queue()
        self.url = f"http://127.0.0.1:{self.server_port}/hook"

    def next(self):
        """The body and the headers of the next request."""
        return self.requests.get(timeout=PATIENCE_SECONDS)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.put((body, dict(self.headers)))
        with suppress(ConnectionError):
            for piece in self.server.answer():
                self.wfile.write(piece)


@contextmanager
def receiving(answer=lambda: [OK], tls=None):
    with Receiver(answer) as receiver:
        if tls:
            receiver.socket = tls.wrap_socket(receiver.socket, server_side=True)
        threading.Thread(target=receiver.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()


def subscribe(store, tenant="acme", url=NOWHERE, **options):
    store.tenants.ensure(tenant)
    return store.webhooks.create(tenant, url, **options)[0].id


def cancel_jobs(store, tenant="acme", count=1):
    """The quickest way to published events."""
    jobs = [store.control.cancel(tenant, submit(store, tenant)).id for _ in range(count)]
    store.outbox.publish()
    return jobs
