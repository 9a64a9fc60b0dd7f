import subprocess
import sys

import pytest

from earmark.domain.errors import Unavailable
from earmark.worker.presence import Presence

HOLDER = """
import pathlib, sys
from earmark.worker.presence import Presence
presence = Presence(pathlib.Path(sys.argv[1]), "worker")
presence.arrive()
print(presence.name, flush=True)
input()
"""


def test_a_process_is_forgotten_only_when_dead_and_until_its_jobs_are_taken_back(tmp_path):
    neighbour, buried = Presence(tmp_path, "worker"), []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], **pipes) as holder:
        name = holder.stdout.readline().strip()
        neighbour.release_dead(buried.append)
        assert buried == []
        holder.kill()

    def database_is_down(name):
        raise Unavailable("Down.")

    with pytest.raises(Unavailable):
        neighbour.release_dead(database_is_down)
    neighbour.release_dead(buried.append)
    neighbour.release_dead(buried.append)

    assert buried == [name]
