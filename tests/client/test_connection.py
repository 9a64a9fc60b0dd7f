from types import SimpleNamespace

import httpx2
import pytest
from httpx2 import Response

from earmark.client.connection import Connection
from earmark.client.server import Server
from earmark.domain.errors import EarmarkError, LimitReached, Unavailable

AWAY = httpx2.ConnectError("Connection refused")


@pytest.fixture
def pauses(monkeypatch):
    slept = []
    clock = SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept))
    monkeypatch.setattr("earmark.client.connection.time", clock)
    return slept


def server_that(*answers):
    """Gives these answers in turn, and the last for ever. Also returns the requests."""
    requests = []

    def answer(request):
        given = answers[min(len(requests), len(answers) - 1)]
        requests.append(request)
        if isinstance(given, Exception):
            raise given
        return given

    connection = Connection("http://test", "key", 60, print, httpx2.MockTransport(answer))
    return Server(connection), requests


def ok():
    return Response(200, json={"id": "job"})


def refusal(status, code, wait=None):
    headers = {"Retry-After": str(wait)} if wait else {}
    return Response(status, json={"code": code, "detail": "No."}, headers=headers)


def test_a_rate_limit_is_waited_out_beyond_any_patience(pauses):
    server, _ = server_that(*[refusal(429, "rate_limited", 40)] * 3, ok())

    assert (server.job("job"), pauses) == ({"id": "job"}, [40, 40, 40])


def test_a_submission_whose_answer_was_lost_is_repeated_under_its_key(pauses):
    lost, held = httpx2.ReadError("reset"), refusal(409, "idempotency_key_in_use")
    server, requests = server_that(ok(), lost, Response(502, text="<html>"), held, ok())
    server.job("job")

    assert server.submit({}) == {"id": "job"}
    keys = [request.headers["idempotency-key"] for request in requests[1:]]
    assert keys == [keys[0]] * 4


def test_a_repeated_upload_starts_from_the_first_byte(pauses, tmp_path):
    (tmp_path / "a.wav").write_bytes(b"audio")
    server, requests = server_that(refusal(503, "unavailable", 5), ok())

    server.upload(tmp_path / "a.wav", "a.wav", print)

    assert ([request.content for request in requests], pauses) == ([b"audio"] * 2, [5])


def test_patience_runs_out(pauses):
    server, _ = server_that(ok(), AWAY)
    server.job("job")

    with pytest.raises(Unavailable, match="Gave up"):
        server.job("job")
    assert sum(pauses) == pytest.approx(60)


def test_a_quota_is_not_waited_for(pauses):
    server, _ = server_that(refusal(429, "quota_exceeded", 30))

    with pytest.raises(LimitReached):
        server.submit({})
    assert pauses == []


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (AWAY, "Cannot reach http://test: Connection refused"),
        (Response(200, text="<html>"), "not seem to be an earmark server"),
        (Response(200, json={"hello": 1}), "not seem to be an earmark server"),
        (Response(404, json={"detail": "Not Found"}), "not seem to be an earmark server"),
        (Response(301, headers={"Location": "https://test/"}), "redirects to https://test/"),
    ],
)
def test_a_wrong_address_is_refused_at_once(pauses, answer, cause):
    server, requests = server_that(answer)

    with pytest.raises(EarmarkError, match=cause):
        server.revision_of("default")
    assert len(requests) == 1
