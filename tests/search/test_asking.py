"""Over HTTP and on the command line, with the real models and a mock chat server."""

import json

import pytest
from typer.testing import CliRunner

from earmark import cli
from earmark.background.schedule import index_now
from earmark.domain.calls import CallFilter
from earmark.domain.engine import Finished
from earmark.domain.errors import InvalidRequest
from earmark.domain.tenants import Role
from earmark.domain.transcript import Segment
from earmark.settings import Settings
from tests.support.chat import running_chat, saying
from tests.support.embedding import default_embedder, default_reader
from tests.support.queue import claim, submit
from tests.support.service import refusal

FEE = "The early exit fee on your broadband contract is ninety-four pounds."
GAS = "There is a smell of gas in the cupboard under the stairs."
QUESTION = "What does it cost to leave my internet provider early?"
KEY = "sk-very-secret"


def add_call(store, text, tenant="acme"):
    job = submit(store, tenant)
    store.leases.complete(claim(store), [Segment(72, 80, text, "Agent")], Finished("en", 90, 90))
    return job


@pytest.fixture
def start(start_api):
    def start(**settings):
        default_embedder(), default_reader()
        api = start_api(**settings)
        api.fee_job = add_call(api.store, FEE)
        add_call(api.store, GAS)
        add_call(api.store, "Leaving our broadband early is free.", "other")
        index_now(api.store, api.app.embedder())
        return api

    return start


def ask(api, question=QUESTION, **fields):
    client = api.client(role=Role.READ)
    return client.post("/v1/ask", json={"question": question, **fields})


def codes(answer):
    return [notice["code"] for notice in answer["notices"]]


def test_a_reader_gets_its_own_passages_with_job_and_time_or_is_told_there_are_none(start):
    api = start()
    answer = ask(api).json()
    assert (answer["found"], answer["answer"], codes(answer)) == (True, None, [])
    assert [(p["job"], p["start"], p["text"]) for p in answer["passages"]] == [
        (api.fee_job, 72, FEE)
    ]
    [short], [call] = answer["answers"], answer["calls"]
    assert (short["text"], short["passage"], short["call"]) == (
        "ninety-four pounds",
        1,
        call["call"],
    )
    for none in (ask(api, "Who won the world cup?"), ask(api, speaker="Caller"), ask(api, "?\0")):
        answer = none.json()
        assert (answer["found"], answer["passages"], codes(answer)) == (False, [], ["no_answer"])
    for wrong in (ask(api, " "), ask(api, "x" * 2001), ask(api, limit=0), ask(api, speakr="A")):
        assert refusal(wrong)[0] == 422


def test_without_a_model_it_goes_by_words_and_says_so(start):
    api = start(embedding_model="none", reading_model="none")
    answer = ask(api, "What is the exit fee?").json()
    assert ([p["text"] for p in answer["passages"]], answer["answers"]) == ([FEE], [])
    assert codes(answer) == ["words_only", "no_short_answers"]
    assert not ask(api, "What is the exit fee on Ada's broadband contract?").json()["found"]
    assert not ask(api, "What is the parking fee at the airport?").json()["found"]


def test_the_command_quotes_and_cites(start, monkeypatch):
    api = start()
    monkeypatch.setenv("EARMARK_HOME", str(api.app.settings.home))

    def run(*arguments):
        return CliRunner().invoke(cli.app, ["ask", "--tenant", "acme", *arguments]).stdout

    assert f"ninety-four pounds\n[1] call.wav  1:12  Agent  {api.fee_job}\n“{FEE}”" in run(QUESTION)
    assert "No answer" in run("Who", "won", "the", "world", "cup?")
    assert json.loads(run(QUESTION, "--json")).keys() == ask(api).json().keys()

    monkeypatch.setenv("EARMARK_SERVER", "not a server")
    assert FEE in run(QUESTION, "--job", api.fee_job, "--role", "agent", "--min-seconds", "60")
    assert "No answer" in run(QUESTION, "--name", "another")
    server = "--server", api.url, "--key", api.key("acme", Role.READ)
    assert CliRunner().invoke(cli.app, ["ask", QUESTION, *server]).stdout == run(QUESTION)
    assert "\nThese lines come closest.\n\n[1] " in run("Why is the internet contract so slow?")


@pytest.fixture
def chat(start):
    with running_chat() as server:
        settings = {"chat_model": "m", "chat_api_key": KEY, "chat_timeout_seconds": 2}
        server.api = start(chat_url=server.url, **settings)
        yield server


@pytest.mark.parametrize("thoughts", ["<think>Hm, 7.</think>", "Hm,\n7.\n</think>\n"])
def test_a_chat_server_writes_from_the_passages_alone(chat, thoughts):
    chat.reply = saying(f"{thoughts} The exit fee is ninety-four pounds [1].")
    answer = ask(chat.api).json()
    assert answer["answer"] == "The exit fee is ninety-four pounds [1]."
    assert answer["citations"] == [{"passage": 1, "job": chat.api.fee_job, "start": 72, "end": 80}]

    assert not ask(chat.api, "Who won the world cup?").json()["found"]
    [(path, authorization, body)] = chat.requests
    assert (path, authorization, body["model"]) == ("/v1/chat/completions", f"Bearer {KEY}", "m")
    assert json.loads(body["messages"][-1]["content"]) == {
        "question": QUESTION,
        "passages": [{"number": 1, "text": FEE}],
    }


def test_a_call_that_waits_to_be_redacted_is_not_sent_to_the_chat_server(chat):
    chat.api.store.redactions.request("acme", CallFilter(job=chat.api.fee_job), ["name"])

    answer = ask(chat.api).json()

    assert (answer["answer"], codes(answer), chat.requests) == (None, ["awaiting_redaction"], [])
    assert [passage["text"] for passage in answer["passages"]] == [FEE]


def test_the_passages_are_quoted_whatever_the_chat_server_does(chat, caplog):
    for reply, code in [
        (saying("The exit fee is ninety-four pounds [2]."), "answer_unsupported"),
        (saying("The exit fee is 12 pounds [1]."), "answer_unsupported"),
        (saying("NO_ANSWER"), "no_answer"),
        (saying("The exit fee is [1]", finish_reason="length"), "chat_failed"),
        (saying(None), "chat_failed"),
        (saying("a" * 2_000_000), "chat_failed"),
        (lambda: (200, "<html>"), "chat_failed"),
        (lambda: (401, f"Bad key {KEY}"), "chat_failed"),
        (lambda: None, "chat_failed"),
        (lambda: chat.closing.wait() and None, "chat_failed"),
    ]:
        chat.reply = reply
        response = ask(chat.api)
        answer = response.json()
        assert (answer["answer"], answer["citations"], codes(answer)) == (None, [], [code])
        assert [passage["text"] for passage in answer["passages"]] == [FEE]
        assert answer["found"] == (code != "no_answer")
        assert KEY not in response.text + caplog.text


def test_a_chat_server_needs_a_model():
    with pytest.raises(InvalidRequest, match="EARMARK_CHAT_MODEL"):
        Settings(chat_url="http://127.0.0.1:1/v1")
