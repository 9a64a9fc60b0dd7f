"""Keeping each call's results current, on both databases."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from sqlalchemy import func, insert, select, update

from earmark.background.tasks import TaskRunner
from earmark.calls.redaction import StoredRedaction
from earmark.db import schema
from earmark.db.insights import backfills, evaluations, pending, results
from earmark.domain.calls import CallFilter
from earmark.domain.errors import Conflict, InvalidRequest, NotFound
from earmark.domain.jobs import EventType
from earmark.domain.rules import MAX_RULES, Condition, Progress
from earmark.domain.tasks import TaskKind
from earmark.domain.transcript import Segment
from earmark.domain.webhooks import payload
from earmark.insights import evaluating
from earmark.insights.evaluating import Evaluator
from earmark.insights.rules import Rules
from tests.support.databases import only_postgresql
from tests.support.queue import (
    LEASE,
    LEASE_SECONDS,
    OPTIONS,
    accept,
    before_statement,
    claim,
    complete,
)

CANCEL, HELLO = "I want to cancel my account", "hello and good morning"
CANCELLING = {"phrases": ["cancel my account"]}
GREETING = {"phrases": ["good morning"]}
MATCHES = ["rule.matched"]


class Synonyms:
    """An embedder for which leaving and cancelling mean the same."""

    name, dimensions = "synonyms", 2

    def embed(self, texts):
        same = ["cancel" in text or "leav" in text for text in texts]
        return np.array([[each, not each] for each in same], dtype=np.float32)


class Archive:
    def __init__(self, store, clock):
        self.store, self.clock, self.model = store, clock, None
        self.rules = Rules(store, lambda: self.model)
        self.evaluator = Evaluator(store, lambda: self.model)
        self.runner = TaskRunner(store.tasks, self.evaluator, LEASE)
        store.tenants.ensure("acme")

    def arrive(self, text, tenant="acme", **details):
        self.clock.advance(1)
        accepted = accept(self.store, tenant, **details)
        if lease := claim(self.store):
            complete(self.store, lease, text)
        self.store.outbox.publish()
        return self.store.calls.get(tenant, accepted.submission.call)

    def add(self, *args, **details):
        call = self.arrive(*args, **details)
        self.run_tasks()
        return call

    def put(self, name, condition, tenant="acme", **more):
        self.clock.advance(1)
        return self.rules.put(tenant, name, Condition.from_json(condition), **more)[0]

    def correct(self, call, text):
        revision = self.store.calls.get("acme", call.id).revision
        self.store.corrections.add("acme", call.job.id, revision, {0: Segment(0, 1, text)}, {})

    def run_tasks(self):
        self.runner.run_all(None)

    def step(self, by_meaning=False):
        self.clock.advance(1)
        return self.evaluator.backfill_next(LEASE, by_meaning=by_meaning)

    def settle(self):
        for _ in range(50):
            if not (self.step() or self.step(by_meaning=True) or self.runner.run_next()):
                return
        pytest.fail("The evaluation does not come to an end.")

    def found(self, tenant="acme", **rules):
        return [call.id for call in self.store.calls.page(tenant, CallFilter(rules=rules))]

    def progress(self, name, tenant="acme"):
        return self.rules.get(tenant, name)[1]

    def count(self, table):
        with self.store.database.read() as tx:
            return tx.execute(select(func.count()).select_from(table)).scalar_one()

    def write(self, statement):
        with self.store.database.write() as tx:
            tx.execute(statement)

    def reported(self):
        query = select(schema.events.c.payload).filter_by(type=EventType.RULE_MATCHED)
        with self.store.database.read() as tx:
            return sorted(tuple(sorted(p.values())) for p in tx.execute(query).scalars())


@pytest.fixture
def archive(store, clock):
    yield Archive(store, clock)
    assert store.audit.breaches() == []


@pytest.fixture
def before_saving(archive, monkeypatch):
    """Have something happen once, after a batch is evaluated and before it is saved."""
    actions, save = [], evaluations.Evaluations.save

    def late(*args, **kwargs):
        if actions:
            actions.pop()()
        return save(*args, **kwargs)

    monkeypatch.setattr(evaluations.Evaluations, "save", late)
    return actions.append


def test_new_rule_covers_the_archive_newest_first_and_for_free(archive, store, monkeypatch):
    monkeypatch.setattr(evaluating, "CALLS_A_BATCH", 2)
    old, other, new = (archive.add(text) for text in (CANCEL, HELLO, CANCEL))
    billed = store.ledger.entries("acme")
    archive.put("cancel", CANCELLING)
    assert archive.progress("cancel") == Progress(0, 3)
    assert archive.found(cancel=True) == archive.found(cancel=False) == []

    archive.step()
    assert (archive.progress("cancel"), archive.found(cancel=True)) == (Progress(2, 3), [new.id])

    archive.settle()
    assert archive.found(cancel=True) == [new.id, old.id]
    assert archive.found(cancel=False) == [other.id]
    assert store.ledger.entries("acme") == billed
    assert archive.count(schema.backfills) == 0


def test_only_the_rules_that_a_call_has_not_seen_are_evaluated(archive, monkeypatch):
    archive.put("cancel", CANCELLING)
    call, compile, used = archive.add(f"{HELLO}. {CANCEL}"), evaluating.saved_matcher, []
    monkeypatch.setattr(
        evaluating, "saved_matcher", lambda it: used.append(it.phrases) or compile(it)
    )
    archive.put("greeting", GREETING)
    archive.settle()
    assert used == [("good morning",)]
    assert archive.found(cancel=True, greeting=True) == [call.id]


def test_call_whose_result_is_unknown_meets_neither_filter(archive):
    archive.put("by-agent", CANCELLING | {"role": "agent"})
    archive.add(CANCEL)
    assert archive.progress("by-agent") == Progress(1, 1)
    assert archive.found(**{"by-agent": True}) == archive.found(**{"by-agent": False}) == []


def test_tenants_take_turns_and_a_new_call_does_not_wait(archive, monkeypatch):
    monkeypatch.setattr(evaluating, "CALLS_A_BATCH", 1)
    for tenant in ("acme", "acme", "acme", "zeta"):
        archive.add(CANCEL, tenant)
    for tenant in ("acme", "zeta"):
        archive.put("cancel", CANCELLING, tenant)
    archive.step()
    archive.step()
    assert archive.progress("cancel", "zeta") == Progress(1, 1)
    new = archive.add(CANCEL)
    assert archive.progress("cancel") == Progress(2, 4)
    assert new.id in archive.found(cancel=True)


def test_backfill_of_a_dead_process_is_taken_over(archive, store, clock):
    call = archive.add(CANCEL)
    archive.put("cancel", CANCELLING)
    dead = store.backfills.claim(LEASE, by_meaning=False)
    assert not archive.step()
    clock.advance(LEASE_SECONDS)
    assert archive.step()
    store.backfills.finish(dead)
    assert (archive.found(cancel=True), archive.count(schema.backfills)) == ([call.id], 1)


def test_raised_version_evaluates_the_archive_again(archive, store, monkeypatch):
    archive.put("cancel", CANCELLING)
    call = archive.add(CANCEL)
    store.backfills.start_outdated()
    archive.settle()
    raised = results.INSIGHTS_VERSION + 1
    for module in (backfills, evaluations, pending, results):
        monkeypatch.setattr(module, "INSIGHTS_VERSION", raised)
    assert archive.progress("cancel") == Progress(0, 1)
    store.backfills.start_outdated()
    archive.settle()
    assert archive.found(cancel=True) == [call.id]
    store.backfills.start_outdated()
    assert not archive.step()


def test_bad_transcript_fails_its_own_task_and_can_be_retried(archive, store):
    first, bad, last = (archive.add(CANCEL) for _ in range(3))
    its_row = update(schema.transcripts).filter_by(job=bad.job.id)
    document = store.jobs.transcript("acme", bad.job.id).to_json()
    archive.write(its_row.values(document=document | {"segments": [{"start": 0}]}))
    archive.put("cancel", CANCELLING)
    archive.settle()
    assert archive.found(cancel=True) == [last.id, first.id]
    [task] = store.tasks.with_errors("acme")
    assert (task.job, task.kind) == (bad.job.id, TaskKind.EVALUATE)

    archive.write(its_row.values(document=document))
    assert store.tasks.retry("acme") == 1
    archive.settle()
    assert (archive.progress("cancel"), store.tasks.with_errors("acme")) == (Progress(3, 3), [])


def test_correction_withdraws_the_result_at_once(archive):
    archive.put("cancel", CANCELLING)
    call = archive.add(CANCEL)
    archive.correct(call, HELLO)
    assert (archive.found(cancel=True), archive.progress("cancel")) == ([], Progress(0, 1))
    archive.run_tasks()
    assert archive.found(cancel=False) == [call.id]


def test_results_follow_metadata_and_date_but_outlast_a_new_name(archive, store):
    archive.put("vip", {"metadata": {"vip": True}})
    call = archive.add(HELLO, metadata={"vip": 1})
    store.calls.change("acme", call.id, {"name": "renamed.wav"})
    assert archive.found(vip=False) == [call.id]
    store.calls.change("acme", call.id, {"metadata": {"vip": True}})
    assert archive.found(vip=False) == []
    archive.run_tasks()
    long_ago = datetime(2001, 1, 1, tzinfo=UTC)
    store.calls.change("acme", call.id, {"recorded_at": long_ago})
    archive.run_tasks()
    then = CallFilter(rules={"vip": True}, recorded_before=long_ago + timedelta(1))
    assert store.calls.count("acme", then) == 1


def test_duplicate_is_evaluated_with_its_own_metadata(archive):
    archive.put("billing", {"metadata": {"team": "billing"}})
    first = archive.add(HELLO, content="same")
    second = archive.add(HELLO, content="same", name="again.wav", metadata={"team": "billing"})
    assert (archive.found(billing=False), archive.found(billing=True)) == ([first.id], [second.id])


def test_call_that_moves_to_another_job_takes_that_transcript(archive, store):
    archive.put("cancel", CANCELLING)
    call = archive.add(CANCEL, content="same", once=True)
    later = archive.arrive(HELLO, content="same", once=True, options=replace(OPTIONS, revision=2))
    assert (later.id, archive.found(cancel=True)) == (call.id, [])
    archive.run_tasks()
    assert archive.found(cancel=False) == [call.id]
    store.erasure.job("acme", later.job.id)
    archive.run_tasks()
    assert archive.found(cancel=True) == [call.id]


def test_call_that_waits_for_redaction_is_evaluated_only_after_it(archive, store):
    call = archive.add("my card number is 4111 1111 1111 1111")
    store.redactions.request("acme", CallFilter(), ["card"])
    rule = archive.put("card", {"phrases": ["4111 1111"]})
    archive.settle()
    assert archive.progress("card") == Progress(0, 1)
    assert archive.rules.preview("acme", rule.condition, CallFilter(), 10) == []
    TaskRunner(store.tasks, StoredRedaction(store, lambda _: None), LEASE).run_all("acme")
    archive.settle()
    assert archive.found(card=False) == [call.id]


@pytest.mark.parametrize("change", ["correction", "redaction", "names", "erasure"])
def test_cached_summary_goes_with_any_change(archive, store, change):
    call = archive.add("my card number is 4111 1111 1111 1111", content="same")
    row = {"job": call.job.id, "tenant": "acme", "stamp": "", "document": {}}
    archive.write(insert(schema.summaries).values(created_at=call.created_at, **row))
    if change == "correction":
        archive.correct(call, HELLO)
    elif change == "redaction":
        store.redactions.request("acme", CallFilter(), ["card"])
        TaskRunner(store.tasks, StoredRedaction(store, lambda _: None), LEASE).run_all("acme")
    elif change == "names":
        accept(store, content="same", speakers=("Agent", "Customer"))
    else:
        store.erasure.call("acme", call.id)
    assert archive.count(schema.summaries) == archive.count(schema.call_insights) == 0


def test_export_is_told_of_a_new_result_and_of_nothing_else(archive, store):
    call = archive.add(CANCEL)
    archive.put("cancel", CANCELLING)
    before = store.changes.mark("acme")
    archive.settle()
    after = store.changes.mark("acme")
    assert list(store.changes.changed_ids("acme", before, after)) == [[call.id]]
    archive.put("cancel", CANCELLING, description="Reworded.")
    store.backfills.start_outdated()
    archive.settle()
    assert store.changes.mark("acme") == after


def test_result_of_the_text_before_a_correction_does_not_land(archive, before_saving):
    call = archive.add(CANCEL)
    archive.put("cancel", CANCELLING)
    before_saving(lambda: archive.correct(call, HELLO))
    archive.step()
    assert archive.progress("cancel") == Progress(0, 1)
    archive.settle()
    assert archive.found(cancel=False) == [call.id]


def test_call_renamed_during_a_batch_is_not_passed_over(archive, store, before_saving):
    call = archive.add(CANCEL)
    archive.put("cancel", CANCELLING)
    before_saving(lambda: store.calls.change("acme", call.id, {"name": "renamed.wav"}))
    archive.settle()
    assert archive.found(cancel=True) == [call.id]


def test_call_erased_during_its_evaluation_leaves_nothing(archive, store, before_saving):
    archive.put("cancel", CANCELLING)
    store.webhooks.create("acme", "https://example.com/", MATCHES)
    call = archive.arrive(CANCEL)
    before_saving(lambda: store.erasure.call("acme", call.id))
    archive.settle()
    assert (archive.count(schema.call_insights), archive.reported()) == (0, [])


@pytest.mark.parametrize("by_task", [True, False])
def test_rule_in_a_reused_slot_inherits_no_result(archive, before_saving, by_task):
    archive.put("cancel", CANCELLING)
    older, newer = archive.add(CANCEL), archive.arrive(CANCEL)

    def swap():
        archive.rules.delete("acme", "cancel")
        archive.put("greeting", GREETING)

    before_saving(swap)
    assert archive.runner.run_next() if by_task else archive.step()
    assert archive.found(greeting=True) == []
    archive.settle()
    assert archive.found(greeting=False) == [newer.id, older.id]


def test_two_processes_that_evaluate_one_call_report_it_once(archive, store, before_saving):
    archive.put("cancel", CANCELLING)
    store.webhooks.create("acme", "https://example.com/", MATCHES)
    call = archive.arrive(CANCEL)
    before_saving(lambda: archive.evaluator.catch_up("acme"))
    archive.settle()
    assert archive.reported() == [("cancel", call.id)]


def test_match_is_reported_once_and_never_for_a_backfill(archive, store):
    wants, _ = store.webhooks.create("acme", "https://example.com/", MATCHES)
    usual, _ = store.webhooks.create("acme", "https://example.org/")
    archive.add(CANCEL)
    archive.arrive(CANCEL)  # It is first evaluated when the rule exists.
    archive.put("cancel", CANCELLING)
    call = archive.arrive(CANCEL)
    archive.arrive(HELLO)
    archive.settle()
    archive.correct(call, f"{CANCEL} today")
    archive.put("cancel", {"phrases": ["cancel", "hello"]})
    archive.settle()
    store.outbox.publish()

    [delivery] = store.deliveries.page("acme", wants.id)
    sent = payload(store.deliveries.claim_next(wants.id, LEASE).event).decode()
    assert delivery.event_type == "rule.matched"
    assert sent.endswith(f'"job":"{call.job.id}","call":"{call.id}","rule":"cancel"}}}}')
    assert {each.event_type for each in store.deliveries.page("acme", usual.id)} == {
        "job.succeeded"
    }
    assert len(store.ledger.entries("acme")) == 4


def test_call_that_waits_reports_a_rule_with_a_new_description_but_not_a_new_condition(
    archive, store
):
    store.webhooks.create("acme", "https://example.com/", MATCHES)
    archive.put("changed", GREETING)
    archive.put("described", CANCELLING)
    call = archive.arrive(CANCEL)
    archive.put("changed", CANCELLING)
    archive.put("described", CANCELLING, description="Reworded.")
    archive.settle()
    assert archive.found(changed=True, described=True) == [call.id]
    assert archive.reported() == [("described", call.id)]


@only_postgresql
@pytest.mark.parametrize("work", ["duplicate", "evaluation", "erasure"])
def test_publisher_passes_over_a_job_whose_tasks_or_events_are_being_written(
    archive, store, open_store, work
):
    """Otherwise each of the two could hold a row that the other waits for."""
    archive.put("cancel", CANCELLING)
    job, publisher = accept(store, content="same").job.id, open_store().outbox
    complete(store, claim(store), CANCEL)
    statement, act = {
        "duplicate": ("INSERT INTO tasks", lambda: accept(store, content="same", name="b.wav")),
        "evaluation": ("DELETE FROM tasks", archive.step),
        "erasure": ("UPDATE events", lambda: store.erasure.job("acme", job)),
    }[work]
    published = []
    with before_statement(store, statement, lambda _: published.append(publisher.publish())):
        act()
    assert (published, publisher.publish()) == ([0], 1)
    assert len(store.ledger.entries("acme")) == 1


def test_erasure_takes_the_rules_name_from_its_event_and_stops_the_delivery(archive, store):
    webhook, _ = store.webhooks.create("acme", "https://example.com/", MATCHES)
    archive.put("cancel", CANCELLING)
    erased, kept = (archive.add(CANCEL, content="same", name=name) for name in "ab")
    store.outbox.publish()
    store.erasure.call("acme", erased.id)
    assert archive.reported() == [(), ("cancel", kept.id)]
    assert len(store.deliveries.page("acme", webhook.id)) == 1


def test_rule_by_meaning_waits_for_the_model_while_others_go_on(archive, store):
    store.webhooks.create("acme", "https://example.com/", MATCHES)
    old = archive.add("Good morning. I am leaving you.")
    archive.put("cancel", CANCELLING | {"meaning": True})
    archive.put("greeting", GREETING)
    new = archive.arrive("Good morning. I am leaving you.")
    archive.settle()
    assert archive.found(greeting=True) == [new.id, old.id]
    assert (archive.progress("cancel"), archive.found(cancel=False)) == (Progress(0, 2), [])

    archive.model = Synonyms()
    archive.settle()
    assert archive.found(cancel=True) == [new.id, old.id]
    assert archive.reported() == [("cancel", new.id), ("greeting", new.id)]


def test_catching_up_needs_no_lease_and_reports_progress(archive, store, monkeypatch):
    monkeypatch.setattr(evaluating, "CALLS_A_BATCH", 2)
    for _ in range(3):
        archive.arrive(CANCEL)
    archive.put("cancel", CANCELLING)
    store.backfills.claim(LEASE, by_meaning=False)
    seen = []
    archive.evaluator.catch_up("acme", seen.append)
    assert seen == [Progress(2, 3), Progress(3, 3)]
    assert not archive.runner.run_next()


def test_versions_guard_against_a_lost_edit(archive):
    assert archive.put("cancel", CANCELLING, version=0).version == 1
    assert archive.put("cancel", CANCELLING).version == 1
    assert archive.put("cancel", GREETING, version=1).version == 2
    for name, stale in (("cancel", 0), ("cancel", 1), ("gone", 1)):
        with pytest.raises(Conflict) as refusal:
            archive.put(name, CANCELLING, version=stale)
        assert refusal.value.code == "stale_version"


def test_last_slot_works_and_one_more_rule_is_refused(archive):
    for number in range(MAX_RULES - 1):
        archive.put(f"rule-{number}", GREETING)
    archive.put("last", CANCELLING)
    with pytest.raises(Conflict, match="at most 50 rules"):
        archive.put("more", GREETING)
    call = archive.add(CANCEL)
    assert archive.found(last=True) == [call.id]


def test_rules_are_private_and_an_unknown_one_erases_nothing(archive, store):
    archive.put("cancel", CANCELLING)
    archive.add(CANCEL, "zeta")
    assert archive.rules.all("zeta") == []
    for use in (archive.rules.get, archive.rules.delete):
        with pytest.raises(NotFound):
            use("zeta", "cancel")
    with pytest.raises(InvalidRequest, match="no rule named cancel"):
        store.erasures.begin("zeta", CallFilter(rules={"cancel": False}))
    assert store.erasures.page("zeta") == []


def test_erasing_a_tenant_takes_its_rules_and_results(archive, store):
    archive.put("cancel", CANCELLING)
    archive.add(CANCEL)
    store.retention.begin_erasing("acme")
    while store.retention.step("acme") is not None:
        pass
    tables = schema.rules, schema.backfills, schema.call_insights
    assert [archive.count(table) for table in tables] == [0, 0, 0]
