import json

import pytest
from typer.testing import CliRunner

from earmark.cli import app
from earmark.domain.errors import InvalidRequest, Unavailable
from earmark.ops.doctor import run_checks
from tests.support.queue import CRASH, claim, submit


@pytest.fixture
def node(start_node, proxy, monkeypatch, tmp_path):
    node = start_node()
    monkeypatch.delenv("EARMARK_DATABASE_URL", raising=False)
    monkeypatch.setenv("EARMARK_HOME", str(node.settings.home))
    monkeypatch.setenv("EARMARK_MODELS", str(tmp_path / "no-models"))
    monkeypatch.setenv("EARMARK_BROKER_URL", proxy.url)
    return node


def broker(*arguments):
    result = CliRunner().invoke(app, ["broker", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_an_operator_fills_a_wiped_broker_again(node, queues):
    failed = submit(node.store)
    node.store.leases.fail(claim(node.store), CRASH, terminal=True)
    submit(node.store)
    assert broker("republish") == "Published 1 signal and 1 dead letter.\n"
    queues.wipe()
    assert broker("dead-letters") == "No dead letters.\n"

    again = broker("republish", "--dead-letters", "--json")

    assert json.loads(again) == {"signals": 1, "dead_letters": 1}
    counts = json.loads(broker("status", "--json"))["queues"]
    assert [found["messages"] for found in counts.values()] == [1, 0, 0, 1]
    assert json.loads(broker("dead-letters", "--json"))["job"] == failed
    assert CRASH.code in broker("dead-letters")  # Looking used nothing up.


def test_a_broker_that_is_down_is_reported_without_its_password(node, proxy):
    assert {f.subject: f.verdict for f in run_checks()}["Broker"] == "ok"
    proxy.cut()

    with pytest.raises(
        Unavailable, match=r"The broker at 127\.0\.0\.1:\d+ cannot be used"
    ) as error:
        broker("status")

    assert "guest" not in error.value.message
    assert {f.subject: f.verdict for f in run_checks()}["Broker"] == "fail"


def test_the_commands_need_a_broker(monkeypatch):
    monkeypatch.delenv("EARMARK_BROKER_URL", raising=False)
    with pytest.raises(InvalidRequest, match="EARMARK_BROKER_URL is not set"):
        broker("status")
