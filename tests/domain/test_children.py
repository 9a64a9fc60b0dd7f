import os
import subprocess
import sys

from earmark.domain import children

CHILD = """
import sys
from earmark.domain.children import take_pipes

requests, replies = take_pipes()
print("A library's chatter", flush=True)
replies.write(repr((sys.stdin.read(), requests.read())).encode())
replies.flush()
"""


def test_libraries_in_a_child_cannot_reach_its_pipes(tmp_path, monkeypatch):
    (tmp_path / "chatty.py").write_text(CHILD)
    monkeypatch.syspath_prepend(tmp_path)

    replies, _ = children.start_child("chatty", {}).communicate(b"request")

    assert replies == repr(("", b"request")).encode()


def test_windows_gets_flags_in_place_of_the_calls_that_it_lacks(monkeypatch):
    new_group, below_normal = 0x200, 0x4000
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        windows.delattr(os, "nice", raising=False)
        windows.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", new_group, raising=False)
        windows.setattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", below_normal, raising=False)
        windows.setattr(subprocess, "Popen", lambda *_, creationflags, **__: creationflags)
        children.lower_priority(10)
        flags = [children.start_child("any", {}, niceness) for niceness in (0, 10)]

    assert flags == [new_group, new_group | below_normal]
