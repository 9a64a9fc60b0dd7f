"""Finding calls by their details and speaker names, which the index of words does not hold."""

import re

from sqlalchemy import ColumnElement, Text, and_, cast, or_, select

from earmark.db.calls.selection import meets
from earmark.db.calls.visibility import searchable_job
from earmark.db.database import Queries
from earmark.db.schema import calls, indexed_jobs, passage_terms
from earmark.db.search.filters import CALLED
from earmark.domain.search import SearchFilter


class CallDetails(Queries):
    def mentioning(self, tenant: str, phrase: str, only: SearchFilter, limit: int) -> list[str]:
        """Return the ids of calls that may have a phrase's words. The caller checks them."""
        # Whether letters beyond ASCII are folded or escaped differs between the databases.
        parts = [re.sub(r"[^a-z0-9]+", "%", word) for word in phrase.lower().split()]

        def has(column: ColumnElement[str]) -> ColumnElement[bool]:
            return and_(*(column.ilike(f"%{part}%") for part in parts))

        details = (calls.c.folded_name, calls.c.external_id, cast(calls.c.metadata, Text))
        described = select(calls.c.id).where(calls.c.tenant == tenant, or_(*map(has, details)))
        spoken_in = select(passage_terms.c.job).filter_by(tenant=tenant, speaker=phrase.lower())
        spoken = select(calls.c.id).select_from(CALLED).where(indexed_jobs.c.job.in_(spoken_in))
        spoken = spoken.where(*searchable_job(indexed_jobs.c.job))
        found: list[str] = []
        with self.database.read() as tx:
            for query in (described.order_by(calls.c.recorded_at.desc()), spoken):
                allowed = query.where(*meets(tenant, only, calls.c.id))
                found += tx.execute(allowed.limit(limit)).scalars()
        return found
