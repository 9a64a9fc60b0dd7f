import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from sqlalchemy import event

from earmark.billing import lines
from earmark.billing.periods import parse_period
from earmark.billing.report import report
from earmark.domain.engine import Finished
from earmark.domain.errors import InvalidRequest
from earmark.domain.options import Options, Profile
from earmark.domain.usage import BillableUsage, Period, amount_for
from tests.support.queue import claim, submit

CHEAP = Profile(Options("tiny"), "cheap", Decimal("0.01"))
FREE = Profile(Options("base"), "free")


def billed(store, seconds, profile=CHEAP, tenant="acme", **details):
    job = submit(store, tenant, options=profile, **details)
    store.leases.complete(claim(store), [], Finished("en", 60, seconds))
    store.outbox.publish()
    return job


@pytest.mark.parametrize(
    ("seconds", "price", "amount"),
    [
        (61.2, "0.006", "0.006120"),
        (1, "0.01", "0.000167"),
        (0.015, "0.01", "0.000002"),
        (36_000, "0.1", "60.000000"),
        (0, "3", "0.000000"),
    ],
)
def test_amount_is_exact_to_six_places(seconds, price, amount):
    assert str(amount_for(seconds, Decimal(price))) == amount


def test_totals_days_profiles_and_lines_add_up_across_a_change_of_price(store, clock):
    clock.now = datetime(2030, 1, 31, 23, 59, 59, 999_999, tzinfo=UTC)
    for seconds in (1, 1, 1, None):
        billed(store, seconds)
    submit(store, options=CHEAP, content="accepted at the old price")
    clock.advance(1)
    submit(store, options=Profile(CHEAP.options, "cheap", 9), content="accepted at the old price")
    store.leases.complete(claim(store), [], Finished("en", 60, 60))
    billed(store, 30, Profile(CHEAP.options, "cheap", Decimal("0.2")))
    billed(store, 0.1, FREE)
    billed(store, 600, tenant="zenith")

    found = report(store, "acme", Period())

    assert (found.accepted.files, found.completed.jobs) == (8, 7)
    assert (found.billable, found.amount) == (BillableUsage(93.1, 1), Decimal("0.110501"))
    assert found.amount == sum(entry.amount or 0 for entry in store.ledger.entries("acme"))
    assert [(d.day, d.accepted.files, d.completed.jobs, d.amount) for d in found.days] == [
        (date(2030, 1, 31), 5, 4, Decimal("0.000501")),
        (date(2030, 2, 1), 3, 3, Decimal("0.11")),
    ]
    assert [(p.profile_name, p.billable.seconds, p.amount) for p in found.profiles] == [
        ("cheap", 93, found.amount),
        ("free", 0.1, None),
    ]
    for profile in ("cheap", CHEAP.options.digest):
        february = report(store, "acme", parse_period("2030-02"), profile)
        assert (february.accepted.files, february.completed.jobs) == (2, 2)
        assert february.billable.seconds == 90
    assert store.audit.breaches() == []


@pytest.mark.parametrize("new_database_url", ["postgresql"], indirect=True)
def test_days_are_utc_whatever_the_databases_time_zone(store):
    billed(store, 1)
    far_east = "SET TIME ZONE 'Pacific/Kiritimati'"
    event.listen(store.database.engine, "checkout", lambda raw, *_: raw.execute(far_east))
    assert [day.day for day in report(store, "acme", Period()).days] == [date(2030, 1, 15)]


def test_pages_skip_and_repeat_nothing_when_entries_share_a_moment(store, clock, monkeypatch):
    monkeypatch.setattr(lines, "_LINES_A_QUERY", 2)
    jobs = []
    for pause in (0, 0, 1, 0, 0):
        jobs.append(billed(store, 1))
        clock.advance(pause)
    billed(store, 1, tenant="zenith")

    pages = list(lines.pages(store, "acme", parse_period("2030")))

    assert [len(page) for page in pages] == [2, 2, 1]
    assert sorted(line.job for page in pages for line in page) == sorted(jobs)
    with pytest.raises(InvalidRequest, match="cursor"):
        store.ledger.lines("zenith", after=pages[0][0].usage_event, limit=5)


@pytest.mark.parametrize("new_database_url", ["sqlite"], indirect=True)
def test_csv_cells_stay_text(store, clock):
    formulas = ["=1+1", "+49 30 1234", "-2", "@SUM(A1)", " =1", "\t=1", "＝1", "'=1"]
    plain = ['a "b",\nc;=1', "Grüße.wav"]
    for name in formulas + plain:
        billed(store, None, name=name, external_id=name)
        clock.advance(1)

    text = "".join(lines.to_csv(lines.pages(store, "acme", Period())))

    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    expected = ["'" + name for name in formulas] + plain
    assert [row["name"] for row in rows] == [row["external_id"] for row in rows] == expected
    assert (rows[0]["billable_seconds"], rows[0]["amount"]) == ("", "")
