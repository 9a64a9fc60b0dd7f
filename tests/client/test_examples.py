import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import unavailable
from tests.support.commands import PATIENCE, ROOT
from tests.support.engines import counted, write_recording


@pytest.mark.parametrize(
    ("program", "script"),
    [(sys.executable, "batch_client.py"), ("node", "batch_client.mjs")],
    ids=["python", "node"],
)
def test_example_client_accounts_for_every_file(working, tmp_path, program, script):
    if not shutil.which(program):
        unavailable("Node.js is not installed.")
    key = working.key()
    working.store.tenants.update("acme", monthly_minutes=1)
    for name, seconds in {"a.wav": 2, "b.wav": 3, "long.wav": 61}.items():
        write_recording(tmp_path / name, seconds)
    (tmp_path / "notes.wav").write_text("These are only notes.")

    done = subprocess.run(
        [program, ROOT / "examples" / script, "a.wav", "notes.wav", "long.wav", "b.wav"],
        env=os.environ | {"EARMARK_SERVER": working.url, "EARMARK_API_KEY": key},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )

    lines = {line["file"]: line for line in map(json.loads, done.stdout.splitlines())}
    assert (done.returncode, len(lines)) == (1, 4), done.stderr
    assert [lines[name]["text"] for name in ("a.wav", "b.wav")] == [counted(2), counted(3)]
    assert "not audio" in lines["notes.wav"]["error"]
    assert "quota" in lines["long.wav"]["error"]
