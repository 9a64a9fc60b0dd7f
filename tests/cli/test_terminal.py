import json
import os
import pty
import re
from contextlib import suppress
from pathlib import Path

from earmark.cli.summary import Summary
from tests.support.commands import PATIENCE
from tests.support.engines import write_recording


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
