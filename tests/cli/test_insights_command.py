import pytest
from typer.testing import CliRunner

from earmark.cli import app
from tests.insights.test_written_summary import LINES, REASON, REPLY, transcribed
from tests.support.chat import running_chat, saying


@pytest.fixture
def chat():
    with running_chat() as server:
        server.reply = saying(REPLY)
        yield server


@pytest.mark.parametrize("place", ["home", "server"])
def test_the_summary_is_written_if_a_chat_server_is_set(start_api, chat, monkeypatch, place):
    settings = {"chat_url": chat.url, "chat_model": "small"}
    api = start_api(**settings)
    client = api.client()
    transcribed(api.store)
    [call] = client.get("/v1/calls").json()["calls"]
    monkeypatch.delenv("EARMARK_DATABASE_URL", raising=False)
    for name, value in (settings | {"home": api.app.settings.home}).items():
        monkeypatch.setenv(f"EARMARK_{name.upper()}", str(value))
    places = {"home": ["--tenant", "acme"], "server": ["--server", api.url, "--key", api.key()]}

    shown = CliRunner().invoke(app, ["calls", "insights", call["id"], *places[place]]).stdout

    assert REASON in shown
    assert f"0:05  Customer: “{LINES[1][1]}”" in shown
    assert len(chat.requests) == 1
