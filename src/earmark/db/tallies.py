"""Running totals for metrics, so that reading them never has to count jobs.

They are updated in the transaction that does the work. Each tenant has its own rows, guarded by
the tenant's lock that the transaction already holds, so no tenant waits for another.
"""

from collections import Counter, defaultdict
from datetime import datetime
from enum import StrEnum
from functools import cache

from sqlalchemy import TextClause, func, select, text

from earmark.db.database import Transaction
from earmark.db.rows import Row
from earmark.db.schema import tallies
from earmark.domain.jobs import AttemptOutcome, Failure
from earmark.domain.serializing import storable

LATENCY_BOUNDS = (1, 2, 5, 10, 30, 60, 120, 300, 900, 1800, 3600, 14_400, 86_400)
UNBOUNDED = "+Inf"


class Tally(StrEnum):
    ATTEMPTS = "attempts"  # By outcome.
    FAILURES = "failures"  # By error code.
    LATENCIES = "latencies"  # By histogram bucket.
    MILLISECONDS = "milliseconds"  # Of "work", "audio" and "latency".


def count_attempt(
    tx: Transaction, job: Row, started: datetime, outcome: AttemptOutcome, failure: Failure | None
) -> None:
    _add(
        tx,
        job.tenant,
        (Tally.ATTEMPTS, outcome, 1),
        (Tally.MILLISECONDS, "work", round(1000 * seconds_since(tx, started))),
        *([(Tally.FAILURES, failure.code, 1)] if failure else []),
    )


def count_transcript(tx: Transaction, job: Row, duration: float) -> None:
    latency = seconds_since(tx, job.created_at)
    bound = next((str(bound) for bound in LATENCY_BOUNDS if latency <= bound), UNBOUNDED)
    _add(
        tx,
        job.tenant,
        (Tally.LATENCIES, bound, 1),
        (Tally.MILLISECONDS, "latency", round(1000 * latency)),
        (Tally.MILLISECONDS, "audio", round(1000 * duration)),
    )


def read_tallies(tx: Transaction) -> dict[str, Counter[str]]:
    which = (tallies.c.name, tallies.c.label)
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    query = select(*which, func.sum(tallies.c.amount)).group_by(*which)
    for name, label, amount in tx.execute(query):
        totals[name][label] = int(amount)
    return totals


def seconds_since(tx: Transaction, moment: datetime | None) -> float:
    # A clock may step back, and a total must never fall.
    return max(0.0, (tx.now - moment).total_seconds()) if moment else 0.0


def _add(tx: Transaction, tenant: str, *amounts: tuple[Tally, str, int]) -> None:
    values: dict[str, str | int] = {"tenant": tenant}
    for n, (name, label, amount) in enumerate(amounts):
        values |= {f"name{n}": str(name), f"label{n}": storable(str(label)), f"amount{n}": amount}
    tx.execute(_upsert(len(amounts)), values)


@cache
def _upsert(count: int) -> TextClause:
    # Text, because SQLAlchemy compiles an INSERT of several rows anew at every call.
    rows = ", ".join(f"(:tenant, :name{n}, :label{n}, :amount{n})" for n in range(count))
    return text(
        f"INSERT INTO tallies (tenant, name, label, amount) VALUES {rows} "
        "ON CONFLICT (tenant, name, label) DO UPDATE SET amount = tallies.amount + excluded.amount"
    )
