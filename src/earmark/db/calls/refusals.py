"""The files that batches refused. Their names are erased as those of calls are."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, delete, func, insert, select, update

from earmark.db import rows
from earmark.db.calls import marks
from earmark.db.calls.digests import folded, identity_of, labels_of
from earmark.db.calls.idempotency import NO_KEY, Progress, forget_refused
from earmark.db.calls.jobs import require_batch, within
from earmark.db.calls.visibility import visible_call, visible_refusal
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import batches, refusals, submissions
from earmark.domain.calls import MAX_NAME_CHARACTERS, CallFilter, Refusal
from earmark.domain.errors import EarmarkError, Erased
from earmark.domain.ids import new_id
from earmark.domain.jobs import Details
from earmark.domain.limits import current_digest
from earmark.domain.usage import Period
from earmark.domain.within_limit import without_other_values

HAS_NAME = refusals.c.folded_name.is_not(None)

_BLANK = dict.fromkeys(("name", "folded_name", "external_id", "labels", "recorded_at", "message"))
_FILTERS = {"metadata", "name", "external_id", "batch", "recorded_from", "recorded_before"}
_FORGOTTEN = "The file's name and details have been erased."


class Refusals(Queries):
    def add(
        self,
        tenant: str,
        batch: str,
        refused: Sequence[tuple[Details, EarmarkError]],
        progress: Progress = NO_KEY,
    ) -> None:
        """Record a request's refused files, in place of those that an earlier try recorded."""
        counted = int(progress.results.get("rejected", 0))
        if not (refused or counted):
            return
        request = progress.results.get("refusals") or new_id("req")
        with self.database.write() as tx:
            locked = lock_tenant(tx, tenant)
            require_batch(tx, tenant, batch)
            if counted:
                tx.execute(delete(refusals).filter_by(batch=batch, request=request))
            owner = {"tenant": tenant, "batch": batch, "request": request, "created_at": tx.now}
            owner["sender_limit"] = current_digest()
            if refused:
                tx.execute(insert(refusals), [row | owner for row in _rows(tx, locked, refused)])
            total = batches.c.rejected + len(refused) - counted
            tx.execute(update(batches).filter_by(id=batch).values(rejected=total))
            progress.recorder("rejected", "refusals")(tx, [str(len(refused)), request])

    def page(
        self, tenant: str, batch: str, *, after: str | None = None, limit: int = 50
    ) -> list[Refusal]:
        query = select(refusals).where(refusals.c.batch == batch, refusals.c.id > (after or ""))
        query = query.where(*visible_refusal())
        last_sent = select(submissions.c.name, func.max(submissions.c.created_at))
        last_sent = last_sent.filter_by(batch=batch).group_by(submissions.c.name)
        with self.database.read() as tx:
            require_batch(tx, tenant, batch)
            found = tx.execute(query.order_by(refusals.c.id).limit(limit)).all()
            named = submissions.c.name.in_({row.name for row in found if row.name})
            sent_at = dict(
                tx.execute(last_sent.where(named, *visible_call(submissions.c.call))).all()
                if found
                else ()
            )
        return [
            rows.build(
                Refusal,
                row,
                message=row.message or (Erased().message if row.code == "erased" else _FORGOTTEN),
                accepted_later=sent_at.get(row.name, row.created_at) > row.created_at,
            )
            for row in found
        ]


def named(name: str) -> ColumnElement[bool]:
    return refusals.c.folded_name == folded(name)


def forget(tx: Transaction, tenant: str, *which: ColumnElement[bool]) -> set[str]:
    """Erase the details of refused files, and return the files' identities."""
    theirs = (refusals.c.tenant == tenant, HAS_NAME, *which)
    files = select(refusals.c.name, refusals.c.external_id).where(*theirs).distinct()
    if found := tx.execute(files).all():
        forget_refused(tx, tenant, select(refusals.c.batch).where(*theirs))
        tx.execute(update(refusals).where(*theirs), _BLANK)
    return {identity_of(*file) for file in found}


def forget_matching(tx: Transaction, tenant: str, only: CallFilter) -> None:
    """Erase the details of the files that would have met the filter, had they been accepted."""
    if not _FILTERS.issuperset(only.given):
        return
    equal = {refusals.c.external_id: only.external_id, refusals.c.batch: only.batch}
    parts = [(refusals.c.labels, label) for label in labels_of(only.metadata)]
    parts += [(refusals.c.folded_name, folded(only.name))] if only.name else []
    identities = forget(
        tx,
        tenant,
        *visible_refusal(),
        *(column == value for column, value in equal.items() if value is not None),
        *(column.contains(part, autoescape=True) for column, part in parts),
        *within(refusals.c.recorded_at, Period(only.recorded_from, only.recorded_before)),
    )
    if identities:
        marks.add(tx, tenant, identities, marks.Bar.ALL)


def _rows(
    tx: Transaction, tenant: rows.Row, refused: Sequence[tuple[Details, EarmarkError]]
) -> Iterator[dict[str, Any]]:
    """An erased call's name must not come back, even if its file is now missing or damaged."""
    identities = [identity_of(details.name, details.external_id) for details, _ in refused]
    erased = marks.find(tx, tenant, identities)
    for identity, (details, error) in zip(identities, refused, strict=True):
        is_erased = error.code == Erased.code or identity in erased
        content = _BLANK if is_erased else _content(tx, details, error)
        yield {"id": new_id("ref"), "code": error.code} | content


def _content(tx: Transaction, details: Details, error: EarmarkError) -> dict[str, Any]:
    return {
        "name": details.name[-MAX_NAME_CHARACTERS:],
        "folded_name": folded(details.name),
        "external_id": details.external_id,
        "labels": " ".join(labels_of(without_other_values(details.metadata))),
        "recorded_at": details.recorded_at or tx.now,
        "message": error.message,
    }
