"""Reports against the store, and each row's filter against the list of calls."""

import csv
import io
import random
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs

import pytest
from sqlalchemy import insert, select

from earmark.api.calls import CallQuery
from earmark.db import schema
from earmark.db.insights.results import INSIGHTS_VERSION
from earmark.domain.calls import CallFilter, filter_value
from earmark.domain.errors import InvalidRequest
from earmark.domain.reports import RuleCounts
from earmark.exports.reports import report_csv
from earmark.insights import reports
from earmark.insights.reports import Reporter
from tests.support.queue import accept, before_statement, claim, complete

KEYS = ["agent", "a.b", 'say "hi"', "back\\slash", "担当者", "$[0]", "it's 100%", "tab\t", "day"]
VALUES = [7, "7", 7.0, "7.0", True, "true", False, 0.1 + 0.2, 1e-7, "1e-07", 2**70, -3]
VALUES += ["Zoë", "a=b&c +d", "two\nlines", '"', " x", "", " \u3000", None, [7], {"agent": 7}]


def report(store, by=None, timezone="UTC", tenant="acme", **filters):
    return Reporter(store).report(tenant, CallFilter(**filters), by, timezone)


def sizes(found):
    return [(row.group, row.calls) for row in found.rows]


def at(text):
    return datetime.fromisoformat(text).astimezone(UTC)


def add(store, tenant="acme", **details):
    return accept(store, tenant, **details).submission.call


def listed(store, row):
    """Read the row's filter as the route of calls does."""
    given = parse_qs(row.filter).items()
    repeated = ("metadata", "id", "rule", "without")
    query = CallQuery(**{name: texts if name in repeated else texts[0] for name, texts in given})
    return store.calls.page("acme", query.filter(), limit=1000)


def add_rule(store, name, slot, since):
    store.tenants.ensure("acme")
    with store.database.write() as tx:
        row = {"tenant": "acme", "name": name, "slot": slot, "since": since, "version": 1}
        row |= {"description": "", "condition": {"phrases": [name]}}
        tx.execute(insert(schema.rules), row | {"created_at": tx.now, "updated_at": tx.now})


def add_transcribed(store, results=None, **details):
    """`results` are columns of the call's stored row. Without them it is not yet evaluated."""
    call = add(store, **details)
    complete(store, claim(store))
    if results is not None:
        with store.database.write() as tx:
            its = tx.execute(select(schema.calls).filter_by(id=call)).one()
            row = {"call": call, "tenant": "acme", "job": its.job, "recorded_at": its.recorded_at}
            row |= {"version": INSIGHTS_VERSION, "rules_seen": 0}
            row |= {"matched": 0, "unknown": 0, "deferred": 0}
            tx.execute(insert(schema.call_insights), row | results)
    return call


def test_means_and_rates_leave_out_what_is_unknown_or_not_yet_evaluated(store):
    old, new = 1, 1 << 49
    add_rule(store, "old", 0, since=5)
    add_rule(store, "new", 49, since=9)
    for results in [
        {"rules_seen": 9, "matched": old | new, "agent_share": 0.2, "seconds": 10},
        {"rules_seen": 9, "unknown": old, "agent_share": 0.5, "seconds": 20},
        {"rules_seen": 5, "matched": new, "seconds": 60},  # The bit is an earlier rule's.
        {"rules_seen": 9, "matched": old, "deferred": new},
        {"rules_seen": 9, "matched": old, "seconds": 999, "version": 0},
        None,
    ]:
        add_transcribed(store, results, metadata={"agent": "Ada"})
    add(store, metadata={"agent": "Bo"})
    add(store, "other", metadata={"agent": "Cy"})

    found = report(store, "agent")

    ada, bo = found.rows
    assert (ada.calls, ada.unevaluated, ada.untranscribed) == (6, 4, 0)
    assert [ada.figures[name] for name in ("seconds", "agent_share", "holds")] == [30, 0.35, None]
    assert ada.rules == {"new": RuleCounts(1, 2, 0, 0.5), "old": RuleCounts(2, 4, 1, 2 / 3)}
    assert (bo.calls, bo.untranscribed, bo.rules["old"]) == (1, 1, RuleCounts(0, 0, 0, None))
    assert (found.total.calls, found.total.rules) == (7, ada.rules)
    assert report(store).total == found.total
    assert report(store, tenant="other").rules == []


def test_values_group_as_the_filter_spells_them_in_order_of_name(store):
    for value in (10, 7, "7", 7.0, True, "true", "ada", "Bo", "", None, [7], {"a": 1}):
        add(store, metadata={"agent": value})
    add(store)
    named = [("7", 2), ("7.0", 1), ("10", 1), ("ada", 1), ("Bo", 1), ("true", 2)]
    assert sizes(report(store, "agent")) == [*named, (None, 5)]


def test_a_rows_filter_finds_the_floats_that_postgresql_spells_anew(store):
    for value in (1e16, 10**16, str(10**16), 10**16 + 1, -1.5e22, 1e300, -0.0, 0.0, "0.0"):
        add(store, metadata={"score": value})

    rows = report(store, "score").rows

    assert sum(row.calls for row in rows) == 9
    for row in rows:
        shown = [filter_value(call.metadata["score"]) for call in listed(store, row)]
        assert shown == [row.group] * row.calls


def test_each_rows_filter_lists_exactly_its_calls(store):
    chance, start = random.Random(0), at("2026-10-23T00:00Z")
    add_rule(store, "greeting", 3, since=1)
    for number in range(2 * len(VALUES)):
        metadata = {key: VALUES[(number + n) % len(VALUES)] for n, key in enumerate(KEYS)}
        add_transcribed(
            store,
            chance.choice([None, *({"rules_seen": 1, "matched": bits} for bits in (0, 8, 8))]),
            name=chance.choice(["a & b.wav", "c.wav"]),
            metadata=metadata | chance.choice([{}, {"queue": 1}]),
            recorded_at=start + timedelta(hours=chance.randrange(120)),
        )
    narrowings = [
        {"name": "a & b", "min_seconds": 1.5},
        {"metadata": {"queue": "1"}},
        {"without": ["queue"], "status": "succeeded"},
        {"rules": {"greeting": True}},
        {"rules": {"greeting": False}},
        {"recorded_from": at("2026-10-24T05:00Z"), "recorded_before": at("2026-10-27T05:00Z")},
    ]
    asked = [(f"metadata.{key}", {}) for key in KEYS]
    asked += [(by, filters) for by in ("day", "week", "agent") for filters in narrowings]

    for by, filters in asked:
        found = report(store, by, "Europe/Paris", **filters)
        everything = store.calls.page("acme", CallFilter(**filters), limit=1000)
        assert listed(store, found.total) == everything != []
        ids = []
        for row in found.rows:
            calls = listed(store, row)
            assert len(calls) == row.calls, (by, row.filter)
            ids += [call.id for call in calls]
            if by not in ("day", "week"):
                key = by.removeprefix("metadata.")
                assert {filter_value(call.metadata[key]) for call in calls} == {row.group}
        assert sorted(ids) == sorted(call.id for call in everything)


@pytest.mark.parametrize(
    ("zone", "day", "start", "end"),
    [
        ("Europe/Paris", "2026-03-29", "2026-03-28T23:00Z", "2026-03-29T22:00Z"),
        ("Europe/Paris", "2026-10-25", "2026-10-24T22:00Z", "2026-10-25T23:00Z"),
        ("America/Sao_Paulo", "2018-11-04", "2018-11-04T03:00Z", "2018-11-05T02:00Z"),
        ("America/St_Johns", "2010-11-07", "2010-11-07T02:30Z", "2010-11-08T03:30Z"),
    ],
)
def test_a_day_runs_from_midnight_to_midnight_when_the_clocks_change(store, zone, day, start, end):
    tick = timedelta(microseconds=1)
    inside = [at(start), at(start) + timedelta(minutes=30), at(end) - tick]
    for moment in (at(start) - tick, *inside, at(end)):
        add(store, recorded_at=moment)
    before, its_row, after = report(store, "day", zone).rows
    assert (before.calls, its_row.group, its_row.calls, after.calls) == (1, day, 3, 1)
    assert [call.recorded_at for call in listed(store, its_row)] == inside[::-1]


def test_weeks_are_iso_weeks_and_the_first_and_last_years_have_filters(store):
    for day in ("1900-01-01", "2026-12-28", "2027-01-03", "2027-01-04", "2999-12-31"):
        add(store, recorded_at=at(f"{day}T12:00Z"))
    found = report(store, "week", "Asia/Tokyo")
    assert sizes(found) == [("1900-W01", 1), ("2026-W53", 2), ("2027-W01", 1), ("3000-W01", 1)]
    assert [len(listed(store, row)) for row in found.rows] == [1, 2, 1, 1]


def test_past_the_limit_the_largest_or_latest_rows_stay_and_the_total_has_all(store, monkeypatch):
    monkeypatch.setattr(reports, "MAX_ROWS", 2)
    for day, agent in enumerate(["z", "z", "a", "B", None], 1):
        add(store, metadata={"agent": agent}, recorded_at=datetime(2026, 5, day, tzinfo=UTC))
    by_agent, by_day, by_week = (report(store, by) for by in ("agent", "day", "week"))
    assert sizes(by_agent) == [("B", 1), ("z", 2), (None, 1)]
    assert sizes(by_day) == [("2026-05-04", 1), ("2026-05-05", 1)]
    assert [each.truncated for each in (by_agent, by_day, by_week)] == [True, True, False]
    assert {each.total.calls for each in (by_agent, by_day, by_week)} == {5}


def test_many_values_are_limited_although_the_first_calls_have_none(store, monkeypatch):
    monkeypatch.setattr(reports, "MAX_ROWS", 1)
    for day, agent in enumerate([None, None, "a", "b", "c", "c", None, None], 1):
        add(store, metadata={"agent": agent}, recorded_at=datetime(2026, 5, day, tzinfo=UTC))
    found = report(store, "agent")
    assert (sizes(found), found.truncated, found.total.calls) == ([("c", 2), (None, 4)], True, 8)


def test_a_group_is_whole_however_many_sets_of_rules_its_calls_have_seen(store, monkeypatch):
    monkeypatch.setattr(reports, "MAX_ROWS", 3)
    for slot, name in enumerate("abc"):
        add_rule(store, name, slot, since=1)
    for deferred in range(8):
        results = {"rules_seen": 1, "matched": 7, "deferred": deferred}
        add_transcribed(store, results, metadata={"agent": "Ada"})

    [row] = report(store, "agent").rows

    assert (row.calls, row.unevaluated) == (8, 7)
    assert row.rules == dict.fromkeys("abc", RuleCounts(4, 4, 0, 1.0))


def test_a_call_that_arrives_during_a_report_is_not_in_it(store, open_store):
    add(store, metadata={"agent": "Ada"})
    other = open_store()
    with before_statement(store, "SELECT anon_1.grouping", lambda _: add(other, metadata={})):
        found = report(store, "agent")
    assert (sizes(found), found.total.calls) == ([("Ada", 1)], 1)


def test_a_key_that_no_call_has_is_answered_with_those_that_exist(store):
    assert [report(store, by).rows for by in ("agent", "day", None)] == [[], [], []]
    add(store, metadata={"Agent": "Ada", "day": 1, "tags": ["a"], "a=b": 1})
    add(store, "other", metadata={"secret": 1})
    assert Reporter(store).keys("acme") == ["Agent", "day"]
    assert report(store, "agent").notice == (
        "None of these calls has a value for agent. Report by Agent, metadata.day, day or week."
    )
    assert report(store, "Agent").notice is None


@pytest.mark.parametrize(
    ("by", "zone"), [(" ", "UTC"), ("metadata.", "UTC"), ("a=b", "UTC"), ("day", "Europe")]
)
def test_a_key_or_zone_that_cannot_work_is_refused(store, by, zone):
    with pytest.raises(InvalidRequest):
        report(store, by, zone)


def test_in_csv_a_formula_stays_text_and_the_total_comes_last(store):
    add_rule(store, "greeting", 0, since=1)
    add_transcribed(store, {"rules_seen": 1, "matched": 1}, metadata={"agent": "=1+1"})
    add(store)
    text = b"".join(report_csv(report(store, "agent"))).decode("utf-8-sig")
    columns = ("row", "group", "calls", "rule_greeting_rate", "filter")
    assert [[row[name] for name in columns] for row in csv.DictReader(io.StringIO(text))] == [
        ["group", "'=1+1", "1", "1.0", "metadata=agent%3D%3D1%2B1"],
        ["group", "", "1", "", "without=agent"],
        ["total", "", "2", "1.0", ""],
    ]
