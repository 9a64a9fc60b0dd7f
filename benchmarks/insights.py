"""The time of a new rule over an archive, what that costs another tenant, and the time of reports.

    python -m benchmarks.insights [--calls 100000] [--database-url URL] [--only-reports]

The routines of `earmark serve` do the evaluating, in this process and with no worker. Requests are
timed without HTTP. `insights_archive.py` makes the archive. A database that is given must be empty.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from statistics import median

from sqlalchemy import text

from benchmarks import insights_archive as archive
from benchmarks.search_archive import TENANT
from earmark.app import App
from earmark.db.database import LONG_WAITS
from earmark.db.insights.results import Slot, read_slots
from earmark.domain.calls import CallFilter
from earmark.domain.rules import MAX_RULES, Condition
from earmark.insights.starters import STARTERS
from earmark.settings import Settings
from tests.support.engines import spec

OTHER = "other"
ALL = CallFilter()
NEW_RULE = "cancellation"
Waits = dict[str, list[float]]

_POLL_SECONDS = 0.02
_SECONDS_BETWEEN_VISITS = 2.0


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def read_column(app: App, query: str) -> None:
    """Fetch and parse one JSON column, which is the least that any way of working must do."""
    with app.store.database.read() as tx:
        after = ""
        while found := tx.execute(text(f"{query} LIMIT 500"), {"after": after}).all():
            for _, document in found:
                json.loads(document)
            after = found[-1][0]


def visit(app: App, waits: Waits) -> None:
    """As another tenant, list the calls, store a finished one, and wait for its figures."""
    said = archive.segments(0)

    def wait_for_figures() -> None:
        while not is_evaluated(app, OTHER):
            time.sleep(_POLL_SECONDS)

    for name, work in {
        "A list of 50 calls": partial(app.calls.page, OTHER, ALL),
        "A call is accepted, claimed and stored": partial(archive.add_call, app.store, OTHER, said),
        "Its figures follow": wait_for_figures,
    }.items():
        waits.setdefault(name, []).append(seconds(work))


def is_evaluated(app: App, tenant: str = TENANT) -> bool:
    every = Slot.of_all(each.slot for each in app.store.rules.all(tenant))
    [progress] = app.store.rules.progress(tenant, [every])
    return progress.evaluated == progress.total


def evaluate(app: App, rounds: int) -> None:
    query = "SELECT job, CAST(document AS text) FROM transcripts WHERE job > :after ORDER BY job"
    reading = seconds(partial(read_column, app, query))
    for _ in range(50):
        archive.add_call(app.store, OTHER, archive.segments(0))
    idle, busy = {}, {}

    def wait() -> None:
        while not is_evaluated(app):
            visit(app, busy)
            time.sleep(_SECONDS_BETWEEN_VISITS)

    with app.background("serve", workers=0):
        for _ in range(rounds):
            visit(app, idle)
            time.sleep(_SECONDS_BETWEEN_VISITS)
        app.rules.put(TENANT, NEW_RULE, STARTERS[NEW_RULE].condition)
        new_rule = seconds(wait)

    print("\n| Over the archive | Seconds | Times the first row |\n|---|--:|--:|")
    for name, spent in {
        "Reading and parsing every transcript": reading,
        "A new phrase rule": new_rule,
    }.items():
        print(f"| {name} | {spent:.1f} | {spent / reading:.1f} |")
    print("\n| Another tenant | Idle, median (ms) | During the new rule | Ratio | Slowest |")
    print("|---|--:|--:|--:|--:|")
    for name, during in busy.items():
        usual, now = 1000 * median(idle[name]), 1000 * median(during)
        print(
            f"| {name} | {usual:.0f} | {now:.0f} | {now / usual:.1f} | {1000 * max(during):.0f} |"
        )


def pretend_more_rules(app: App) -> None:
    """Fill every slot. The results are made up, since a report's time does not depend on them."""
    taken = len(app.store.rules.all(TENANT))
    for number in range(taken, MAX_RULES):
        app.rules.put(TENANT, f"rule-{number}", Condition(phrases=(f"phrase {number}",)))
    with app.store.database.write(LONG_WAITS) as tx:
        every = Slot.of_all(read_slots(tx, TENANT).values())
        new_bits = every.bit >> taken << taken
        some = f"(CAST(seconds * 1000 AS bigint) * 2654435761 * 1021) & {new_bits}"
        changes = f"rules_seen = {every.since}, matched = matched | ({some})"
        tx.execute(text(f"UPDATE call_insights SET {changes} WHERE tenant = '{TENANT}'"))


def time_requests(app: App, rounds: int) -> dict[str, float]:
    archive.vacuum(app.store)
    report = partial(app.reports.report, TENANT)
    requests = {
        "By agent (50 values)": partial(report, ALL, "agent"),
        "By ticket (a value for each call)": partial(report, ALL, "ticket"),
        "By day, in Europe/Paris": partial(report, ALL, "day", "Europe/Paris"),
        "By week": partial(report, ALL, "week"),
        "By agent, one queue (20%)": partial(report, CallFilter({"queue": "1"}), "agent"),
        "By agent, a filter that all meet": partial(report, CallFilter(language="en"), "agent"),
        "The list of calls, by a rule that one matches": partial(
            app.calls.page, TENANT, CallFilter(rules={"rare": True})
        ),
    }
    assert report(ALL).total.unevaluated == 0
    return {name: median(seconds(work) for _ in range(rounds)) for name, work in requests.items()}


def reports(app: App, rounds: int) -> None:
    query = "SELECT id, CAST(metadata AS text) FROM calls WHERE id > :after ORDER BY id"
    reading = median(seconds(partial(read_column, app, query)) for _ in range(rounds))
    few = time_requests(app, rounds)
    pretend_more_rules(app)
    many = time_requests(app, rounds)
    print(f"\nReading and parsing every call's metadata takes {reading:.2f} s.")
    print("\n| Request | 5 rules, median (s) | Times that | 50 rules | Times that |")
    print("|---|--:|--:|--:|--:|")
    for name in few:
        print(f"| {name} |", *(f"{t[name]:.2f} | {t[name] / reading:.1f} |" for t in (few, many)))


def load(app: App, calls: int, *, only_reports: bool) -> None:
    archive.add_originals(app.store)
    app.rules.put(TENANT, "rare", Condition(phrases=(archive.RARE_WORD,)))
    for name in [name for name in STARTERS if name != NEW_RULE][:3]:
        app.rules.put(TENANT, name, STARTERS[name].condition)
    if only_reports:
        app.rules.put(TENANT, NEW_RULE, STARTERS[NEW_RULE].condition)
    app.update_insights(TENANT)
    archive.multiply(app.store, calls)
    archive.add_rare_call(app.store)
    app.update_insights(TENANT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5, help="Requests of each kind.")
    parser.add_argument("--database-url", help="Default: SQLite, in a temporary home.")
    parser.add_argument("--only-reports", action="store_true", help="Time no new rule.")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        places = {"database_url": asked.database_url, "broker_url": None, "storage_url": None}
        with App(
            Settings(home=home, model="tiny", embedding_model="none", **places), spec()
        ) as app:
            spent = seconds(partial(load, app, asked.calls, only_reports=asked.only_reports))
            print(f"Loaded {app.store.calls.count(TENANT, ALL):,} calls in {spent:.0f} s.")
            if not asked.only_reports:
                evaluate(app, asked.rounds)
            reports(app, asked.rounds)


if __name__ == "__main__":
    main()
