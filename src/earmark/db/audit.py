"""The invariants of what is stored. Each is one statement, so it holds on a live database."""

from sqlalchemy import (
    ColumnElement,
    ScalarSelect,
    Select,
    Table,
    Text,
    case,
    cast,
    exists,
    func,
    literal,
    or_,
    select,
)

from earmark.db.billing.storage import SUM_OF_RECORDINGS
from earmark.db.database import Queries
from earmark.db.queue.transitions import PENDING, has_status
from earmark.db.schema import (
    access_log,
    attempts,
    call_insights,
    call_labels,
    calls,
    checkpoints,
    events,
    jobs,
    ledger,
    metadata,
    provider_calls,
    recordings,
    submissions,
    summaries,
    tasks,
    tenants,
    transcripts,
)
from earmark.domain.jobs import AttemptOutcome, EventType, Status
from earmark.domain.leases import MAX_FAILURES
from earmark.domain.usage import Breach

_EXAMPLES = 5


def _count(table: Table, *conditions: ColumnElement[bool]) -> ScalarSelect[int]:
    """Count this table's rows that belong to the job of the enclosing query."""
    own = select(func.count()).select_from(table).where(table.c.job == jobs.c.id, *conditions)
    return own.correlate(jobs).scalar_subquery()


def _one_if(status: Status) -> ColumnElement[int]:
    return case((has_status(status), 1), else_=0)


def _jobs_where(*breaches: ColumnElement[bool]) -> Select[str]:
    return select(jobs.c.id).where(or_(*breaches))


def _tenant_count(status: Status) -> ScalarSelect[int]:
    theirs = select(func.count()).where(jobs.c.tenant == tenants.c.name, has_status(status))
    return theirs.scalar_subquery()


def _tenant_sum(seconds: ColumnElement[float], which: ColumnElement[bool]) -> ScalarSelect[float]:
    total = select(func.coalesce(func.sum(seconds), 0))
    return total.where(jobs.c.tenant == tenants.c.name, which).scalar_subquery()


def _told(name: str) -> ColumnElement[str]:
    told: ColumnElement[str] = events.c.payload[name].as_string()
    return told


def _told_milliseconds(name: str) -> ColumnElement[float]:
    return func.round(events.c.payload[name].as_float() * 1000)


_is_success = events.c.type == EventType.SUCCEEDED
_is_usage = _is_success | _told("billable_seconds").is_not(None)
_charged_length = func.coalesce(jobs.c.duration, jobs.c.streamed_seconds)
_is_charged = has_status(Status.SUCCEEDED) | (
    jobs.c.finished_at.is_not(None) & (jobs.c.streamed_seconds > 0)
)
_is_open = attempts.c.ended_at.is_(None)
_ledger_disagrees = or_(
    ~_is_usage,
    ledger.c.job != events.c.job,
    ledger.c.profile != jobs.c.profile,
    ledger.c.occurred_at != events.c.created_at,
    literal("job.") + ledger.c.outcome != events.c.type,
    _told_milliseconds("billable_seconds").is_distinct_from(ledger.c.billable_seconds),
    _told_milliseconds("duration").is_distinct_from(ledger.c.duration),
    ledger.c.attempt != jobs.c.attempts,
    ledger.c.duration.is_distinct_from(_charged_length),
    ledger.c.billable_seconds.is_distinct_from(
        case((_is_success, attempts.c.reported_seconds), else_=jobs.c.streamed_seconds)
    ),
)

_has_details = or_(
    submissions.c.name != "",
    func.coalesce(submissions.c.external_id, submissions.c.batch).is_not(None),
    cast(submissions.c.metadata, Text) != "{}",
    cast(submissions.c.speakers, Text) != "[]",
)
_its_submissions = exists().where(submissions.c.call == calls.c.id)
_CALL_FIGURES = ("id", "tenant", "change", "created_at", "erased_at", "seen_under")

_is_erased = jobs.c.erased_at.is_not(None)
# The publisher may queue a task after its job's erasure. Running the task then only removes it.
_FIGURES = (access_log, attempts, events, ledger, provider_calls, submissions, tasks)
_keeps_content = or_(
    jobs.c.status.not_in([Status.SUCCEEDED, Status.CANCELLED]),
    func.coalesce(jobs.c.recording, jobs.c.sha256, jobs.c.error_message).is_not(None),
    _count(attempts, attempts.c.error_message != "") > 0,
    _count(submissions, _has_details) > 0,
    _count(events, _told("rule").is_not(None)) > 0,
    # From the schema, so that a new table is held to this until it is named among the figures.
    *(
        _count(table) > 0
        for table in metadata.sorted_tables
        # `call_insights` has no index by job. Its own invariant holds it to its call's job.
        if "job" in table.c and table not in (*_FIGURES, call_insights)
    ),
)

_latest_charge = (
    select(func.max(jobs.c.finished_at))
    .where(jobs.c.tenant == tenants.c.name, _is_charged)
    .scalar_subquery()
)

INVARIANTS: dict[str, Select[str]] = {
    "A job has one transcript if it succeeded and is not erased, and none otherwise": _jobs_where(
        _count(transcripts) != case((_is_erased, 0), else_=_one_if(Status.SUCCEEDED))
    ),
    "An erased job has ended and keeps only figures, and any other has its recording": _jobs_where(
        _is_erased & _keeps_content,
        ~_is_erased & (jobs.c.recording.is_(None) | jobs.c.sha256.is_(None)),
    ),
    "A job that is not erased has a call, and a submission without one keeps no details": (
        _jobs_where(
            ~_is_erased & (_count(submissions, submissions.c.call.is_not(None)) == 0),
            ~_is_erased & (_count(submissions, submissions.c.call.is_(None), _has_details) > 0),
        )
    ),
    "An erased call keeps only its ids and times": select(calls.c.id).where(
        calls.c.erased_at.is_not(None),
        or_(
            *(column.is_not(None) for column in calls.c if column.name not in _CALL_FIGURES),
            exists().where(call_labels.c.call == calls.c.id),
            _its_submissions,
        ),
    ),
    "A call agrees with its job and its submissions": select(calls.c.id)
    .outerjoin(jobs, jobs.c.id == calls.c.job)
    .where(
        calls.c.erased_at.is_(None),
        or_(
            calls.c.tenant.is_distinct_from(jobs.c.tenant),
            calls.c.outcome != case((jobs.c.finished_at.is_(None), PENDING), else_=jobs.c.status),
            calls.c.language.is_distinct_from(jobs.c.language),
            ~_its_submissions.where(submissions.c.job == calls.c.job),
            _its_submissions.where(
                (submissions.c.name != calls.c.name)
                | (submissions.c.recorded_at != calls.c.recorded_at)
                | submissions.c.external_id.is_distinct_from(calls.c.external_id)
            ),
        ),
    ),
    "A call's results are those of its transcribed job, under its tenant and date": select(
        call_insights.c.call
    )
    .join(calls)
    .where(
        or_(
            calls.c.outcome.is_distinct_from(Status.SUCCEEDED),
            *(
                call_insights.c[name].is_distinct_from(calls.c[name])
                for name in ("tenant", "job", "recorded_at")
            ),
        )
    ),
    "A job has one usage event if it succeeded or ended after streaming, else none": _jobs_where(
        _count(events, _is_success) != _one_if(Status.SUCCEEDED),
        _count(events, _is_usage) != case((_is_charged, 1), else_=0),
    ),
    "A job has one successful attempt if it succeeded, and none otherwise": _jobs_where(
        _count(attempts, attempts.c.outcome == AttemptOutcome.SUCCEEDED)
        != _one_if(Status.SUCCEEDED)
    ),
    "A job has one ledger entry once its usage event is published": _jobs_where(
        _count(ledger) < _count(events, _is_usage, events.c.published_at.is_not(None)),
        _count(ledger) > _count(events, _is_usage),
    ),
    "A ledger entry agrees with its event, job and attempt": select(ledger.c.job)
    .outerjoin(events, events.c.id == ledger.c.usage_event)
    .outerjoin(jobs, jobs.c.id == ledger.c.job)
    .outerjoin(attempts, (attempts.c.job == ledger.c.job) & (attempts.c.number == ledger.c.attempt))
    .where(or_(events.c.id.is_(None), jobs.c.id.is_(None), _ledger_disagrees)),
    "A job is billed at the price and under the profile name it was accepted with": _jobs_where(
        *(
            differs
            for name in ("price_per_minute", "profile_name")
            for differs in (
                _count(ledger, ledger.c[name].is_distinct_from(jobs.c[name])) > 0,
                _count(events, _is_usage, _told(name).is_distinct_from(jobs.c[name])) > 0,
            )
        )
    ),
    "A transcript names its own job and usage event": select(transcripts.c.job)
    .join(events, (events.c.job == transcripts.c.job) & _is_success)
    .where(
        or_(
            transcripts.c.document["job"].as_string().is_distinct_from(transcripts.c.job),
            transcripts.c.document["usage_event"].as_string().is_distinct_from(events.c.id),
        )
    ),
    "A job has one open attempt, which holds its lease, only while it runs": _jobs_where(
        _count(attempts, _is_open) != _one_if(Status.RUNNING),
        _count(attempts, attempts.c.lease_token == jobs.c.lease_token) != _one_if(Status.RUNNING),
        jobs.c.lease_expires_at.is_not(None) != has_status(Status.RUNNING),
    ),
    "Every attempt is on record": _jobs_where(_count(attempts) != jobs.c.attempts),
    "A job that has run out of tries has failed, and a failed job says why": _jobs_where(
        (jobs.c.failures >= MAX_FAILURES) & ~has_status(Status.FAILED),
        has_status(Status.FAILED) & jobs.c.error_code.is_(None),
    ),
    "A job that succeeded or failed keeps no checkpoint": _jobs_where(
        jobs.c.status.in_([Status.SUCCEEDED, Status.FAILED]) & (_count(checkpoints) > 0)
    ),
    "A job has exactly one submission that is not a duplicate": _jobs_where(
        _count(submissions, ~submissions.c.duplicate) != 1
    ),
    "All that belongs to a job belongs to its tenant": _jobs_where(
        *(
            _count(table, table.c.tenant != jobs.c.tenant) > 0
            for table in (submissions, transcripts, events, ledger, summaries)
        ),
        select(recordings.c.id)
        .where(recordings.c.id == jobs.c.recording, recordings.c.tenant != jobs.c.tenant)
        .exists(),
    ),
    "A job waits in the queues of its batches only while it is queued": _jobs_where(
        _count(
            submissions,
            submissions.c.queued_priority.is_distinct_from(
                case((has_status(Status.QUEUED), jobs.c.priority))
            ),
        )
        > 0
    ),
    "A tenant's counts match its jobs": select(tenants.c.name).where(
        or_(
            tenants.c.queued != _tenant_count(Status.QUEUED),
            tenants.c.running != _tenant_count(Status.RUNNING),
        )
    ),
    "A tenant's quota reserves the estimates of its unfinished jobs": select(tenants.c.name).where(
        tenants.c.reserved_seconds
        != _tenant_sum(jobs.c.estimated_seconds, jobs.c.finished_at.is_(None))
    ),
    "A tenant's quota has used the length of the month's text": select(tenants.c.name).where(
        or_(
            tenants.c.used_seconds
            != _tenant_sum(_charged_length, jobs.c.finished_at >= tenants.c.used_month),
            tenants.c.used_month.is_(None) & _latest_charge.is_not(None),
            tenants.c.used_month > _latest_charge,
        )
    ),
    "A tenant's stored bytes are those of its stored recordings": select(tenants.c.name).where(
        tenants.c.stored_bytes != SUM_OF_RECORDINGS
    ),
}


class Audit(Queries):
    def breaches(self) -> list[Breach]:
        found = []
        with self.database.read() as tx:
            for invariant, offenders in INVARIANTS.items():
                counted = offenders.add_columns(func.count().over()).limit(_EXAMPLES)
                if some := tx.execute(counted).all():
                    found.append(Breach(invariant, some[0][1], tuple(row[0] for row in some)))
        return found
