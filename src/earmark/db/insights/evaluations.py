"""Saving calls' figures and results, and reporting the matches of new calls."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import delete, insert, select, update

from earmark.db import tasks
from earmark.db.database import Queries, Transaction
from earmark.db.insights import backfills
from earmark.db.insights.pending import Bits, PendingCall, lacks
from earmark.db.insights.results import INSIGHTS_VERSION, Slot, read_slots
from earmark.db.insights.rules import StoredRule
from earmark.db.queue.transitions import emit_for, hold_events, lock_tenant, touch_calls
from earmark.db.schema import call_insights, calls, jobs, webhooks
from earmark.domain.jobs import EventType
from earmark.domain.tasks import TaskKind

_ADD_ROWS = insert(call_insights)


@dataclass(frozen=True)
class Evaluation:
    call: PendingCall
    figures: Mapping[str, float | None]
    bits: Bits


class Evaluations(Queries):
    def save(
        self,
        tenant: str,
        rules: Sequence[StoredRule],
        wanted: Slot,
        done: Sequence[Evaluation],
        failed: Sequence[PendingCall] = (),
        *,
        is_task: bool = False,
    ) -> bool:
        """Store a batch, unless the rules have changed since they were read. Tell which.

        A call that has changed or failed is left to a task. The task of a job whose calls all
        have `wanted` is finished here, whoever holds it. With `is_task`, any other is queued again.
        """
        tried = [*(each.call for each in done), *failed]
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            if read_slots(tx, tenant) != {each.rule.name: each.slot for each in rules}:
                return False
            if current := _unchanged(tx, done):
                _store(tx, tenant, current)
                _report_matches(tx, tenant, rules, current)
            if any(each.bits.deferred for each in current):
                backfills.start(tx, tenant, by_meaning=True)
            their_jobs = {call.job for call in tried}
            hold_events(tx, their_jobs)
            rest = select(calls.c.id, calls.c.job).where(calls.c.job.in_(their_jobs), lacks(wanted))
            left = {row.id: row.job for row in tx.execute(rest)}
            if settled := their_jobs.difference(left.values()):
                tasks.cancel(tx, jobs.c.id.in_(settled), TaskKind.EVALUATE)
            again = left.values() if is_task else [left[c.id] for c in tried if c.id in left]
            tasks.queue(tx, TaskKind.EVALUATE, [(tenant, job) for job in again])
        return True


def _unchanged(tx: Transaction, done: Sequence[Evaluation]) -> list[Evaluation]:
    """Every correction, redaction, erasure and saved result gives a call a new change number."""
    theirs = calls.c.id.in_([each.call.id for each in done])
    live = select(calls.c.id, calls.c.change).where(theirs, calls.c.erased_at.is_(None))
    numbers = {row.id: row.change for row in tx.execute(live)}
    return [each for each in done if numbers.get(each.call.id) == each.call.change]


def _store(tx: Transaction, tenant: str, done: Sequence[Evaluation]) -> None:
    ids = [each.call.id for each in done]
    new = [
        {"call": each.call.id, "job": each.call.job, "recorded_at": each.call.recorded_at}
        | {"tenant": tenant, "version": INSIGHTS_VERSION, **each.figures, **vars(each.bits)}
        for each in done
    ]
    tx.execute(delete(call_insights).where(call_insights.c.call.in_(ids)))
    tx.execute(_ADD_ROWS, new)
    # Only calls that lacked a result get here, so each has something new for an export.
    touch_calls(tx, tenant, calls.c.id.in_(ids))


def _report_matches(
    tx: Transaction, tenant: str, rules: Sequence[StoredRule], done: Sequence[Evaluation]
) -> None:
    """Report each rule that a new call matches at its first evaluation for that rule."""
    if not (new := [each for each in done if each.call.unreported_rules]):
        return
    subscriptions = tx.execute(select(webhooks.c.event_types).filter_by(tenant=tenant)).scalars()
    is_wanted = any(EventType.RULE_MATCHED in types for types in subscriptions.all())
    still_unreported = defaultdict(list)
    for each in new:
        call = each.call
        still_unreported[call.unreported_rules & each.bits.deferred].append(call.id)
        due = call.unreported_rules & each.bits.matched if is_wanted else 0
        for stored in rules:
            if due & stored.slot.bit and _is_older(stored, call):
                about = {"call": call.id, "rule": stored.rule.name}
                emit_for(tx, tenant, call.job, EventType.RULE_MATCHED, about)
    for bits, ids in still_unreported.items():
        tx.execute(update(calls).where(calls.c.id.in_(ids)).values(unreported_rules=bits or None))


def _is_older(stored: StoredRule, call: PendingCall) -> bool:
    """Tell whether the rule had its condition before the transcript. If not, this is a backfill."""
    # `updated_at` cannot tell, since a new description also moves it.
    return stored.rule.created_at <= call.transcribed_at and stored.slot.since < call.change
