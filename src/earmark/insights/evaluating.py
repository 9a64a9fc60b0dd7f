"""Evaluating calls: their figures, and the rules that each has not seen.

A call that arrives or changes is evaluated by its job's task. The archive is evaluated by a
backfill, in batches, because a claim and a commit for each call would cost more than the work.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from earmark.db import Store
from earmark.db.calls.selection import Position
from earmark.db.insights.evaluations import Evaluation
from earmark.db.insights.pending import Bits, PendingCall
from earmark.db.insights.results import Slot
from earmark.db.insights.rules import StoredRule
from earmark.domain.embedding import Embedder
from earmark.domain.errors import Unavailable
from earmark.domain.rules import Progress
from earmark.domain.tasks import Handler, TaskKind, TaskLease
from earmark.insights.matching import Subject, saved_matcher

CALLS_A_BATCH = 200
_CALLS_A_BATCH_BY_MEANING = 10
# A batch ends early after this long, so that a tenant with slow rules delays no other.
_SECONDS_A_BATCH = 1.0
# Python hands its lock to another thread only every 5 ms, unless its holder sleeps.
_PAUSE_SECONDS = 0.0001


@dataclass(frozen=True)
class _Rulebook:
    """A tenant's rules at one moment. Without an `embedder`, those by meaning are deferred."""

    rules: Sequence[StoredRule]
    embedder: Embedder | None

    @property
    def wanted(self) -> Slot:
        """What a call must have for nothing to be left to do here."""
        every = Slot.of_all(each.slot for each in self.rules)
        return every if self.embedder else Slot(0, every.since)

    @property
    def batch_size(self) -> int:
        return _CALLS_A_BATCH_BY_MEANING if self.embedder else CALLS_A_BATCH

    def evaluate(self, call: PendingCall) -> Evaluation:
        subject = Subject(call.text.transcript(), call.metadata, self.embedder)
        earlier = call.earlier or Bits()
        matched = unknown = deferred = 0
        for each in self.rules:
            bit, condition = each.slot.bit, each.rule.condition
            if each.slot.counts(earlier.rules_seen, earlier.deferred):
                matched |= earlier.matched & bit
                unknown |= earlier.unknown & bit
            elif not self.embedder and condition.uses_meaning:
                deferred |= bit
            elif (result := saved_matcher(condition).evaluate(subject).matched) is None:
                unknown |= bit
            elif result:
                matched |= bit
        bits = Bits(self.wanted.since, matched, unknown, deferred)
        return Evaluation(call, call.figures or subject.figures.values(), bits)


@dataclass
class Evaluator(Handler):
    """`embedder` gives the model once it is on this machine."""

    store: Store
    embedder: Callable[[], Embedder | None]
    kind = TaskKind.EVALUATE

    def run(self, lease: TaskLease, pulse: Callable[[], None]) -> None:
        store, tenant = self.store, lease.tenant
        book, done = self._rulebook(tenant, by_meaning=True), []
        for call in store.pending.of_job(tenant, lease.job, book.wanted, book.batch_size):
            pulse()
            done.append(book.evaluate(call))
        if not done:
            store.tasks.finish(lease)
        elif not store.evaluations.save(tenant, book.rules, book.wanted, done, is_task=True):
            store.tasks.hand_back(lease)

    def backfill_next(self, lease_time: timedelta, *, by_meaning: bool) -> bool:
        """Evaluate one batch for the tenant whose turn it is, and tell whether there was one."""
        if by_meaning and not self.embedder():
            return False
        backfills = self.store.backfills
        if not (lease := backfills.claim(lease_time, by_meaning=by_meaning)):
            return False
        book = self._rulebook(lease.tenant, by_meaning=by_meaning)
        if (passed := self._next_batch(lease.tenant, book, lease.after)) is None:
            backfills.finish(lease)
        else:
            backfills.hand_back(lease, _position(passed) or lease.after)
        return True

    def catch_up(self, tenant: str, on_progress: Callable[[Progress], None] | None = None) -> None:
        """Evaluate all that waits, whoever holds its lease, for a command that needs it now."""
        after, progress = None, None
        while True:
            book = self._rulebook(tenant, by_meaning=True)
            if (passed := self._next_batch(tenant, book, after)) is None:
                return
            after = _position(passed)  # If the rules have changed, it begins again.
            if on_progress:
                if progress and passed:
                    evaluated = min(progress.evaluated + len(passed), progress.total)
                    progress = Progress(evaluated, progress.total)
                else:
                    [progress] = self.store.rules.progress(tenant, [book.wanted])
                on_progress(progress)

    def _rulebook(self, tenant: str, *, by_meaning: bool) -> _Rulebook:
        rules = self.store.rules.all(tenant)
        needs_model = by_meaning and any(each.rule.condition.uses_meaning for each in rules)
        return _Rulebook(rules, self.embedder() if needs_model else None)

    def _next_batch(
        self, tenant: str, book: _Rulebook, after: Position | None
    ) -> list[PendingCall] | None:
        """Return the calls that were dealt with, or None at the end of the archive."""
        if not (
            calls := self.store.pending.of_archive(tenant, after, book.wanted, book.batch_size)
        ):
            return None
        done, failed = [], []
        deadline = time.monotonic() + _SECONDS_A_BATCH
        for call in calls:
            try:
                done.append(book.evaluate(call))
            except Unavailable:
                raise
            except Exception:  # Its job's task tries it again, and records the error.
                failed.append(call)
            if time.monotonic() > deadline:
                break
            time.sleep(_PAUSE_SECONDS)
        is_saved = self.store.evaluations.save(tenant, book.rules, book.wanted, done, failed)
        return calls[: len(done) + len(failed)] if is_saved else []


def _position(passed: Sequence[PendingCall]) -> Position | None:
    return (passed[-1].recorded_at, passed[-1].id) if passed else None
