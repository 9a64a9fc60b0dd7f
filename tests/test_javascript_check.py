"""The check of new JavaScript, run on a copy of the web client."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import needs, unavailable
from tests.support.commands import ROOT

CLIENT = "src/earmark/web/static/js"
USES_UNCHECKED_FILE = """\
import { Queue, rename } from "./old.js";

export const renamed = rename(new Queue("calls"), { to: "tasks" }).name;
"""
UNCHECKED_FILE = "export class Queue {}\nexport const rename = (queue) => null\n"


@pytest.fixture
def check(tmp_path):
    needs("npm's packages")
    if not (shutil.which("node") and shutil.which("npm")):
        unavailable("Node.js and npm are not installed.")
    for folder in (".ci", CLIENT.removesuffix("/js"), "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("output"))
    (ROOT / ".venv").mkdir(exist_ok=True)
    (tmp_path / ".venv").symlink_to(ROOT / ".venv")  # Biome and tsc are installed there.

    def check(files, **environment):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        command = [sys.executable, tmp_path / ".ci/javascript/check.py"]
        ended = subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True
        )
        return ended.returncode, ended.stdout + ended.stderr

    return check


def test_new_files_can_use_unchecked_ones_and_node_without_casts(check):
    script = 'import { argv } from "node:process";\n\nconsole.log(argv.length);\n'
    listed = (ROOT / ".ci/javascript/unchecked.txt").read_text() + f"{CLIENT}/old.js\n"
    files = {
        ".ci/javascript/unchecked.txt": listed,
        f"{CLIENT}/old.js": UNCHECKED_FILE,
        f"{CLIENT}/new.js": USES_UNCHECKED_FILE,
        "new.mjs": script,
    }

    status, printed = check(files)

    assert status == 0, printed


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        (f"{CLIENT}/new.js", "debugger;\n", "noDebugger"),
        ("examples/new.mjs", "export const  one = 1\n", "Formatter would have printed"),
        (".ci/new.mjs", "export const same = (value) => value;\n", "TS7006"),
        (f"{CLIENT}/new.js", 'export { missing } from "./format.js";\n', "TS2305"),
    ],
    ids=["lint", "format", "types", "unknown export"],
)
def test_a_bad_new_file_fails_wherever_it_is(check, name, text, complaint):
    status, printed = check({name: text})

    assert status == 1
    assert complaint in printed


@pytest.mark.parametrize(("ci", "expected"), [("", 0), ("true", 1)])
def test_without_node_the_check_is_skipped_but_fails_in_ci(check, ci, expected):
    status, printed = check({}, PATH="", CI=ci)

    assert status == expected
    assert "node and npm must be on the path" in printed
