import json
import logging
import os
import pty
import re
from contextlib import suppress
from pathlib import Path

import pytest
from typer.testing import CliRunner

from earmark import cli
from earmark.billing.publisher import publish
from earmark.cli.common import printable, show_uncaught
from earmark.cli.logs import _Retries
from earmark.cli.summary import Summary
from earmark.domain.engine import Finished
from earmark.domain.transcript import Segment
from tests.support.commands import PATIENCE
from tests.support.engines import write_recording
from tests.support.queue import claim


def test_a_json_line_stays_whole_above_the_bar(earmark, tmp_path):
    write_recording(tmp_path / "call.wav")
    screen, terminal = pty.openpty()
    narrow = {"TERM": "xterm", "COLUMNS": "60"}
    process = earmark.start(
        "transcribe", "call.wav", "--json", env=narrow, stdout=terminal, stderr=terminal
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # How Linux says that the other end has closed.
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)

    assert process.wait(PATIENCE) == 0
    [line] = re.findall(r'{"input".*', shown.decode())
    assert json.loads(line)["status"] == "succeeded"


def test_a_stop_during_the_search_does_not_say_that_nothing_was_found(capsys):
    Summary(Path("out"), str, as_json=False).close()

    assert capsys.readouterr() == ("", "")


HOSTILE = "a\x1b]0;title\x07\x9b2J\u202e\u2066\u2028\rz"
CONTROLS = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@pytest.mark.slow
def test_no_command_prints_a_control_character_of_a_name_or_a_transcript(api, monkeypatch):
    monkeypatch.setenv("EARMARK_HOME", str(api.app.settings.home))
    monkeypatch.setenv("EARMARK_EMBEDDING_MODEL", "none")
    name = {"name": f"{HOSTILE}.wav", "external_id": HOSTILE}
    job = api.submit(api.client("local"), **name).json()["id"]
    said = Segment(0, 3, f"{HOSTILE} refund", HOSTILE, 0)
    api.store.leases.complete(claim(api.store), [said], Finished("en", 3, 3))
    publish(api.store)

    for command in (
        ["jobs", "list"],
        ["jobs", "show", job],
        ["search", "refund"],
        ["ask", "refund"],
    ):
        for as_json in ([], ["--json"]):
            printed = CliRunner().invoke(cli.app, command + as_json).output
            assert "]0;title" in printed, command
            assert not CONTROLS.search(printed), command


@pytest.mark.parametrize(
    "arguments",
    [[HOSTILE], [f"--{HOSTILE}"], ["audit", HOSTILE], ["transcribe", f"--{HOSTILE}.wav"]],
)
def test_a_usage_error_prints_its_argument_as_text(arguments):
    done = CliRunner().invoke(cli.app, arguments)

    assert (done.exit_code, "]0;title" in done.output) == (2, True)
    assert not CONTROLS.search(done.output)


def test_traces_are_printed_as_text(capsys):
    error = OSError(HOSTILE)
    show_uncaught(OSError, error, None)
    _Retries().emit(logging.makeLogRecord({"trace": f"Traceback\n{error}"}))

    printed = capsys.readouterr().err
    assert printed.count("]0;title") == 2
    assert not CONTROLS.search(printed)


def test_writing_that_needs_joiners_and_direction_marks_is_kept():
    text = "می\u200cخواهم\u200f 👩\u200d💻"
    assert printable(text) == text
