"""A tenant's rules. No change to one writes to a call: its bit just stops counting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import delete, func, insert, select, update

from earmark.db import rows
from earmark.db.accounts.authors import authors_of
from earmark.db.calls.visibility import visible_call
from earmark.db.database import Queries, Transaction
from earmark.db.insights import backfills
from earmark.db.insights.results import Slot, has_figures, require_rules
from earmark.db.queue.transitions import lock_tenant, next_change
from earmark.db.schema import call_insights, calls, rules
from earmark.domain.calls import CallFilter
from earmark.domain.errors import Conflict, NotFound
from earmark.domain.jobs import Status
from earmark.domain.rules import MAX_RULES, Condition, Progress, Rule
from earmark.domain.versions import require_version


@dataclass(frozen=True)
class StoredRule:
    rule: Rule
    slot: Slot


class StoredRules(Queries):
    def all(self, tenant: str) -> list[StoredRule]:
        """List the rules in order of name."""
        with self.database.read() as tx:
            found = tx.execute(select(rules).filter_by(tenant=tenant)).all()
            return sorted(_all_stored(tx, tenant, found), key=lambda each: each.rule.name)

    def get(self, tenant: str, name: str) -> StoredRule:
        with self.database.read() as tx:
            if row := tx.execute(select(rules).filter_by(tenant=tenant, name=name)).first():
                return _stored(tx, row)
        raise _no_such_rule()

    def put(
        self,
        tenant: str,
        name: str,
        condition: Condition,
        description: str,
        version: int | None,
        author: str | None = None,
    ) -> StoredRule:
        """Add or replace a rule, and start a backfill if its condition is new."""
        its_key = {"tenant": tenant, "name": name}
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            old = tx.execute(select(rules).filter_by(**its_key)).first()
            require_version(f"rule {name}", old.version if old else 0, version)
            is_same = old is not None and Condition.from_json(old.condition) == condition
            if old and is_same and old.description == description:
                return _stored(tx, old)
            values: dict[str, object] = {
                "description": description,
                "updated_at": tx.now,
                "author": author,
            }
            if not is_same:
                values |= {"condition": condition.to_json(), "since": next_change(tx, tenant)}
                backfills.start(tx, tenant, by_meaning=condition.uses_meaning)
            if old:
                changed = update(rules).filter_by(**its_key).values(version=old.version + 1)
                return _stored(tx, tx.execute(changed.values(values).returning(rules)).one())
            new = its_key | {"slot": _free_slot(tx, tenant), "version": 1, "created_at": tx.now}
            return _stored(tx, tx.execute(insert(rules).returning(rules), new | values).one())

    def delete(self, tenant: str, name: str) -> None:
        with self.database.write() as tx:
            if tx.execute(select(rules.c.name).filter_by(tenant=tenant, name=name)).first():
                lock_tenant(tx, tenant)  # A result is saved under this lock too.
            if not tx.execute(delete(rules).filter_by(tenant=tenant, name=name)).rowcount:
                raise _no_such_rule()

    def require(self, tenant: str, only: CallFilter) -> None:
        """Refuse a filter that names a rule that the tenant does not have."""
        with self.database.read() as tx:
            require_rules(tx, tenant, only.rules)

    def progress(self, tenant: str, slots: list[Slot]) -> list[Progress]:
        """Count the calls that each slot holds a result for. This reads only two indexes."""
        state = call_insights.c.version, call_insights.c.rules_seen, call_insights.c.deferred
        groups = select(func.count(), *state).filter_by(tenant=tenant).where(has_figures())
        groups = groups.where(*visible_call(call_insights.c.call))
        transcribed = select(func.count()).where(
            calls.c.tenant == tenant, calls.c.outcome == Status.SUCCEEDED, *visible_call(calls.c.id)
        )
        with self.database.read() as tx:
            found = tx.execute(groups.group_by(*state)).all()
            total = tx.execute(transcribed).scalar_one()
        counts = (
            sum(count for count, _, seen, deferred in found if slot.counts(seen, deferred))
            for slot in slots
        )
        return [Progress(min(count, total), total) for count in counts]


def _stored(tx: Transaction, row: rows.Row) -> StoredRule:
    return next(_all_stored(tx, row.tenant, [row]))


def _all_stored(tx: Transaction, tenant: str, found: Sequence[rows.Row]) -> Iterator[StoredRule]:
    authors = authors_of(tx, tenant, (row.author for row in found))
    for row in found:
        condition = Condition.from_json(row.condition)
        rule = rows.build(Rule, row, condition=condition, author=authors.get(row.author))
        yield StoredRule(rule, Slot(1 << row.slot, row.since))


def _free_slot(tx: Transaction, tenant: str) -> int:
    taken = set(tx.execute(select(rules.c.slot).filter_by(tenant=tenant)).scalars())
    if len(taken) >= MAX_RULES:
        message = f"A tenant has at most {MAX_RULES} rules. Delete one first."
        raise Conflict(message, code="too_many_rules")
    return min(set(range(MAX_RULES)) - taken)


def _no_such_rule() -> NotFound:
    return NotFound("There is no such rule.")
