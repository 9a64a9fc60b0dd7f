"""Real requests, to receivers that these tests start."""

import itertools
import shutil
import ssl
import subprocess
import time
from datetime import UTC, datetime

import httpx2
import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from earmark.background.webhooks.sender import Sender
from earmark.domain.addresses import AddressGuard
from earmark.domain.jobs import Event, EventType
from earmark.domain.webhooks import Message, Reply, TryOutcome
from tests.support import unavailable
from tests.support.receivers import receiving

NOW = datetime(2020, 1, 15, tzinfo=UTC)
SECRET = "whsec_c2VjcmV0"
FIGURES = {"attempt": 1, "profile": "p1", "duration": 61.2, "billable_seconds": None}


def send(url, seconds=20, **network):
    payload = FIGURES | {"profile_name": "sales"}
    event = Event("evt_1", "acme", "job_1", EventType.SUCCEEDED, payload, NOW, NOW)
    sender = Sender(AddressGuard(["127.0.0.1"]), seconds, **network)
    return sender(Message("dlv_1", "holder", NOW, event, url, SECRET))


def test_an_old_event_verifies_and_holds_only_ids_and_figures():
    with receiving() as receiver:
        assert send(receiver.url) == Reply(TryOutcome.DELIVERED, 204)
    body, headers = receiver.next()

    assert Webhook(SECRET).verify(body, headers) == {
        "type": "job.succeeded",
        "timestamp": "2020-01-15T00:00:00+00:00",
        "data": {"event": "evt_1", "tenant": "acme", "job": "job_1", **FIGURES},
    }
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(body.replace(b"61.2", b"6.12"), headers)


def test_a_proxy_in_the_environment_is_not_used(monkeypatch):
    with receiving() as receiver, receiving() as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.setenv("no_proxy", "")
        send(receiver.url)
    assert (receiver.requests.qsize(), proxy.requests.qsize()) == (1, 0)


def test_a_response_that_trickles_for_ever_times_out():
    def trickle():
        yield b"HTTP/1.1 200 OK\r\nx: "
        while True:
            time.sleep(0.01)
            yield b"x"

    with receiving(trickle) as receiver:
        assert send(receiver.url, seconds=0.3) == Reply(TryOutcome.TIMEOUT)


@pytest.mark.parametrize(
    ("start", "reply"),
    [
        (b"HTTP/1.1 200 OK\r\n\r\n", Reply(TryOutcome.DELIVERED, 200)),
        (b"HTTP/1.1 200 OK\r\nx: ", Reply(TryOutcome.BAD_RESPONSE)),
        (b"not http\r\n\r\n", Reply(TryOutcome.BAD_RESPONSE)),
    ],
)
def test_an_endless_response_is_not_read(start, reply):
    with receiving(lambda: itertools.chain([start], itertools.repeat(b"x" * 4096))) as receiver:
        assert send(receiver.url) == reply


def test_the_certificate_is_checked_against_the_hosts_name(tmp_path):
    if not shutil.which("openssl"):
        unavailable("openssl is not installed")
    certify = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert"
        " -subj /CN=test -addext subjectAltName=DNS:hooks.invalid"
    )
    subprocess.run(certify.split(), cwd=tmp_path, check=True, capture_output=True)
    served = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    served.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    trusted = ssl.create_default_context(cafile=tmp_path / "cert")
    trusting = {"transport": lambda: httpx2.AsyncHTTPTransport(verify=trusted)}

    with receiving(tls=served) as receiver:

        def outcome(host, **network):
            url = f"https://{host}:{receiver.server_port}/"
            return send(url, resolver=lambda host: ["127.0.0.1"], **network).outcome

        assert outcome("hooks.invalid", **trusting) is TryOutcome.DELIVERED
        assert outcome("other.invalid", **trusting) is TryOutcome.TLS_FAILED
        assert outcome("hooks.invalid") is TryOutcome.TLS_FAILED
