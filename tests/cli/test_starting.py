"""A service that cannot start names the cause in one line. Every address is on loopback."""

import socket
import sys

import pytest

from earmark import cli
from earmark.app import App

FAULTS = [
    ("EARMARK_HOME", "{folder}/file", "it is a file"),
    ("EARMARK_HOME", "~no-such-user/home", "EARMARK_HOME"),
    ("EARMARK_LEASE_SECONDS", "soon", "EARMARK_LEASE_SECONDS"),
    ("EARMARK_MODEL", "huge", "no model or folder 'huge'"),
    ("EARMARK_EMBEDDING_MODEL", "a b", "no embedding model or folder 'a b'"),
    ("EARMARK_DATABASE_URL", "postgresql://me:secret@{closed}/db", "Connection refused"),
    ("EARMARK_DATABASE_URL", "postgresql://me:secret@{closed}/db?ssl=true", 'option "ssl"'),
    ("EARMARK_DATABASE_URL", "sqlite:///{folder}/db?timeout=soon", "'soon'"),
    ("EARMARK_BROKER_URL", "http://me:secret@{closed}", "EARMARK_BROKER_URL"),
    ("EARMARK_BROKER_URL", "amqps://{closed}/?ssl_options={{'ca_certs':'/none'}}", "TLS file"),
    ("EARMARK_STORAGE_URL", "ftp://{closed}", "The storage URL"),
    ("EARMARK_STORAGE_URL", "{folder}/file", "/file is a file"),
    ("EARMARK_STORAGE_URL", "~no-such-user/audio", "home directory"),
]


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, and gives the one line that it prints."""
    monkeypatch.setenv("EARMARK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("EARMARK_MODEL", "tiny")
    monkeypatch.setattr(cli, "_stop_on_signals", lambda: None)
    monkeypatch.setattr("earmark.cli.logs.log_as_json", lambda: None)
    monkeypatch.setattr(App, "prepare_model", lambda *_: pytest.fail("It started."))
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    (tmp_path / "file").touch()

    def refusal(*arguments):
        monkeypatch.setattr(sys, "argv", ["earmark", *map(str, arguments)])
        with pytest.raises(SystemExit, match=r"^[12]$"):
            cli.main()
        [line] = capsys.readouterr().err.splitlines()
        return line

    return refusal


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize("command", [("serve", "--port", 0), ("worker",)], ids=["serve", "worker"])
@pytest.mark.parametrize(("name", "value", "cause"), FAULTS)
def test_a_wrong_setting_is_one_line(
    refusal, tmp_path, closed_port, monkeypatch, command, name, value, cause
):
    monkeypatch.setenv(name, value.format(folder=tmp_path, closed=f"127.0.0.1:{closed_port}"))

    line = refusal(*command)

    assert cause in line
    assert "secret" not in line


def test_an_address_that_cannot_be_had_is_one_line(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in refusal("serve", "--port", taken.getsockname()[1])
    assert "Cannot listen on ééé" in refusal("serve", "--host", "é" * 70)
