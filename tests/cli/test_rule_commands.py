"""Each test that needs calls runs on the home and through its server."""

import json

import pytest
from typer.testing import CliRunner

import earmark
from earmark.app import App
from earmark.cli import app
from earmark.cli.rules_options import checked_rule, given_rule
from earmark.domain.errors import InvalidRequest, NotFound
from tests.support.spoken import CANCELLING, ORDERING, spoken_call

RULE = {"phrases": ["très bien"], "within": 15}
TYPED = json.dumps(RULE, indent=2, ensure_ascii=False)


@pytest.fixture
def call(api):
    spoken_call(api, api.client(), "b.wav", ORDERING, team="blue")
    return spoken_call(api, api.client(), "a.wav", CANCELLING, team="red")[1]


@pytest.fixture
def places(api, call, monkeypatch):
    monkeypatch.delenv("EARMARK_DATABASE_URL", raising=False)
    monkeypatch.setenv("EARMARK_HOME", str(api.app.settings.home))
    monkeypatch.setenv("EARMARK_EMBEDDING_MODEL", "none")
    return {"home": ["--tenant", "acme"], "server": ["--server", api.url, "--key", api.key()]}


@pytest.fixture(params=["home", "server"])
def rule(request, places):
    return lambda *arguments, **more: run("rule", *arguments, *places[request.param], **more)


def run(*arguments, input=None):
    done = CliRunner().invoke(app, arguments, input, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_a_rule_is_set_by_flags_shown_copied_and_deleted(rule):
    phrases = "--phrase goodbye --phrase bye --not-said --role agent --within 20 --of end"
    others = "--figure agent_share --above 0 --metadata team=red --metadata team=blue"
    rule("set", "abrupt", *phrases.split(), *others.split(), "--description", "[b]Rude")

    shown = rule("show", "abrupt")
    assert "the agent does not say “goodbye” or “bye” in the last 20 s" in shown
    assert "and agent_share is above 0" in shown
    assert "and team is red or blue" in shown
    assert "[b]Rude" in rule("list")

    printed = rule("show", "abrupt", "--json")
    copy = json.loads(rule("set", "copy", "--file", "-", "--within", "5", "--json", input=printed))
    assert checked_rule(copy) == checked_rule(json.loads(printed)) | {"within": 5}
    rule("delete", "abrupt")
    assert [json.loads(line)["name"] for line in rule("list", "--json").splitlines()] == ["copy"]
    with pytest.raises(NotFound):
        rule("show", "abrupt")


def test_a_preview_shows_the_evidence_and_saves_nothing(rule):
    shown = rule("preview", "--starter", "cancellation")

    assert "a.wav" in shown
    assert "Customer: " in shown
    assert shown.endswith("It matches 1 of 2 calls.\n")
    assert "0 of 1 call." in rule("preview", "--phrase", "cancel", "--metadata", "team=blue")
    assert rule("list", "--json") == ""


def test_the_home_and_the_server_print_the_same_and_speech_stays_text(api, places):
    hostile = [(0, 4, 1, "I want to cancel \x1b]0;x\x07my [bold]plan\u202e.")]
    _, call = spoken_call(api, api.client(), "\x1b[2J.wav", hostile)
    saved = run("rule", "set", "leaving", "--starter", "cancellation", *places["home"])
    run("rule", "set", "short", "--figure", "seconds", "--below", "10", *places["home"])
    assert "3 of 3 calls" in saved

    for command in (
        ["rule", "list"],
        ["rule", "show", "leaving"],
        ["rule", "preview", "leaving"],
        ["calls", "insights", call],
    ):
        for form in (["--json"], []):
            here, there = (run(*command, *form, *place) for place in places.values())
            assert here == there != ""
            assert not {"\x1b", "\x07", "\u202e"} & set(here)
    assert "[bold]plan" in here
    assert "Rule short: matched\n  seconds is 4.0 s" in here


def test_a_filter_by_rule_on_a_home_first_evaluates_what_waits(api, call, places):
    with earmark.Client(api.url, api.key()) as client:
        client.set_rule("leaving", {"phrases": ["cancel"]})
        assert [each["progress"] for each in client.rules()] == [{"evaluated": 0, "total": 2}]
        listed = run("calls", "list", "--rule", "leaving", "--json", *places["home"])
        assert json.loads(listed)["id"] == call

        client.set_rule("ordering", {"phrases": ["kettle"]})
        page = json.loads(run("search", "I", "--rule", "ordering", "--json", *places["home"]))
        assert [hit["name"] for hit in page["results"]] == ["b.wav"]
        assert client.insights(call)["rules"]["ordering"]["matched"] is False


def test_an_interrupted_backfill_keeps_its_results_and_carries_on(places, monkeypatch):
    command = ["rule", "set", "leaving", "--phrase", "cancel", *places["home"]]
    update = App.update_insights

    def interrupt(progress):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("earmark.insights.evaluating.CALLS_A_BATCH", 1)
        patch.setattr(App, "update_insights", lambda app, tenant, _: update(app, tenant, interrupt))
        stopped = CliRunner().invoke(app, command)

    assert (stopped.exit_code, "carry on" in stopped.stderr) == (130, True)
    assert "1 of 2 calls" in run("rule", "list", *places["home"])
    assert "2 of 2 calls" in run(*command)


def test_a_rule_by_meaning_says_that_it_waits_for_the_model(places):
    command = ["rule", "set", "leaving", "--phrase", "I am leaving", "--meaning", *places["home"]]

    done = CliRunner().invoke(app, command)

    assert "0 of 2 calls" in done.stdout
    assert "earmark models pull embedding" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "rule.json").write_text(TYPED, encoding, newline="\r\n")

    assert given_rule(file=str(tmp_path / "rule.json")) == RULE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TYPED.replace("15", "15,"), "Remove the comma after the last item, on line 5"),
        (TYPED.replace('bien"', 'bien",'), "Remove the comma after the last item, on line 3"),
        (TYPED.replace("],", "]"), "Line 5, column 3: Expecting ','"),
        (TYPED.replace('"within"', "“within”"), "Line 5, column 3: Use straight"),
        (f"```json\n{TYPED}\n```", "Line 1, column 1: Remove the ``` lines"),
        (f"// Mine\n{TYPED}", "Line 1, column 1: JSON has no comments"),
    ],
)
def test_a_fault_in_a_file_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "rule.json").write_text(text, "utf-8")

    with pytest.raises(InvalidRequest, match=message):
        given_rule(file=str(tmp_path / "rule.json"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Say what the rule looks for"),
        (["--starter", "greting"], "Choose from greeting"),
        (["--file", "missing.json"], "Cannot read missing.json"),
        (["--file", "-", "--starter", "greeting"], "not both"),
        (["--phrase", "hello", "--metadata", "team"], "KEY=VALUE"),
        (["--phrase", "hello", "--within", "0"], "more than 0"),
    ],
)
def test_a_wrong_rule_is_refused_before_a_home_is_made(tmp_path, monkeypatch, arguments, message):
    monkeypatch.setenv("EARMARK_HOME", str(tmp_path / "home"))

    with pytest.raises(InvalidRequest, match=message):
        run("rule", "set", "wrong", *arguments)
    assert not (tmp_path / "home").exists()
