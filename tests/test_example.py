"""`python run.py example`, with its commands parsed but not run."""

import os

import typer

import run
from earmark.cli import app


def test_its_commands_are_valid_and_keep_out_of_the_users_home_and_server(tmp_path, monkeypatch):
    theirs = {"HOME": "/theirs", "DATABASE_URL": "postgresql://theirs", "SERVER": "http://theirs"}
    monkeypatch.setattr(os, "environ", {f"EARMARK_{name}": v for name, v in theirs.items()})
    monkeypatch.setattr(run, "ROOT", tmp_path)
    monkeypatch.setattr(run, "call_named", lambda name: name)
    root, parsed = typer.main.get_command(app), {}

    def parse(tool, *arguments):
        if tool == "earmark":
            assert os.environ == {"EARMARK_HOME": str(tmp_path / "examples/output/home")}
            command, rest = root, [*map(str, arguments)]
            while hasattr(command, "commands"):
                command = command.commands[rest.pop(0)]
            parsed[command.name] = command.make_context(command.name, rest).params

    monkeypatch.setattr(run, "require", parse)

    assert run.example(("--model", "base")) == 0
    assert [*parsed] == ["transcribe", "show", "set", "insights", "report"]
    assert parsed["transcribe"]["model"] == "base"
