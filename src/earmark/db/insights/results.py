"""When a row of `call_insights` counts, as SQL, for filters, reports and the export.

Each expression is true or false and never null, so it also serves an outer join from `calls`.
Pass `table` if the query has an alias of `call_insights`.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlalchemy import BigInteger, ColumnElement, FromClause, and_, cast, literal, select

from earmark.db.database import Transaction
from earmark.db.schema import call_insights, rules
from earmark.domain.errors import InvalidRequest

# Raise it when figures or matching change, so that every stored call is evaluated again.
INSIGHTS_VERSION = 1


@dataclass(frozen=True)
class Slot:
    """A rule's bit, and the lowest `rules_seen` at which that bit stands for this rule."""

    bit: int
    since: int

    @staticmethod
    def of_all(slots: Iterable["Slot"]) -> "Slot":
        """Return a slot that is evaluated only where all of these are."""
        every = list(slots)
        return Slot(sum(s.bit for s in every), max((s.since for s in every), default=0))

    def counts(self, rules_seen: int, deferred: int) -> bool:
        """Apply `is_evaluated` to a row that has been read, and that has its figures."""
        return rules_seen >= self.since and not deferred & self.bit


@dataclass(frozen=True)
class NamedSlot:
    bit: ColumnElement[int]
    since: ColumnElement[int]


AnySlot = Slot | NamedSlot


def read_slots(tx: Transaction, tenant: str) -> dict[str, Slot]:
    """Return the slots of the tenant's rules, in order of name."""
    query = select(rules.c.name, rules.c.slot, rules.c.since).where(rules.c.tenant == tenant)
    return {name: Slot(1 << slot, since) for name, slot, since in sorted(tx.execute(query))}


def require_rules(tx: Transaction, tenant: str, names: Collection[str]) -> None:
    if names and (unknown := sorted(set(names) - read_slots(tx, tenant).keys())):
        raise InvalidRequest(f"There is no rule named {unknown[0]}.", code="unknown_rule")


def slot_named(tenant: str, name: str) -> NamedSlot:
    """Look a rule up inside the statement, so that a slot that is reused cannot be misread."""
    its_row = (rules.c.tenant == tenant, rules.c.name == name)
    bit = cast(literal(1), BigInteger).bitwise_lshift(rules.c.slot)
    return NamedSlot(
        *(select(value).where(*its_row).scalar_subquery() for value in (bit, rules.c.since))
    )


def has_figures(table: FromClause = call_insights) -> ColumnElement[bool]:
    return and_(table.c.version.is_not(None), table.c.version >= INSIGHTS_VERSION)


def is_evaluated(rule: AnySlot, table: FromClause = call_insights) -> ColumnElement[bool]:
    is_seen = table.c.rules_seen >= rule.since
    return and_(has_figures(table), is_seen, ~_has(table.c.deferred, rule))


def is_matched(rule: AnySlot, table: FromClause = call_insights) -> ColumnElement[bool]:
    return and_(is_evaluated(rule, table), _has(table.c.matched, rule))


def is_unmatched(rule: AnySlot, table: FromClause = call_insights) -> ColumnElement[bool]:
    """The rule is known not to hold. A call for which it is unknown is neither this nor matched."""
    neither = ~_has(table.c.matched, rule), ~_has(table.c.unknown, rule)
    return and_(is_evaluated(rule, table), *neither)


def is_complete(*slots: Slot, table: FromClause = call_insights) -> ColumnElement[bool]:
    """The call has its figures and a result for each of these rules."""
    return is_evaluated(Slot.of_all(slots), table)


def _has(bits: ColumnElement[int], rule: AnySlot) -> ColumnElement[bool]:
    bit = literal(rule.bit, BigInteger) if isinstance(rule, Slot) else rule.bit
    return bits.bitwise_and(bit) != 0
