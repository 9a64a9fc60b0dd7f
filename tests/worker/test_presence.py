import subprocess
import sys

import pytest
from filelock import FileLock

from earmark.domain.errors import Unavailable
from earmark.worker.presence import Presence

HOLDER = """
import pathlib, sys
from filelock import FileLock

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


def test_a_process_paused_with_the_folders_lock_stalls_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr("earmark.worker.presence._LOCK_SECONDS", 0.01)
    (tmp_path / "dead.alive").touch()
    presence, released = Presence(tmp_path, "worker"), []
    with FileLock(tmp_path / "door.lock"):
        presence.arrive()
        presence.release_dead(released.append)
        presence.leave(holding_jobs=False)
    assert released == []
    presence.release_dead(released.append)
    assert released == ["dead"]
