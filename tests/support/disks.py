"""A small file system that a test can really fill."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from tests.support import needs, unavailable


@contextmanager
def small_disk(folder, megabytes=24):
    needs("a mounted file system")
    if sys.platform != "linux":
        pytest.skip("tmpfs is Linux's")
    folder.mkdir(exist_ok=True)
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        unavailable("Only root can mount a file system")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    with (folder / "filler").open("ab", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(1 << 16))
    assert os.statvfs(folder).f_bavail == 0
