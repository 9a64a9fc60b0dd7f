"""Queues of a test's own on a real RabbitMQ, and a proxy with which to stage outages."""

import os
import secrets
import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from pika import frame, spec

from earmark.broker.rabbit import Rabbit
from earmark.domain.errors import Unavailable
from tests.support import needs, unavailable

BROKER_URL = os.environ.get("EARMARK_TEST_BROKER_URL", "amqp://guest:guest@127.0.0.1:5672")


class Queues:
    def __init__(self):
        self.url = (
            f"{BROKER_URL}{'&' if '?' in BROKER_URL else '?'}prefix=test_{secrets.token_hex(6)}"
        )
        self.rabbit = Rabbit(self.url)

    def count(self, queue=None, what="messages"):
        with self.rabbit.session() as session:
            return session.survey()[queue or self.rabbit.work][what]

    def dead_letters(self):
        with self.rabbit.session() as session:
            return session.dead_letters(100)

    def wipe(self):
        with self.rabbit.session() as session:
            for name in self.rabbit.queues:
                session.channel.queue_delete(name)


@contextmanager
def own_queues():
    needs("RabbitMQ")
    queues = Queues()
    try:
        queues.count()
    except Unavailable:
        unavailable("RabbitMQ does not answer; set EARMARK_TEST_BROKER_URL")
    try:
        yield queues
    finally:
        queues.wipe()


class Proxy:
    """Stands before the server of `url`. Its own `url` leads there until it is cut or frozen."""

    def __init__(self, url, default_port=5672):
        parts = urlsplit(url)
        self._server = (parts.hostname, parts.port or default_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        user, at, _ = parts.netloc.rpartition("@")
        port = self._listener.getsockname()[1]
        self.url = parts._replace(netloc=f"{user}{at}127.0.0.1:{port}").geturl()
        self._sockets, self._is_cut, self._lock = [], False, threading.Lock()
        self._flowing = threading.Event()
        self._flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """End every connection, and hang up on new ones."""
        with self._lock:
            self._is_cut = True
            while self._sockets:
                _hang_up(self._sockets.pop())

    def freeze(self):
        """Keep connections open, and pass nothing on."""
        self._flowing.clear()

    def block(self):
        """Do what RabbitMQ does when it is short of disk or memory: say so, and read no more."""
        self.freeze()
        for near in self._sockets[::2]:
            near.sendall(frame.Method(0, spec.Connection.Blocked("low on disk")).marshal())

    def mend(self):
        self._is_cut = False
        self._flowing.set()

    def close(self):
        self.cut()
        self._flowing.set()
        _hang_up(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                with self._lock:
                    if self._is_cut:
                        _hang_up(near)
                        continue
                    far = socket.create_connection(self._server)
                    self._sockets += [near, far]
                    for end in (near, far):  # Under the lock, or a cut might have closed them.
                        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                self._flowing.wait()
                sink.sendall(data)
        _hang_up(sink)


def _hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
