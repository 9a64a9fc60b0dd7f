"""docs/commands.md, which cog generates from `--help`."""

import os
import re
import subprocess
import sys

import typer
from cogapp import Cog

from earmark.cli import app, serve
from tests.support.commands import ROOT

PAGE = ROOT / "docs" / "commands.md"


def walk(command, path="earmark"):
    yield path, command
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from walk(subcommand, f"{path} {name}")


def test_page_has_every_command_and_option():
    sections = dict(re.findall(r"^## (.+)\n\n```\n([^`]+(?:`[^`]+)*)```", PAGE.read_text(), re.M))
    commands = dict(walk(typer.main.get_command(app)))

    assert sections.keys() == commands.keys()
    for path, command in commands.items():
        flags = {name for each in command.params for name in each.opts if name.startswith("--")}
        assert flags <= set(re.findall(r"--[\w-]+", sections[path])), path


def test_check_fails_when_an_option_changes(monkeypatch):
    check = ["cog", "--check", str(PAGE)]
    assert Cog().main(check) == 0, "Run `cog -r docs/commands.md`."

    other_port = tuple(8001 if value == 8000 else value for value in serve.serve.__defaults__)
    monkeypatch.setattr(serve.serve, "__defaults__", other_port)

    assert Cog().main(check) == 5  # cog's status for a file that is out of date.


def test_page_does_not_depend_on_the_terminal_or_the_environment():
    environment = {
        "COLUMNS": "40",
        "TERMINAL_WIDTH": "40",
        "FORCE_COLOR": "1",
        "LC_ALL": "C",
        "EARMARK_MODEL": "base",
        "EARMARK_SERVER": "http://127.0.0.1:1",
        "EARMARK_API_KEY": "secret",
    }

    command = [sys.executable, "-m", "cogapp", PAGE]
    printed = subprocess.check_output(command, env=os.environ | environment, text=True)

    assert printed == PAGE.read_text()
