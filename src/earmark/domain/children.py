"""Starting a child process that talks to its parent over pipes, on every platform."""

import os
import subprocess
import sys
from collections.abc import Mapping
from typing import BinaryIO


def start_child(
    module: str, environment: Mapping[str, str], niceness: int = 0
) -> subprocess.Popen[bytes]:
    """Start a module that Ctrl-C does not reach, so that its parent can hand its work back."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP
        flags |= subprocess.BELOW_NORMAL_PRIORITY_CLASS if niceness else 0
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, str(niceness)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment},
        # Not a new session: Linux may share the CPU evenly between sessions, whatever their
        # niceness. Windows ignores this argument.
        process_group=0,
        creationflags=flags,
    )


def lower_priority(niceness: int) -> None:
    """Call in the child before any thread starts: on Linux each has its own, and inherits it."""
    if sys.platform != "win32" and niceness:
        os.nice(niceness)


def take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Return a child's pipes from and to its parent, moved out of the reach of libraries.

    Whatever a library prints must not land among the replies. And on Windows, a library that
    inspects standard input as it loads would wait for the thread that is reading it.
    """
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    return pipes
