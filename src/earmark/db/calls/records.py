"""Writing a call's row, and keeping its labels and submissions equal to it.

All of it runs under the tenant's lock.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import delete, insert, select, update

from earmark.db import tasks
from earmark.db.calls.derived import calls_changed
from earmark.db.calls.digests import folded, labels_of
from earmark.db.calls.visibility import seen_under
from earmark.db.database import Transaction
from earmark.db.queue.transitions import touch_calls
from earmark.db.rows import Row
from earmark.db.schema import call_insights, call_labels, calls, jobs, recordings, submissions
from earmark.domain.jobs import Status
from earmark.domain.tasks import TaskKind

DETAILS = ("name", "external_id", "metadata", "recorded_at")

_ALL_RULES = -1  # Every bit is set.
_ADD_CALLS = insert(calls).values(unreported_rules=_ALL_RULES)
_ADD_LABELS = insert(call_labels)
_CONTENT = (*DETAILS, "folded_name", "origin", "fingerprint", "job", "outcome", "language")


def add(tx: Transaction, new: Sequence[Mapping[str, Any]]) -> None:
    tx.execute(_ADD_CALLS, [{**call, "folded_name": folded(call["name"])} for call in new])
    _add_labels(tx, new)
    duplicates = [(c["tenant"], c["job"]) for c in new if c["outcome"] == Status.SUCCEEDED]
    tasks.queue(tx, TaskKind.EVALUATE, duplicates)


def set_details(tx: Transaction, call: Mapping[str, Any]) -> None:
    """Store a call's changed details. Search and the lists of jobs read them from submissions."""
    details = {name: call[name] for name in DETAILS}
    derived = {"folded_name": folded(call["name"]), "fingerprint": call["fingerprint"]}
    its_row = calls.c.id == call["id"]
    old = tx.execute(select(calls).where(its_row)).one()
    derived["seen_under"] = seen_under(tx, old)
    tx.execute(update(calls).where(its_row), details | derived)
    tx.execute(update(submissions).filter_by(call=call["id"]), details)
    tx.execute(delete(call_labels).filter_by(call=call["id"]))
    _add_labels(tx, [call])
    # Labels are compared, since Python takes 1 for true and a rule does not.
    if labels_of(old.metadata) == labels_of(call["metadata"]) and (
        (old.metadata, old.recorded_at) == (call["metadata"], call["recorded_at"])
    ):
        touch_calls(tx, call["tenant"], its_row)
    else:
        calls_changed(tx, call["tenant"], its_row)


def set_job(tx: Transaction, tenant: str, call: str, job: str) -> None:
    tx.execute(update(calls).filter_by(id=call), {"job": job})
    calls_changed(tx, tenant, calls.c.id == call)


def blank(tx: Transaction, call: Row) -> None:
    """Leave only the call's id and times, from which an export reports the erasure."""
    touch_calls(tx, call.tenant, calls.c.id == call.id)
    for table in (call_labels, call_insights):
        tx.execute(delete(table).filter_by(call=call.id))
    gone = dict.fromkeys((*_CONTENT, "seconds", "unreported_rules"))
    tx.execute(
        update(calls).filter_by(id=call.id),
        gone | {"erased_at": tx.now, "seen_under": seen_under(tx, call)},
    )


def rename_recording(tx: Transaction, recording: str) -> None:
    """Name a recording after its latest call, since its name may be an erased or corrected one."""
    names = select(submissions.c.name).join(jobs, jobs.c.id == submissions.c.job)
    names = names.where(jobs.c.recording == recording, submissions.c.call.is_not(None))
    name = tx.execute(names.order_by(submissions.c.id.desc()).limit(1)).scalar()
    tx.execute(update(recordings).where(recordings.c.id == recording), {"name": name})


def _add_labels(tx: Transaction, of_calls: Sequence[Mapping[str, Any]]) -> None:
    labels = [
        {"call": c["id"], "label": label, "tenant": c["tenant"], "recorded_at": c["recorded_at"]}
        for c in of_calls
        for label in labels_of(c["metadata"])
    ]
    if labels:
        tx.execute(_ADD_LABELS, labels)
