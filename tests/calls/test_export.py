"""Exports against the store: the manual's recipe, changes during an export, and tokens."""

import json
import random
import re
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sqlalchemy import update

from earmark.calls.corrections import correct
from earmark.calls.erasure import Eraser
from earmark.calls.export import Exporter
from earmark.calls.export_tables import LEADING, TABLES
from earmark.db import Store, copying, schema
from earmark.db.calls import changes
from earmark.domain.calls import CallFilter
from earmark.domain.engine import Finished
from earmark.domain.errors import Conflict, Erased, InvalidRequest, NotFound
from earmark.domain.jobs import Offer, Status
from earmark.domain.options import Options
from earmark.domain.rules import Condition
from earmark.domain.transcript import Segment, Word
from earmark.insights.evaluating import Evaluator
from earmark.storage import open_storage
from tests.support.queue import CRASH, accept, claim, complete, recording

MANUAL = Path(__file__).parents[2] / "docs" / "export.md"
RECIPE = re.search(r"```sql\n(.+?)```", MANUAL.read_text(), re.S)[1]
ALL, BILLING = CallFilter(), CallFilter({"queue": "billing"})


@pytest.fixture(autouse=True)
def short_reads(monkeypatch):
    monkeypatch.setattr(changes, "CALLS_A_READ", 2)
    monkeypatch.setattr(changes, "IDS_A_LISTING", 5)


@pytest.fixture
def eraser(store, tmp_path):
    return Eraser(store, open_storage(None, tmp_path, None))


def export(store, table="calls", only=ALL, since=None, meanwhile=lambda: None, tenant="acme"):
    started = Exporter(store).export(tenant, only, table, "jsonl", since=since)
    rows = []
    for piece in started.pieces:
        assert store.database.engine.pool.checkedout() == 0
        rows += map(json.loads, piece.splitlines())
        meanwhile()
    return rows, started.token


def add(store, **details):
    return accept(store, **details).submission.call


def put_rule(store, name, phrase, **more):
    store.rules.put("acme", name, Condition(phrases=(phrase,), **more), "", None)


def evaluate(store):
    Evaluator(store, lambda: None).catch_up("acme")


def day(number):
    return datetime(2026, 5, number, tzinfo=UTC)


class Warehouse:
    """One table, loaded with the statements in the manual."""

    def __init__(self, table, only):
        self.table, self.only, self.token = table, only, None
        self.columns = [column.name for column in (*LEADING, *TABLES[table].columns)]
        self.sql = sqlite3.connect(":memory:")
        for name in ("segments", "staging"):
            self.sql.execute(f"CREATE TABLE {name} ({', '.join(self.columns)})")

    def load(self, store, meanwhile=lambda: None):
        rows, self.token = export(store, self.table, self.only, self.token, meanwhile)
        self.sql.execute("DELETE FROM staging")
        marks = ", ".join("?" * len(self.columns))
        self.sql.executemany(f"INSERT INTO staging VALUES ({marks})", map(self.cells, rows))
        self.sql.executescript(RECIPE)
        return rows

    def cells(self, row):
        return tuple(json.dumps(v) if isinstance(v, dict) else v for v in row.values())

    def check(self, store):
        full = Counter(map(self.cells, export(store, self.table, self.only)[0]))
        assert Counter(self.sql.execute("SELECT * FROM segments")) == full, (self.table, self.only)


class Users:
    """Does something at random to one tenant's calls."""

    def __init__(self, store, eraser, seed):
        self.store, self.eraser, self.random = store, eraser, random.Random(seed)
        self.running, self.dice = [], random.Random(seed)

    def act(self):
        calls = self.store.calls.page("acme", ALL)
        actions = [self.submit, self.submit, self.work, self.work, self.work]
        actions += [self.patch, self.correct, self.correct, self.stop, self.erase] if calls else []
        self.random.choice(actions)(calls and self.random.choice(calls))

    def tend_rules(self):
        """It has random numbers of its own, and leaves those of `act` as they are."""
        name, phrase = self.dice.choice(["kept", "a", "b"]), self.dice.choice(["hello", "bye"])
        match self.dice.randrange(8):
            case 0:
                put_rule(self.store, name, phrase)
            case 1 if name != "kept":
                with suppress(NotFound):
                    self.store.rules.delete("acme", name)
            case 2 | 3:
                evaluate(self.store)

    def details(self):
        queue = self.random.choice(["billing", "billing", "sales"])
        return {"metadata": {"queue": queue}, "recorded_at": day(self.random.randint(1, 9))}

    def submit(self, _call):
        pick = self.random.choice
        audio = recording(content=pick("abcdefgh"), link="call.wav")
        speakers, once = pick([(), (), ("Ada",), ("Agent", "Bo")]), pick([True, False])
        offer = Offer(name=pick(["a.wav", "b.wav"]), speakers=speakers, once=once, **self.details())
        with suppress(Erased):
            self.store.intake.accept(audio, Options(pick(["tiny", "tiny", "base"])), offer)

    def work(self, _call):
        if lease := claim(self.store):
            self.running.append(lease)
        if not self.running or self.random.random() < 0.2:
            return
        lease = self.running.pop(0)
        if not self.store.jobs.get_many("acme", [lease.job]) or self.is_stopped(lease):
            return
        if self.random.random() < 0.2:
            self.store.leases.fail(lease, CRASH, terminal=self.random.random() < 0.5)
            return
        words = self.random.choice([None, (Word(0, 1, "hello", 0.9),)])
        said = [Segment(n, n + 1, "hello", f"Speaker {n + 1}", n, words) for n in range(2)]
        said = said[: self.random.choice([0, 1, 2, 2])]
        self.store.leases.complete(lease, said, Finished(self.random.choice(["en", "de"]), 61, 61))

    def is_stopped(self, lease):
        job = self.store.jobs.get("acme", lease.job)
        return job.status is not Status.RUNNING or job.attempts != lease.attempt

    def patch(self, call):
        self.store.calls.change("acme", call.id, self.details())

    def correct(self, call):
        job = call.job.id
        if call.job.status is Status.SUCCEEDED and self.store.jobs.transcript("acme", job).segments:
            text = self.random.choice(["", "good morning", "bye"])
            correct(self.store, "acme", job, call.revision, {0: text}, [], {})

    def stop(self, call):
        if call.job.status is Status.FAILED:
            self.store.control.replay("acme", call.job.id)
        elif not call.job.status.is_final:
            self.store.control.cancel("acme", call.job.id)

    def erase(self, call):
        if self.random.random() < 0.5:
            self.eraser.call("acme", call.id)
        else:
            self.eraser.job("acme", call.job.id)


@pytest.mark.parametrize("seed", [1, 2])
def test_replaying_increments_with_the_manuals_recipe_equals_a_full_export(store, eraser, seed):
    store.tenants.ensure("acme")
    users, seen = Users(store, eraser, seed), Counter()
    recent = CallFilter(status=Status.SUCCEEDED, language="en", recorded_from=day(3))
    wanted = [("calls", ALL), ("calls", recent), ("segments", BILLING), ("words", ALL)]
    wanted += [("rules", ALL), ("calls", CallFilter(rules={"kept": True}))]
    put_rule(store, "kept", "hello")
    warehouses = [Warehouse(table, only) for table, only in wanted]

    def now_and_then():
        if users.random.random() < 0.4:
            users.act()
        users.tend_rules()

    for _ in range(5):
        for _ in range(14):
            users.act()
        for warehouse in warehouses:
            rows = warehouse.load(store, meanwhile=now_and_then) + warehouse.load(store)
            seen.update((warehouse.table, row["removed"]) for row in rows)
            warehouse.check(store)
            assert warehouse.load(store) == []
    for warehouse in warehouses:
        warehouse.sql.close()
    assert {removed for _, removed in seen} == {None, "erased", "filtered", "empty"}
    assert {table for table, removed in seen if not removed} == TABLES.keys()


def test_increments_bring_a_backfills_results_and_drop_those_of_an_old_rule(store):
    add(store)
    complete(store, claim(store), "hello")
    add(store)
    put_rule(store, "greeting", "hello")
    put_rule(store, "polite", "thank you", role="agent")
    token = None

    def changes():
        nonlocal token
        rows, token = export(store, "rules", since=token)
        return [
            row["removed"] or (row["rule_name"], row["rule_result"], row["is_matched"])
            for row in rows
        ]

    assert changes() == [("greeting", "unevaluated", None), ("polite", "unevaluated", None)]
    evaluate(store)
    assert changes() == [("greeting", "matched", 1), ("polite", "unknown", None)]
    assert changes() == []
    store.rules.delete("acme", "polite")
    assert changes() == ["empty", ("greeting", "matched", 1)]
    put_rule(store, "greeting", "good morning")
    assert changes() == ["empty", ("greeting", "unevaluated", None)]
    evaluate(store)
    assert changes() == [("greeting", "unmatched", 0)]
    store.rules.delete("acme", "greeting")
    assert changes() == ["empty", "empty"]


def test_a_calls_figures_follow_its_evaluation(store):
    add(store)
    said = [Segment(0, 3, "hi", "Agent", 0, speech=((0, 3),))]
    said.append(Segment(4, 5, "hi", "Customer", 1, speech=((4, 5),)))
    store.leases.complete(claim(store), said, Finished("en", 60, 60))
    [before], token = export(store)
    evaluate(store)
    [after], _ = export(store, since=token)
    assert (before["agent_share"], after["agent_share"], after["seconds"]) == (None, 0.75, 60)
    assert repr(after["agent_interruptions"]) == "0"


def test_an_increment_under_a_deleted_rule_is_refused(store):
    add(store)
    put_rule(store, "greeting", "hello")
    only = CallFilter(rules={"greeting": True})
    _, token = export(store, only=only)
    store.rules.delete("acme", "greeting")
    with pytest.raises(InvalidRequest, match="greeting"):
        export(store, only=only, since=token)


def test_words_name_their_segment_and_speaker_and_a_call_without_any_says_so(store):
    store.tenants.ensure("acme")
    _, token = export(store, "words")
    call, untimed = add(store, speakers=("Agent", "Bo")), add(store)
    hello, there = Word(1, 1.5, "Hello", 0.5), Word(1.5, 2, "there.", 0.25)
    said = [
        Segment(0, 1, "Yes?", "Speaker 2", 1, (Word(0, 1, "Yes?", 1.0),), "en"),
        Segment(1, 2, "Hello there.", "Speaker 1", 0, (hello, there), "en"),
    ]
    store.leases.complete(claim(store), said, Finished("en", 2, 2))
    complete(store, claim(store))

    assert [list(row.values()) for row in export(store, "words", since=token)[0]] == [
        [call, None, None, 0, "Bo", None, 1, "en", 0, 0, 1, "Yes?", 1.0],
        [call, None, None, 1, "Agent", "agent", 0, "en", 0, 1, 1.5, "Hello", 0.5],
        [call, None, None, 1, "Agent", "agent", 0, "en", 1, 1.5, 2, "there.", 0.25],
        [untimed, "empty", *[None] * 11],
    ]


def test_a_full_export_has_each_call_once_although_all_are_redated_meanwhile(store):
    calls, dates = [add(store, recorded_at=day(n)) for n in range(1, 8)], random.Random(0)

    def redate():
        for call in calls:
            store.calls.change("acme", call, {"recorded_at": day(dates.randint(1, 28))})

    rows, token = export(store, meanwhile=redate)
    assert [row["call_id"] for row in rows] == calls
    assert [row["call_id"] for row in export(store, since=token)[0]] == calls


def test_a_call_whose_job_is_erased_as_it_is_read_falls_back_to_its_older_job(
    store, eraser, monkeypatch
):
    for model in ("tiny", "base"):
        job = accept(store, content="same", options=Options(model), once=True).job.id
        complete(store, claim(store), f"by {model}")
    read = store.jobs.named_transcript

    def erased_first(tenant, wanted):
        if wanted == job:
            eraser.job(tenant, job)
        return read(tenant, wanted)

    monkeypatch.setattr(type(store.jobs), "named_transcript", staticmethod(erased_first))
    assert [row["text"] for row in export(store, "segments")[0]] == ["by tiny"]


def test_migrated_calls_all_have_the_number_zero_and_are_exported_once(store):
    store.tenants.ensure("acme")
    _, before_any = export(store)
    calls = [add(store) for _ in range(5)]
    with store.database.write() as tx:
        tx.execute(update(schema.calls).values(change=0))

    for since in (None, before_any):
        rows, token = export(store, since=since)
        assert [row["call_id"] for row in rows] == calls
        assert export(store, since=token)[0] == []


def test_an_erased_call_is_reported_under_any_filter_with_no_content(store, eraser, clock):
    call = add(store, name="Ada.wav", metadata={"queue": "sales"})
    tokens = {table: export(store, table, BILLING)[1] for table in TABLES}
    eraser.call("acme", call)

    for table, token in tokens.items():
        [row] = export(store, table, BILLING, token)[0]
        assert {name: value for name, value in row.items() if value is not None} == {
            "call_id": call,
            "removed": "erased",
            "erased_at": "2030-01-15T12:00:00.000000Z",
        }
    assert export(store)[0] == []


def test_a_token_fits_only_its_tenant_table_and_filters(store):
    add(store), add(store, tenant="other")
    _, token = export(store)

    for wrong, message in [
        ({"tenant": "other"}, "another tenant"),
        ({"table": "words"}, "another table"),
        ({"only": BILLING}, "other filters"),
        ({"since": token[:-9]}, "not the token"),
        ({"since": "ü"}, "not the token"),
        ({"since": ""}, "not the token"),
        ({"only": CallFilter(batch="bat_1")}, "cannot filter by batch"),
        ({"only": CallFilter(status=Status.RUNNING)}, "queued or running"),
    ]:
        with pytest.raises(InvalidRequest, match=message):
            export(store, **{"since": token} | wrong)


@pytest.mark.parametrize("lost", ["submission", "completion", "patch"])
def test_a_token_from_after_the_backup_is_refused_once_the_numbers_have_caught_up(
    store, clock, tmp_path, lost
):
    first, second = add(store), add(store)
    _, older = export(store)
    with closing(Store(tmp_path / "restored.db", clock)) as restored:
        with copying.snapshot(store.database) as source:
            copying.copy_tables(source, restored.database)
        clock.advance(1)
        {
            "submission": lambda: add(store),
            "completion": lambda: complete(store, claim(store)),
            "patch": lambda: store.calls.change("acme", second, {"name": "lost"}),
        }[lost]()
        _, newer = export(store)
        complete(restored, claim(restored))
        for number in range(10):
            restored.calls.change("acme", first, {"name": str(number)})

        with pytest.raises(Conflict, match="restored from a backup"):
            export(restored, since=newer)
        assert [row["name"] for row in export(restored, since=older)[0]] == ["9"]
