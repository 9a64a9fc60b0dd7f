"""The operator's commands. They run in this process, which saves a second for each."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from earmark.cli import app
from earmark.domain.errors import InvalidRequest, NotFound
from tests.support.service import client_for


@pytest.fixture
def run(api, monkeypatch):
    monkeypatch.setenv("EARMARK_HOME", str(api.app.settings.home))
    monkeypatch.setenv("EARMARK_MODEL", "tiny")
    monkeypatch.setenv("EARMARK_PROVIDERS", json.dumps({"second": {"url": api.url}}))
    monkeypatch.delenv("EARMARK_DATABASE_URL", raising=False)

    def run(line, status=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "--json" in line:
            return [json.loads(printed) for printed in result.stdout.splitlines()]
        return result.stdout

    return run


def send(api, name, tenant="acme"):
    return api.client(tenant).post("/v1/jobs", files={"file": api.audio(name)}).json()["id"]


def test_tenant_is_created_changed_suspended_and_resumed(run, api):
    [created] = run("tenant create acme --max-running 2 --max-queued 5 --json")
    assert created.keys() == {"tenant", "api_key"}
    assert api.store.keys.identify(created["api_key"]).tenant == created["tenant"] == "acme"

    [tenant] = run("tenant update acme --max-queued None --monthly-minutes 600 --json")

    assert (tenant["max_running"], tenant["max_queued"]) == (2, None)
    assert "suspended" in run("tenant suspend acme")
    assert "active" in run("tenant resume acme")
    assert "0.0 of 600" in run("tenant list")


def test_keys_are_shown_once_stored_hashed_and_revoked_by_id_or_by_themselves(run, api):
    reader = run("key create local --read-only --label reports").strip()
    [operator] = run("key create --operator --json")
    assert [key["role"] for key in run("key list --json")] == ["read", "operator"]
    assert reader not in run("key list local")
    stored = b"".join(path.read_bytes() for path in api.app.settings.home.glob("earmark.db*"))
    assert b"reports" in stored
    assert reader.encode() not in stored

    for secret, named, path in (
        (reader, reader, "/v1/jobs"),
        (operator["api_key"], operator["id"], "/metrics"),
    ):
        with client_for(api.url, secret) as client:
            assert client.get(path).status_code == 200
            run(f"key revoke {named}")
            assert client.get(path).status_code == 401


def test_price_reaches_the_ledger_exactly_and_a_change_spares_earlier_jobs(run, api):
    run("tenant create acme")
    run("profile set --tenant acme --price-per-minute 0.0060 --language en")
    send(api, "before.wav")
    run("profile set --tenant acme --price-per-minute none")
    send(api, "after.wav")
    api.work()

    prices = [str(entry.price_per_minute) for entry in api.store.ledger.entries("acme")]
    assert prices == ["0.0060", "None"]
    assert run("profile list --tenant acme --json")[0]["language"] == "en"


def test_storage_quota_prices_and_streamed_text_reach_the_commands(run, api):
    run("tenant create acme --max-storage '1.5 GiB' --model-prices 'Tiny=0.6, turbo=2'")
    job = send(api, "call.wav")
    api.store.charges.record_streamed("acme", job, 2)
    api.work(mishap="refuse")

    assert run("tenant list --json")[0]["storage"]["limit_bytes"] == 3 << 29
    assert "for acme: tiny=0.6, turbo=2" in run("tenant list")
    usage, story = run("usage --tenant acme"), run(f"jobs show {job} --tenant acme")
    assert "Storage: 48.0 kB of 1.6 GB" in usage
    assert "includes 2.000 s of text that was streamed" in usage
    assert "2.0 s billable for streamed text, 0.020000 at 0.6/min" in story


def test_profile_moves_to_a_provider_and_back(run):
    [remote] = run("profile set cloud --provider second --model whisper-1 --json")
    [kept] = run("profile set cloud --words --json")
    [back] = run("profile set cloud --provider none --json")
    [chosen] = run("profile default cloud --json")
    assert chosen == back | {"version": 3, "is_default": True}
    assert run("profile default --json") == [chosen]
    assert [each["is_default"] for each in run("profile list --json")] == [False, True]

    assert [(p["engine"], p["model"], p["words"]) for p in (remote, kept, back)] == [
        ("remote:second", "whisper-1", False),
        ("remote:second", "whisper-1", True),
        ("whisper", "tiny", True),
    ]


def test_wrong_calls_name_their_cause(run):
    for line, cause in {
        "tenant create acme --max-queued 1.5": "--max-queued takes a whole number",
        "tenant create acme --max-storage 1,5GB": "--max-storage takes a size",
        "tenant create acme --max-storage 9999PB": "storage quota lies between",
        "tenant create acme --model-prices tiny": "each model once",
        "tenant create acme --model-prices tiny=free": "A price has",
        "tenant update acme": "Give a limit",
        "tenant suspend acme": "no tenant named acme",
        "key create": "either a tenant's name or --operator",
        "key revoke key_0": "no such key",
        "profile set --price-per-minute 0,006": "no comma",
        "profile set --provider third": "EARMARK_PROVIDERS has: second",
        "profile set --provider second": "name for its model",
        "profile set --model base": "models allowed are: tiny",
        "jobs replay": "or --all",
        "jobs replay job_0 --since 2h": "not both",
        "jobs replay --since 3/4/26": "is no time",
        "jobs replay --tenant acme": "no tenant named acme",
    }.items():
        with pytest.raises((InvalidRequest, NotFound), match=cause):
            run(line)


def test_replay_does_what_its_dry_run_said_and_leaves_a_succeeded_job_alone(run, api):
    done = send(api, "done.wav")
    api.work()
    lost, fits, too_many = (send(api, f"{n}.wav") for n in range(3))
    other = send(api, "other.wav", "zenith")
    api.work(mishap="refuse")
    story = api.store.jobs.story("acme", done)
    stored = api.store.jobs.story("acme", lost).recording.storage_key
    (api.app.settings.home / "recordings" / stored).unlink()
    run("tenant update acme --max-queued 1")
    replay = "jobs replay --tenant acme --error-code unreadable_audio --since 1h --json"

    planned = run(f"{replay} --dry-run", status=1)
    assert api.store.overview.snapshot().dead_letters == {"unreadable_audio": 4}
    did = run(replay, status=1)

    for verdicts, status in ((planned, "would_queue"), (did, "queued")):
        assert [
            (v["job"], v["error"]["code"] if v["error"] else v["status"]) for v in verdicts
        ] == [
            (lost, "recording_missing"),
            (fits, status),
            (too_many, "queue_full"),
        ]
    assert run("jobs replay --before 2020-01-01T09:30Z --json") == []
    assert run("jobs replay --all --json", status=1)[-1]["job"] == other
    [refused] = run(f"jobs replay {done} --tenant acme --json", status=1)
    assert refused["error"]["code"] == "not_replayable"
    assert api.store.jobs.story("acme", done) == story
