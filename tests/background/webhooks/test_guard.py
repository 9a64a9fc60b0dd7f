"""With a resolver and a transport that stand in for the network: nothing is looked up or sent."""

import socket
import threading
from datetime import UTC, datetime

import httpx2
import pytest

from earmark.background.webhooks.sender import Sender
from earmark.domain.addresses import AddressGuard
from earmark.domain.errors import InvalidRequest
from earmark.domain.jobs import Event, EventType
from earmark.domain.webhooks import Message, Reply, TryOutcome

NOW = datetime(2030, 1, 15, tzinfo=UTC)
EVENT = Event("evt_1", "acme", "job_1", EventType.CANCELLED, {}, NOW, NOW)
PUBLIC, OTHER_PUBLIC = "93.184.215.14", "2606:2800:21f::1"


def send(resolver, allow=(), url="https://hooks.invalid:8443/in?x=1", answer=None, seconds=20):
    requests = []

    def handle(request):
        requests.append(request)
        return answer(request) if answer else httpx2.Response(200)

    sender = Sender(AddressGuard(allow), seconds, resolver, lambda: httpx2.MockTransport(handle))
    return sender(Message("dlv_1", "holder", NOW, EVENT, url, "whsec_c2VjcmV0")), requests


@pytest.mark.parametrize(
    "address",
    [
        *("0.0.0.0", "127.0.0.1", "127.9.9.9", "10.0.0.1", "172.16.0.1", "192.168.1.1"),
        *("169.254.0.1", "100.64.0.1", "192.0.0.100", "198.18.0.1", "224.0.0.1", "240.0.0.1"),
        *("::", "::1", "fe80::1", "fe80::1%2", "fc00::1", "fec0::1", "ff0e::1", "2001:db8::1"),
        *("::ffff:127.0.0.1", "::ffff:100.64.0.1", "::10.0.0.1", "::ffff:0:10.0.0.1"),
        *("64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:a00:1::", "2001:0:a00:1::1"),
    ],
)
def test_a_name_that_leads_to_no_public_address_is_refused(address):
    assert send(lambda host: [address]) == (Reply(TryOutcome.ADDRESS_REFUSED), [])


@pytest.mark.parametrize("address", [PUBLIC, OTHER_PUBLIC, "64:ff9b::5db8:d70e"])
def test_the_request_goes_to_the_judged_address_under_the_hosts_name(address):
    answers = iter([[address], ["127.0.0.1"]])
    reply, [request] = send(lambda host: next(answers))

    assert reply == Reply(TryOutcome.DELIVERED, 200)
    assert (request.url.host, request.url.port) == (address, 8443)
    assert request.url.raw_path == b"/in?x=1"
    assert request.headers["host"] == "hooks.invalid:8443"
    assert request.extensions["sni_hostname"] == "hooks.invalid"


def test_a_dead_address_gives_way_to_the_next_public_one():
    def answer(request):
        if request.url.host == PUBLIC:
            raise httpx2.ConnectError("no route")
        return httpx2.Response(200)

    reply, requests = send(lambda host: [PUBLIC, "10.0.0.1", OTHER_PUBLIC], answer=answer)
    assert reply.outcome is TryOutcome.DELIVERED
    assert [request.url.host for request in requests] == [PUBLIC, OTHER_PUBLIC]


@pytest.mark.parametrize(
    ("allow", "address", "sent"),
    [
        ("10.1.0.0/16", "10.1.2.3", 1),
        ("10.1.0.0/16", "::ffff:10.1.2.3", 1),
        ("10.1.0.0/16", "10.2.0.1", 0),
        ("fd00::1", "fd00::1", 1),
        ("Hooks.Invalid.", "10.2.0.1", 1),
        ("invalid", "10.2.0.1", 0),
    ],
)
def test_the_operator_allows_only_what_is_listed(allow, address, sent):
    assert len(send(lambda host: [address], [allow])[1]) == sent


@pytest.mark.parametrize("entry", ["10.0.0.256", "10.0.0.0/33", "http://host", "host:80", "*"])
def test_a_mistyped_allowance_is_named(entry):
    with pytest.raises(InvalidRequest, match="EARMARK_WEBHOOK_ALLOW"):
        AddressGuard([entry])


def test_a_redirect_is_a_failure_and_is_not_followed():
    moved = httpx2.Response(307, headers={"location": "https://elsewhere.invalid/"})
    reply, requests = send(lambda host: [PUBLIC], answer=lambda request: moved)
    assert (reply, len(requests)) == (Reply(TryOutcome.BAD_STATUS, 307), 1)


def test_an_unknown_name_is_unresolved():
    def resolver(host):
        raise socket.gaierror

    assert send(resolver) == (Reply(TryOutcome.UNRESOLVED), [])


def test_the_deadline_covers_the_look_up():
    over = threading.Event()
    try:
        assert send(lambda host: over.wait(), seconds=0.05) == (Reply(TryOutcome.TIMEOUT), [])
    finally:
        over.set()
