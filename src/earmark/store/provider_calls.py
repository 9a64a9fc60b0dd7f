"""The record of calls to remote providers."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, select

from earmark.domain.providers import CallOutcome, ProviderCall
from earmark.domain.usage import Period
from earmark.store import rows
from earmark.store.database import Database
from earmark.store.jobs import within
from earmark.store.schema import provider_calls as calls

ALL_TIME = Period()


@dataclass(frozen=True)
class ProviderCalls:
    database: Database

    def of_job(self, tenant: str, job: str) -> list[ProviderCall]:
        return self._list(tenant, calls.c.job == job)

    def unbilled(self, tenant: str, period: Period = ALL_TIME) -> list[ProviderCall]:
        """Calls that gave no transcript or may have given none. One in flight is uncertain."""
        fruitless = calls.c.outcome != CallOutcome.TRANSCRIBED
        return self._list(tenant, fruitless, *within(calls.c.started_at, period))

    def _list(self, tenant: str, *conditions: ColumnElement[bool]) -> list[ProviderCall]:
        order = (calls.c.started_at, calls.c.job, calls.c.attempt, calls.c.number)
        query = select(calls).where(calls.c.tenant == tenant, *conditions).order_by(*order)
        with self.database.read() as tx:
            found = tx.execute(query)
            return [
                rows.build(ProviderCall, row, outcome=CallOutcome(row.outcome)) for row in found
            ]
