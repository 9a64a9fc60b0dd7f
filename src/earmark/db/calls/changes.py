"""Reading all of a tenant's calls, or those that have changed, in short reads.

Changes commit in the order of their numbers. So whatever an export misses or reads too early,
because it changed meanwhile, has a number above the export's mark and is in the next export.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Select, and_, func, select, tuple_

from earmark.db import rows
from earmark.db.calls.selection import meets, selected
from earmark.db.calls.visibility import (
    ever_visible_call,
    visible_call,
    visible_erasure,
    visible_job,
)
from earmark.db.copying import snapshot
from earmark.db.database import Queries
from earmark.db.insights.results import Slot, has_figures, read_slots, require_rules
from earmark.db.schema import call_insights, calls, corrections, erasures, events, jobs, submissions
from earmark.domain.calls import CallFilter
from earmark.domain.figures import FIGURES
from earmark.domain.jobs import Status

CALLS_A_READ = 200
# No filter's index is in the order of ids, so each listing scans the matches. Few are needed.
IDS_A_LISTING = 50_000

_BEFORE_ANY_CHANGE = -1  # Calls from before changes were numbered have 0.
_NEVER_DELETED = (submissions, events, erasures)
_BITS = ("rules_seen", "deferred", "matched", "unknown")

RuleResult = Literal["matched", "unmatched", "unknown", "unevaluated"]


@dataclass(frozen=True)
class Mark:
    """A moment in a tenant's history: the latest change, and the call that it was made to.

    A restored database gives out the same numbers again, but never the same ids. So `witnesses`
    has the id of the latest row in each of `_NEVER_DELETED`.
    """

    change: int
    call: str | None
    witnesses: Sequence[str | None]


BEGINNING = Mark(_BEFORE_ANY_CHANGE, None, ())


@dataclass(frozen=True)
class CallState:
    """A call as of its latest change. An erased one has only its id and its times."""

    id: str
    change: int
    meets_filter: bool
    name: str
    external_id: str | None
    metadata: dict[str, Any]
    recorded_at: datetime
    created_at: datetime
    erased_at: datetime | None
    job: str
    outcome: str
    language: str | None
    seconds: float
    profile_name: str | None
    finished_at: datetime | None
    error_code: str | None
    revision: int
    figures: Mapping[str, float | None]
    rules: Mapping[str, RuleResult]


class Changes(Queries):
    def mark(self, tenant: str) -> Mark:
        changed = select(calls.c.change, calls.c.id).filter_by(tenant=tenant)
        changed = changed.where(*ever_visible_call())  # A token must name no hidden call.
        with self.database.read() as tx:
            latest = tx.execute(changed.order_by(calls.c.change.desc()).limit(1)).first()
            witnesses = [tx.execute(query.limit(1)).scalar() for query in _newest_rows(tenant)]
        if latest is None:
            return Mark(_BEFORE_ANY_CHANGE, None, witnesses)
        return Mark(latest.change, latest.id, witnesses)

    def rules(self, tenant: str, only: CallFilter) -> dict[str, Slot]:
        """Return the tenant's rules, or refuse a filter that names another."""
        with snapshot(self.database) as source:
            require_rules(source.tx, tenant, only.rules)
            return read_slots(source.tx, tenant)

    def has_passed(self, tenant: str, mark: Mark) -> bool:
        """Tell whether the mark lies in this database's past, as far as that can be known."""
        needed = [
            select(table.c.id).filter_by(id=id, tenant=tenant)
            for table, id in zip(_NEVER_DELETED, mark.witnesses, strict=False)
            if id
        ]
        if mark.change != _BEFORE_ANY_CHANGE:
            its_call = select(calls.c.id).filter_by(id=mark.call, tenant=tenant)
            needed.append(its_call.where(calls.c.change >= mark.change))
        with self.database.read() as tx:
            return all(tx.execute(query).first() for query in needed)

    def all_ids(self, tenant: str, only: CallFilter) -> Iterator[Sequence[str]]:
        """List the calls that meet a filter, by id: dates and numbers may change meanwhile."""
        after = ""
        while True:
            with self.database.read() as tx:
                [id] = selected(tx, tenant, only).order_by(None).subquery().c
                query = select(id).where(id > after).order_by(id).limit(IDS_A_LISTING)
                ids = tx.execute(query).scalars().all()
            for start in range(0, len(ids), CALLS_A_READ):
                yield ids[start : start + CALLS_A_READ]
            if len(ids) < IDS_A_LISTING:
                return
            after = ids[-1]

    def changed_ids(self, tenant: str, since: Mark, until: Mark) -> Iterator[Sequence[str]]:
        """List the calls whose latest change lies between two marks, erased ones included."""
        order = calls.c.change, calls.c.id
        query = select(*order).where(calls.c.tenant == tenant, calls.c.change <= until.change)
        query = query.where(*ever_visible_call())
        after = since.change + 1, ""
        while True:
            rest = query.where(tuple_(*order) > after).order_by(*order)
            with self.database.read() as tx:
                found = tx.execute(rest.limit(CALLS_A_READ)).all()
            if not found:
                return
            yield [row.id for row in found]
            after = found[-1].change, found[-1].id

    def read(
        self, tenant: str, only: CallFilter, ids: Sequence[str], rules: Mapping[str, Slot]
    ) -> list[CallState]:
        """Read calls that were listed above, in one statement, so that each is consistent."""
        revision = select(func.coalesce(func.max(corrections.c.revision), 0))
        query = (
            select(
                calls,
                jobs.c.profile_name,
                jobs.c.finished_at,
                jobs.c.error_code,
                revision.where(corrections.c.job == calls.c.job).label("revision"),
                and_(*meets(tenant, only, calls.c.id)).label("meets_filter"),
                *(call_insights.c[name] for name in _BITS),
                *(call_insights.c[name].label(f"figure_{name}") for name in FIGURES),
            )
            .outerjoin_from(calls, jobs)
            .outerjoin(call_insights, (call_insights.c.call == calls.c.id) & has_figures())
            .where(calls.c.id.in_(ids))
        )
        with self.database.read() as tx:
            found = {row.id: row for row in tx.execute(query) if row.tenant == tenant}
            # Read afterwards: the bit of a rule that has changed since may be another rule's.
            now = read_slots(tx, tenant) if rules else {}
        current = {name: slot if now.get(name) == slot else None for name, slot in rules.items()}
        return [_state(found[id], current) for id in ids]


def _state(row: rows.Row, rules: Mapping[str, Slot | None]) -> CallState:
    # A job that is being retried has an error too, which is not a change to its call.
    error_code = row.error_code if row.outcome == Status.FAILED else None
    figures = {name: getattr(row, f"figure_{name}") for name in FIGURES}
    results = {name: _result(row, slot) for name, slot in rules.items()}
    return rows.build(CallState, row, error_code=error_code, figures=figures, rules=results)


def _result(row: rows.Row, slot: Slot | None) -> RuleResult:
    if slot is None or row.rules_seen is None or not slot.counts(row.rules_seen, row.deferred):
        return "unevaluated"
    if row.unknown & slot.bit:
        return "unknown"
    return "matched" if row.matched & slot.bit else "unmatched"


def _newest_rows(tenant: str) -> list[Select[str]]:
    finished = select(jobs.c.id).where(jobs.c.tenant == tenant, jobs.c.finished_at.is_not(None))
    finished = finished.where(*visible_job(jobs.c.id))
    sent = select(submissions.c.id).filter_by(tenant=tenant)
    erased = select(erasures.c.id).filter_by(tenant=tenant).where(*visible_erasure())
    last_job = finished.order_by(jobs.c.finished_at.desc()).limit(1).scalar_subquery()
    return [
        sent.where(*visible_call(submissions.c.call)).order_by(submissions.c.created_at.desc()),
        select(func.max(events.c.id)).where(events.c.job == last_job),
        erased.order_by(erasures.c.id.desc()),
    ]
