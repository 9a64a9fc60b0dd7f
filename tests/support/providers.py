"""A provider on loopback that does as its script says, well or badly."""

import email
import io
import json
import threading
import wave
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-very-secret"
# What a careless provider might put in an error.
INDISCRETION = f"Bad key {KEY} for the words that were spoken"


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    form: dict
    size: int

    @property
    def key(self):
        return self.headers["Idempotency-Key"]

    @property
    def seconds(self):
        with wave.open(io.BytesIO(self.form["file"][0])) as file:
            return file.getnframes() / file.getframerate()


def transcribe(request, **changes):
    """One segment that spans the piece. Every piece is reported as 7 seconds."""
    segments = [{"start": 0, "end": request.seconds, "text": " Piece."}]
    reply = {"text": "Piece.", "language": "english", "segments": segments}
    return 200, {}, json.dumps(reply | {"usage": {"type": "duration", "seconds": 7}} | changes)


def refuse(status, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda request: (status, named, INDISCRETION)


class Provider(ThreadingHTTPServer):
    """Each request takes the next of `script`, or else `transcribe`. None drops the connection."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.closing = [], [], threading.Event()

    def hang(self, request):
        self.closing.wait()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        form = {}
        for part in email.message_from_bytes(head + body).get_payload():
            name = part.get_param("name", header="Content-Disposition")
            form.setdefault(name, []).append(part.get_payload(decode=True))
        request = Request(self.path, dict(self.headers), form, len(body))
        self.server.requests.append(request)
        act = self.server.script.pop(0) if self.server.script else transcribe
        if answer := act(request):
            status, headers, text = answer
            with suppress(OSError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def running_provider():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield provider
        finally:
            provider.closing.set()
            provider.shutdown()
