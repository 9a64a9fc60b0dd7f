"""What a limited caller can see, as SQL. No other module turns a limit into a condition.

The API sets the caller's limit for the whole request, and `domain.limits.current_limit` returns
it. It follows `offload` and streamed responses. It does not follow a thread or executor of your
own: submit `contextvars.copy_context().run` to those. Work that a request does on everyone's
behalf runs in `with limited_to(None)`. A limited caller reaches only the routes that
`api/limits.py` lists, so add a route there once it applies the limit.

Each `visible_...` function returns conditions for `.where(*...)`, and none without a limit.

- A call is visible by its metadata. `AccessLimit.allows` is the same test in Python.
- A submission is visible with its call, and a job or recording with any of its calls.
- A batch is visible with any of its submissions or refusals, or if it was made under this limit.
  Its `sender_limit` then holds `current_digest()`, as does that of a refusal or an erasure.

The readers apply these: `selected`, `meets`, `find_call`, `read_job`, `lock_own_job`,
`require_batch`, and the methods of `Jobs`. `read_recording` and `rows.named_jobs` do not, because
an erasure must reach rows that it has just hidden. To show a job or a submission, select it with
`shown_jobs` or `shown_submissions`.
"""

from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Select,
    Text,
    and_,
    cast,
    exists,
    func,
    or_,
    select,
    union_all,
)

from earmark.db import rows
from earmark.db.calls.digests import labels_of
from earmark.db.calls.metadata import has_value
from earmark.db.database import Transaction
from earmark.db.schema import (
    api_keys,
    batches,
    call_labels,
    calls,
    erasures,
    jobs,
    recordings,
    refusals,
    submissions,
    users,
)
from earmark.domain.limits import AccessLimit, current_digest, current_limit

Conditions = list[ColumnElement[bool]]
Id = ColumnElement[Any]
Query = Select[*tuple[Any, ...]]


def allowed_labels() -> list[tuple[FromClause, ColumnElement[bool]]]:
    """For each key of the limit, return an alias of `call_labels` and the condition on it."""
    limit, found = current_limit(), []
    for key, values in limit.allowed if limit else ():
        table: FromClause = call_labels.alias()
        found.append((table, has_value(table, key, values)))
    return found


def visible_call(call: Id) -> Conditions:
    return [
        exists().where(table.c.call == call, is_allowed).correlate_except(table)
        for table, is_allowed in allowed_labels()
    ]


def visible_job(job: Id) -> Conditions:
    if not current_limit():
        return []
    sent = submissions.alias()
    return [_any_visible(sent, sent.c.job == job)]


def visible_recording(recording: Id) -> Conditions:
    if not current_limit():
        return []
    job = jobs.alias()
    is_seen = job.c.recording == recording, *visible_job(job.c.id)
    return [exists().where(*is_seen).correlate_except(job)]


def visible_refusal() -> Conditions:
    """A refused file is visible if it would have been as a call, or was sent under this limit."""
    if not (limit := current_limit()):
        return []
    labels = refusals.c.labels
    # Unlike LIKE, this tells letter case apart on both databases.
    keys = (or_(*(labels != _without(labels, k, v) for v in values)) for k, values in limit.allowed)
    return [and_(*keys) | (refusals.c.sender_limit == limit.digest)]


def visible_batch() -> Conditions:
    if not current_limit():
        return []
    sent = submissions.alias()
    refused = exists().where(refusals.c.batch == batches.c.id, *visible_refusal())
    is_own = batches.c.sender_limit == current_digest()
    has_call = _any_visible(sent, sent.c.batch == batches.c.id)
    return [or_(is_own, has_call, refused.correlate_except(refusals))]


def visible_erasure() -> Conditions:
    return [erasures.c.sender_limit == current_digest()] if current_limit() else []


def searchable_job(job: Id) -> Conditions:
    """The index has the speaker names of the latest call that gave any, which must be visible."""
    if not current_limit():
        return []
    sent, named = submissions.alias(), submissions.alias()
    latest = select(func.max(named.c.id)).where(named.c.job == job, names_speakers(named))
    is_latest = sent.c.id == latest.correlate_except(named).scalar_subquery()
    hidden = exists().where(is_latest, ~and_(*visible_call(sent.c.call))).correlate_except(sent)
    return [*visible_job(job), ~hidden]


def names_speakers(sent: FromClause) -> ColumnElement[bool]:
    return cast(sent.c.speakers, Text) != "[]"


def ever_visible_call() -> Conditions:
    """Also accept a call that has left the limit or was erased, which an export must report."""
    if not (digest := current_digest()):
        return []
    return [and_(*visible_call(calls.c.id)) | calls.c.seen_under.contains(digest)]


def seen_under(tx: Transaction, call: rows.Row) -> str | None:
    """Return a call's `seen_under`, with the limits added that its present metadata meets.

    The old labels cannot be kept for this, since an erasure must leave nothing of them.
    """
    in_use = (
        select(table.c.access_limit).where(
            table.c.tenant == call.tenant, table.c.access_limit.is_not(None)
        )
        for table in (users, api_keys)
    )
    limits = filter(None, map(AccessLimit.from_json, tx.execute(union_all(*in_use)).scalars()))
    digests = {limit.digest for limit in limits if limit.allows(call.metadata)}
    return " ".join(sorted(digests.union((call.seen_under or "").split()))) or None


def shown_jobs() -> Query:
    """Select the visible jobs that are not erased, each named after its first visible call."""
    if not current_limit():
        return rows.named_jobs
    sent = submissions.alias()
    names = select(sent.c.name).where(sent.c.job == jobs.c.id, *visible_call(sent.c.call))
    name = names.order_by(sent.c.id).limit(1).label("name")
    return select(jobs, name).where(jobs.c.erased_at.is_(None), *visible_job(jobs.c.id))


def shown_submissions() -> Query:
    """Select the visible submissions. Each is a duplicate only of one that is visible too."""
    if not current_limit():
        return select(submissions)
    sent = submissions.alias()
    repeats = _any_visible(sent, sent.c.job == submissions.c.job, sent.c.id < submissions.c.id)
    shown = _replacing(submissions, duplicate=submissions.c.duplicate & repeats)
    return shown.where(*visible_call(submissions.c.call))


def shown_recordings() -> Query:
    """Select the visible recordings, each named after its latest visible call."""
    if not current_limit():
        return select(recordings)
    sent, job = submissions.alias(), jobs.alias()
    names = select(sent.c.name).join_from(sent, job, job.c.id == sent.c.job)
    names = names.where(job.c.recording == recordings.c.id, *visible_call(sent.c.call))
    name = names.order_by(sent.c.id.desc()).limit(1).scalar_subquery()
    return _replacing(recordings, name=name).where(*visible_recording(recordings.c.id))


def _any_visible(sent: FromClause, *which: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(*which, *visible_call(sent.c.call)).correlate_except(sent)


def _without(labels: Id, key: str, value: str) -> Id:
    [label] = labels_of({key: value})
    return func.replace(labels, label, "")


def _replacing(table: FromClause, **columns: Id) -> Query:
    return select(*(columns[c.name].label(c.name) if c.name in columns else c for c in table.c))
