import csv
import io
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from sqlalchemy import insert

from earmark.db.schema import provider_calls
from earmark.domain.tenants import Role
from tests.support.queue import claim, complete, submit


@pytest.fixture
def used(api):
    """Two calls billed, one of them sent twice, and a third still queued."""
    client = api.client()
    api.store.tenants.update("acme", monthly_minutes=1)
    api.app.profiles.change(
        "acme", "default", lambda profile: replace(profile, price_per_minute=Decimal("0.10"))
    )
    for name in ("=a.wav", "b.wav", "=a.wav"):
        client.post("/v1/jobs", files={"file": api.audio(name)}, data={"external_id": name})
    api.work()
    queued = client.post("/v1/jobs", files={"file": api.audio("c.wav", 4)}).json()["id"]
    call = {"job": queued, "tenant": "acme", "attempt": 1, "provider": "cloud", "sent_seconds": 4}
    call["started_at"] = datetime.now(UTC)
    outcomes = enumerate(("transcribed", "failed", "uncertain"))
    with api.store.database.write() as tx:
        tx.execute(
            insert(provider_calls), [call | {"number": n, "outcome": o} for n, o in outcomes]
        )
    return api.client(role=Role.READ)


def test_report_keeps_the_quantities_apart(used):
    usage = used.get("/v1/usage").json()

    assert usage["accepted"] == {"files": 4, "bytes": 13 * 16_000 + 4 * 44, "seconds": 13}
    assert usage["completed"] == {"jobs": 2, "seconds": 6}
    assert (usage["billable"], usage["amount"]) == (
        {"seconds": 6, "unreported_jobs": 0},
        "0.010000",
    )
    assert [profile["profile_name"] for profile in usage["profiles"]] == ["default"]
    assert sum(day["billable"]["seconds"] for day in usage["days"]) == 6
    quota = usage["quota"]
    assert (quota["used_seconds"], quota["reserved_seconds"], quota["left_seconds"]) == (6, 4, 50)
    calls = usage["unbilled_calls"]
    assert (calls["calls"], calls["uncertain"], calls["sent_seconds"]) == (2, 1, 8)
    assert [call["outcome"] for call in calls["latest"]] == ["uncertain", "failed"]
    story = used.get(f"/v1/jobs/{calls['latest'][0]['job']}/story").json()
    assert len(story["provider_calls"]) == 3
    for elsewhere in ({"period": "2001"}, {"end": "2001-01-01"}, {"profile": "other"}):
        assert used.get("/v1/usage", params=elsewhere).json()["days"] == []


def test_each_line_leads_to_its_job_and_the_csv_has_the_same(used):
    page = used.get("/v1/usage/ledger", params={"limit": 1}).json()
    rest = used.get("/v1/usage/ledger", params={"cursor": page["next_cursor"]}).json()
    first, second = page["items"] + rest["items"]

    assert rest["next_cursor"] is None
    assert (first["external_id"], first["submissions"]) == ("=a.wav", 2)
    assert (first["price_per_minute"], first["amount"]) == ("0.10", "0.005000")
    story = used.get(first["story"]).json()
    assert story["ledger_entry"].items() <= first.items()
    assert (len(story["submissions"]), len(story["attempts"])) == (2, 1)
    download = used.get("/v1/usage/ledger", params={"format": "csv"})
    assert download.headers["content-type"] == "text/csv; charset=utf-8"
    rows = [(row["job"], row["name"]) for row in csv.DictReader(io.StringIO(download.text))]
    assert rows == [(first["job"], "'=a.wav"), (second["job"], "b.wav")]


def test_another_tenant_sees_none_of_it(used, api):
    other = api.client("zenith")
    usage = other.get("/v1/usage").json()
    assert (usage["days"], usage["amount"], usage["unbilled_calls"]["calls"]) == ([], None, 0)
    assert other.get("/v1/usage/ledger").json()["items"] == []
    assert len(other.get("/v1/usage/ledger?format=csv").text.splitlines()) == 1


def test_job_is_billed_as_soon_as_it_is_seen_to_succeed(api):
    submit(api.store)
    complete(api.store, claim(api.store))
    assert api.client().get("/v1/usage").json()["billable"]["seconds"] == 60


def test_bad_query_is_refused_with_its_cause(api):
    client = api.client()
    for query, cause in {
        "period=March": "A period is",
        "period=2030&start=2030-01-01": "not both",
        "start=2030-02-01&end=2030-01-01": "before the start",
        "cursor=%00": "cursor",
    }.items():
        refusal = client.get(f"/v1/usage/ledger?{query}")
        assert (refusal.status_code, cause in refusal.json()["detail"]) == (422, True)


def test_command_line_gives_the_same(used, earmark):
    usage = used.get("/v1/usage").json()
    [printed] = earmark.json("usage", "--tenant", "acme")
    assert printed.keys() == usage.keys()
    for key in ("accepted", "billable", "amount", "days", "profiles"):
        assert printed[key] == usage[key]
    assert printed["quota"]["left_seconds"] == 50

    table = earmark("usage", "--tenant", "acme", "--by", "profile").stdout
    for words in ("amount 0.010000", "0.8 of 1 minutes left", "2 provider calls", "default"):
        assert words in table
    ledger = earmark("usage", "--tenant", "acme", "--ledger", "--start", "2001-01-01").stdout
    assert ledger.splitlines() == used.get("/v1/usage/ledger?format=csv").text.splitlines()
    job = usage["unbilled_calls"]["latest"][0]["job"]
    story = earmark("jobs", "show", job, "--tenant", "acme").stdout
    assert "sent 0:04 to cloud: uncertain, not charged" in story
