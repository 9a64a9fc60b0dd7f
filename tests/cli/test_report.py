"""The command runs in this process, on a home or on the API that serves that home."""

import csv
import io
import json

import pytest
from typer.testing import CliRunner

from earmark import Client
from earmark.cli import app, common
from earmark.domain.engine import Finished
from earmark.domain.errors import InvalidRequest
from earmark.domain.rules import Condition
from earmark.domain.transcript import Segment
from tests.support.queue import claim, submit
from tests.support.service import refusal


def add_calls(api):
    for agent, text in [("Ada", "good morning"), ("Ada", "what"), ("[b]\x1b", "what"), (None, "")]:
        submit(api.store, metadata={"agent": agent})
        said = [Segment(0, 3, text, "Agent", 0, speech=((0, 3),))]
        said.append(Segment(4, 5, "hi", "Customer", 1, speech=((4, 5),)))
        if text:
            api.store.leases.complete(claim(api.store), said, Finished("en", 6, 6))
    api.app.rules.put("acme", "greeting", Condition(phrases=("good morning",)))


@pytest.fixture(params=["home", "server"])
def report(request, api, monkeypatch):
    monkeypatch.setenv("EARMARK_HOME", str(api.app.settings.home))
    monkeypatch.delenv("EARMARK_DATABASE_URL", raising=False)
    monkeypatch.setenv("NO_PROXY", "*")
    add_calls(api)
    place = ["--tenant", "acme"]
    if request.param == "server":
        api.app.update_insights("acme")
        place = ["--server", api.url, "--key", api.key()]

    def run(*arguments):
        return CliRunner().invoke(app, ["report", *place, *arguments], catch_exceptions=False)

    return run


def test_the_table_json_and_csv_say_the_same(report, tmp_path):
    table = report("--by", "agent", "--figure", "agent_share")
    assert [line.split() for line in table.stdout.splitlines()[-4:]] == [
        ["[b]\ufffd", "1", "75%", "0%"],
        ["Ada", "2", "75%", "50%"],
        ["(none)", "1", "-", "-"],
        ["All", "calls", "4", "75%", "33%"],
    ]
    assert "Without a transcript, and so without figures: 1 call." in table.stderr

    [ada] = json.loads(report("--by", "agent", "--rule", "greeting", "--json").stdout)["rows"]
    assert (ada["calls"], ada["filter"]) == (1, "metadata=agent%3DAda&rule=greeting")

    report("--by", "agent", "--out", str(tmp_path / "agents.csv"))
    written = (tmp_path / "agents.csv").read_bytes()
    assert report("--by", "agent", "--out", "-").stdout_bytes == written
    rows = csv.DictReader(io.StringIO(written.decode("utf-8-sig")))
    assert [row["rule_greeting_matched"] for row in rows] == ["0", "1", "0", "1"]


def test_a_wrong_key_figure_zone_or_rule_is_explained(report):
    assert "Report by agent, day or week." in report("--by", "Agent").stderr
    for flag, message in [("--figure", "agent_share"), ("--timezone", "UTC"), ("--rule", "nope")]:
        with pytest.raises(InvalidRequest, match=message):
            report(flag, "nope")


def test_every_figure_fits_a_terminal_of_80_columns(report, monkeypatch):
    monkeypatch.setattr(type(common.console()), "width", 80)
    lines = report("--by", "agent", "--figure", "all").stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert sum(len(line.split()) - 1 for line in lines if line.startswith("Ada")) >= 19
    assert "interruptions" in " ".join(lines).split()


def test_over_http_a_rows_filter_lists_its_calls(api):
    add_calls(api)
    client = api.client()
    with Client(api.url, api.key()) as python:
        found = python.report("agent")
        assert len([*python.calls(without="agent")]) == 1
    assert (found.total.unevaluated, found.total.untranscribed) == (3, 1)
    listed = [client.get(f"/v1/calls?{row.filter}").json()["calls"] for row in found.rows]
    assert [*map(len, listed)] == [row.calls for row in found.rows] == [1, 2, 1]
    assert client.get("/v1/reports/keys").json() == {"keys": ["agent"]}
    as_csv = client.get("/v1/reports?by=day&format=csv")
    assert as_csv.headers["content-type"].startswith("text/csv")
    assert len(as_csv.text.splitlines()) == 3
    for query in ("by=", "by=day&timezone=../etc", "without=%20", "agent=Ada"):
        assert refusal(client.get(f"/v1/reports?{query}")) == (422, "invalid_request")
