"""What Windows does differently, staged on any platform."""

import io
import mimetypes
import sys
from pathlib import Path

import pytest

from earmark import cli
from earmark.storage.spool import spooling


def test_redirected_output_holds_every_script(monkeypatch):
    redirected = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        windows.setattr(sys, "stdout", redirected)
        cli._write_utf8()
        print("会議", end="")

    assert redirected.buffer.getvalue() == "会議".encode()


def test_the_registry_does_not_choose_the_type_of_scripts(start_api):
    mimetypes.add_type("text/plain", ".js")

    answer = start_api().client().get("/static/js/main.js")

    assert answer.headers["Content-Type"].startswith("text/javascript")


def test_a_copy_that_windows_will_not_delete_does_not_hide_why_the_work_ended(
    tmp_path, monkeypatch
):
    def in_use(path, missing_ok):
        raise PermissionError(13, "It is being used by another process")

    monkeypatch.setattr(Path, "unlink", in_use)
    with pytest.raises(KeyboardInterrupt), spooling(tmp_path):
        raise KeyboardInterrupt
