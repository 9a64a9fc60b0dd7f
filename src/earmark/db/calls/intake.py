"""Accepting files: recordings, profile revisions, submissions and their jobs."""

from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any

from sqlalchemy import Executable, bindparam, case, func, insert, select, update

from earmark.db import rows
from earmark.db.accounts.tenants import read_tenant
from earmark.db.billing.quotas import Allowance, require_active
from earmark.db.calls import limited_uploads, marks, sharing
from earmark.db.calls.arrivals import Arrivals, CallRow
from earmark.db.calls.corrections import corrected_jobs
from earmark.db.calls.derived import transcript_changed
from earmark.db.calls.digests import origin_of
from earmark.db.calls.idempotency import Recorder, unrecorded
from earmark.db.calls.jobs import require_batch
from earmark.db.calls.objects import adopt, audio_expired, with_audio
from earmark.db.calls.visibility import visible_job
from earmark.db.database import Inserter, Queries, Transaction
from earmark.db.queue import fairness
from earmark.db.queue.transitions import (
    NO_ERROR,
    hold_events,
    lock_job,
    lock_tenant,
    recount,
    requeue,
    update_batch_queues,
)
from earmark.db.schema import batches, jobs, recordings, revisions, submissions
from earmark.domain.errors import Erased, InvalidRequest, LimitReached, NotFound, Unusable
from earmark.domain.ids import new_id
from earmark.domain.jobs import Accepted, Details, Recording, Status, Submission
from earmark.domain.limits import current_digest, current_limit
from earmark.domain.options import Options, Profile
from earmark.domain.raw import RawFormat
from earmark.domain.serializing import storable
from earmark.domain.within_limit import require_within_limit

MAX_PRIORITY = 2**31 - 1

Item = tuple[Recording, Details]

_TARGETS = select(jobs.c.sha256, jobs.c.id, jobs.c.status, jobs.c.priority, jobs.c.raw_format)
_KNOWN_JOBS = _TARGETS.where(
    jobs.c.tenant == bindparam("tenant"),
    jobs.c.sha256.in_(bindparam("hashes", expanding=True)),
    jobs.c.profile == bindparam("profile"),
)
# This also finds the jobs whose `sha256` has a suffix.
_JOBS_OF_AUDIO = _TARGETS.join(recordings).where(
    recordings.c.tenant == bindparam("tenant"),
    recordings.c.sha256.in_(bindparam("hashes", expanding=True)),
    jobs.c.profile == bindparam("profile"),
)
_SEPARATE_JOBS = (
    _TARGETS.add_columns(submissions.c.call)
    .join_from(submissions, jobs)
    .where(submissions.c.call.in_(bindparam("calls", expanding=True)))
    .where(jobs.c.profile == bindparam("profile"), sharing.has_separate_job(jobs.c.recording))
    .order_by(submissions.c.id)
)
_NAMED_JOBS = rows.named_jobs.where(jobs.c.id.in_(bindparam("ids", expanding=True)))
_ADD_JOBS = insert(jobs)
_ADD_SUBMISSIONS = insert(submissions)


class Intake(Queries):
    def open_batch(self, tenant: str, record: Recorder = unrecorded) -> str:
        batch = new_id("bat")
        with self.database.write() as tx:
            lock_tenant(tx, tenant)
            row = {"id": batch, "tenant": tenant, "sender_limit": current_digest()}
            tx.execute(insert(batches), row | {"created_at": tx.now})
            record(tx, [batch])
        return batch

    def save_recording(self, recording: Recording, *, readmit: bool = False) -> Recording:
        """Save a recording and return it. It keeps an older id if the tenant had its content."""
        with self.database.write() as tx:
            require_active(tenant := lock_tenant(tx, recording.tenant))
            origin = origin_of(recording.sha256, recording.name or "")
            bars = {} if readmit else marks.find(tx, tenant, [recording.sha256, origin])
            if bars.get(recording.sha256) is marks.Bar.ALL:
                raise Erased
            if origin in bars:  # Another call may need the audio, but the name must not return.
                recording = replace(recording, name=None)
            limited_uploads.add(tx, saved := _save_recording(tx, recording))
            return saved

    def erased(self, tenant: str, sha256s: Collection[str]) -> dict[str, marks.Bar]:
        """Return those of the hashes whose audio was erased."""
        with self.database.read() as tx:
            return marks.find(tx, read_tenant(tx, tenant), sha256s)

    def require_admitted(self, recording: Recording, details: Details) -> None:
        with self.database.read() as tx:
            tenant = read_tenant(tx, recording.tenant)
            Arrivals(tx, tenant, [(recording, details)]).admit(recording, details)

    def is_finished(self, recording: Recording, profile: Profile) -> bool:
        """Tell whether a submission would join a job that has succeeded or failed."""
        with self.database.read() as tx:
            known = _known_jobs(tx, recording.tenant, profile, [recording])
        job = known.get(_key(recording, known))
        return job is not None and job.status in (Status.SUCCEEDED, Status.FAILED)

    def check(self, recording: Recording, profile: Profile, details: Details) -> None:
        """Raise now what `accept` would, so that a refused upload is never stored."""
        with self.database.read() as tx:
            allowance = Allowance(tx, tenant := read_tenant(tx, recording.tenant))
            _check_details(tx, recording.tenant, [details])
            arrivals = Arrivals(tx, tenant, [(recording, details)])
            call = arrivals.admit(recording, details)
            _, job = _Targets(tx, tenant.name, profile, [recording], arrivals).find(recording, call)
            if job is None or job.status == Status.CANCELLED:
                allowance.take(recording.estimated_seconds)

    def accept(
        self,
        recording: Recording,
        profile: Profile | Options,
        details: Details,
        record: Recorder = unrecorded,
    ) -> Accepted:
        """Save the recording, and add a submission, and its job unless that exists."""
        profile = Profile(profile) if isinstance(profile, Options) else profile
        with self.database.write() as tx:
            tenant = lock_tenant(tx, recording.tenant)
            [outcome] = _accept(tx, tenant, profile, [(_save_recording(tx, recording), details)])
            if not isinstance(outcome, Accepted):
                raise outcome
            record(tx, [outcome])
            return outcome

    def accept_saved(
        self, tenant: str, profile: Profile, items: Sequence[Item], record: Recorder = unrecorded
    ) -> list[Accepted | LimitReached | Unusable]:
        """Submit recordings that are already saved. Give a few hundred at most: it holds a lock."""
        if any(recording.tenant != tenant for recording, _ in items):
            raise NotFound("There is no such recording.")
        with self.database.write() as tx:
            locked = lock_tenant(tx, tenant)
            # Any of them may have been erased, or have expired, since the caller read it.
            there = with_audio(tx, tenant, {recording.id for recording, _ in items})
            outcomes = iter(_accept(tx, locked, profile, [i for i in items if i[0].id in there]))
            saved = [next(outcomes) if item[0].id in there else audio_expired() for item in items]
            record(tx, saved)
            return saved


@cache
def _recording_upsert(insert_into: Inserter, is_limited: bool) -> Executable:
    """Build the upsert of a recording by its content. What is newest about it is kept.

    A limited caller changes only where the audio is, since the rest may be a hidden call's.
    """
    new = insert_into(recordings)
    latest: dict[str, Any] = {
        name: func.coalesce(new.excluded[name], recordings.c[name])
        for name in ("storage_key", "link", "name", "stored_at", "raw_format")
    }
    latest["estimated_seconds"] = case(
        (new.excluded.raw_format.is_(None), recordings.c.estimated_seconds),
        else_=new.excluded.estimated_seconds,
    )
    if is_limited:
        latest = {name: latest[name] for name in ("storage_key", "stored_at")}
    saved = new.on_conflict_do_update(index_elements=["tenant", "sha256"], set_=latest)
    return saved.returning(recordings)


@cache
def _revision_insert(insert_into: Inserter) -> Executable:
    """Build the upsert of a revision, which restores a glossary that an erasure removed."""
    new = insert_into(revisions)
    return new.on_conflict_do_update(
        index_elements=["tenant", "id"],
        set_={"options": new.excluded.options},
        where=revisions.c.options != new.excluded.options,
    )


def _save_recording(tx: Transaction, recording: Recording) -> Recording:
    row = vars(adopt(tx, recording)) | {"created_at": tx.now, "stored_at": tx.now}
    is_limited = current_limit() is not None
    saved = tx.execute(_recording_upsert(tx.insert, is_limited), row).one()
    as_sent = ("name", "raw_format", "estimated_seconds") if is_limited else ()
    return rows.build(Recording, saved, **{name: row[name] for name in as_sent})


@dataclass
class _Target:
    """The job that a submission joins, as this transaction has left it so far."""

    id: str
    status: str
    priority: int
    raw_format: RawFormat | None


class _Targets:
    """The jobs that the files of one transaction can join.

    Where access limits have given the same audio several jobs, a repeated call keeps its own. In
    another, it would lose its corrections, and would show its readers those of a hidden call.
    """

    def __init__(
        self,
        tx: Transaction,
        tenant: str,
        profile: Profile,
        wanted: Sequence[Recording],
        arrivals: Arrivals,
    ) -> None:
        self._by_key = _known_jobs(tx, tenant, profile, wanted)
        self.by_id = {target.id: target for target in self._by_key.values()}
        self._of_call: dict[str, dict[str, _Target]] = {}
        if repeatable := arrivals.repeatable():
            which = {"calls": repeatable, "profile": profile.options.digest}
            for key, id, *state, call in tx.execute(_SEPARATE_JOBS, which):
                target = self.by_id.setdefault(id, _Target(id, *state))
                self._of_call.setdefault(call, {})[sharing.without_suffix(key)] = target

    def find(self, recording: Recording, call: CallRow | None) -> tuple[str, _Target | None]:
        """Return the key of a file's job, and that job if it exists."""
        known = ChainMap(self._of_call.get(call["id"], {}) if call else {}, self._by_key)
        return (key := _key(recording, known)), known.get(key)

    def add(self, key: str, target: _Target) -> None:
        self._by_key[key] = self.by_id[target.id] = target


def _accept(
    tx: Transaction, tenant: rows.Row, profile: Profile, items: Sequence[Item]
) -> list[Accepted | LimitReached | Unusable]:
    allowance = Allowance(tx, tenant)
    _check_details(tx, tenant.name, [details for _, details in items])
    if tenant.queued == 0 and tenant.served < tenant.fair_clock:
        fairness.catch_up(tx, tenant.name)
    arrivals = Arrivals(tx, tenant, items)
    targets = _Targets(tx, tenant.name, profile, [recording for recording, _ in items], arrivals)
    hold_events(tx, [id for id, job in targets.by_id.items() if job.status == Status.SUCCEEDED])
    new_jobs, new_submissions, joined, renamed = [], [], [], []
    outcomes: list[Submission | LimitReached | Erased] = []
    suffixes = sharing.free_suffixes(tx, {recording.id for recording, _ in items})
    for recording, details in items:
        try:
            known = arrivals.admit(recording, details)
            key, target = targets.find(recording, known)
            if target is None or target.status == Status.CANCELLED:  # Other duplicates are free.
                allowance.take(recording.estimated_seconds)
        except (LimitReached, Erased) as refusal:
            outcomes.append(refusal)
            continue
        duplicate = target is not None
        if target is None:
            target = _Target(new_id("job"), Status.QUEUED, details.priority, recording.raw_format)
            targets.add(key, target)
            identity = {"sha256": key + suffixes.get(recording.id, "")}
            new_jobs.append(_job_row(tx, target, recording, profile) | identity)
        elif target.status == Status.CANCELLED or details.priority > target.priority:
            target.status = Status.QUEUED if target.status == Status.CANCELLED else target.status
            target.priority = details.priority
            joined.append(target)
        if details.speakers and target.status == Status.SUCCEEDED:
            renamed.append(target.id)
        id = new_id("sub")
        call, details = arrivals.take(known, id, recording, _as_stored(details), target.id)
        submission = Submission(id, target.id, duplicate, details, tx.now, call)
        new_submissions.append(_submission_row(submission, recording, target))
        outcomes.append(submission)
    if not new_submissions:
        return [outcome for outcome in outcomes if not isinstance(outcome, Submission)]
    _create_jobs(tx, tenant.name, profile, new_jobs)
    tx.execute(_ADD_SUBMISSIONS, new_submissions)
    if renamed:
        transcript_changed(tx, tenant.name, renamed)
    for target in joined:
        _renew(tx, target)
    touched = tx.execute(_NAMED_JOBS, {"ids": list(targets.by_id)})
    found = {row.id: rows.job(row) for row in touched}
    arrivals.save(found)
    limited_uploads.remove(tx, {found[row["job"]].recording for row in new_submissions})
    corrected = corrected_jobs(tx, {job.recording for job in found.values()})

    def accepted(submission: Submission) -> Accepted:
        job = found[submission.job]
        others = (other.id for other in corrected.get(job.recording, ()) if other.id != job.id)
        return Accepted(submission, job, tuple(others))

    return [accepted(o) if isinstance(o, Submission) else o for o in outcomes]


def _as_stored(details: Details) -> Details:
    """Clean the details as the database will, so that the reply equals a later read."""
    stored = storable({field.name: getattr(details, field.name) for field in fields(Details)})
    return Details(**stored | {"speakers": tuple(stored["speakers"])})


def _check_details(tx: Transaction, tenant: str, all_details: Sequence[Details]) -> None:
    if any(abs(details.priority) > MAX_PRIORITY for details in all_details):
        raise InvalidRequest(f"A priority lies between -{MAX_PRIORITY} and {MAX_PRIORITY}.")
    for details in all_details:
        require_within_limit(details.metadata)
    for batch in {details.batch for details in all_details if details.batch is not None}:
        require_batch(tx, tenant, batch)


def _key(recording: Recording, known: Mapping[str, _Target]) -> str:
    """Return the value of `jobs.sha256` for the job that a recording joins or starts.

    The same bytes in another raw format are other audio, and get a job of their own. A job with
    no format is from before formats were stored: it is joined, so that nothing is billed again.
    """
    first, corrected = known.get(recording.sha256), _corrected_key(recording)
    is_taken = first is not None and first.raw_format not in (None, recording.raw_format)
    return corrected if is_taken or corrected in known else recording.sha256


def _corrected_key(recording: Recording) -> str:
    return f"{recording.sha256} {recording.raw_format or ''}".rstrip()


def _known_jobs(
    tx: Transaction, tenant: str, profile: Profile, wanted: Sequence[Recording]
) -> dict[str, _Target]:
    hashes = list({key for one in wanted for key in (one.sha256, _corrected_key(one))})
    which = {"tenant": tenant, "hashes": hashes, "profile": profile.options.digest}
    query = _KNOWN_JOBS
    if is_visible := visible_job(jobs.c.id):
        query = _JOBS_OF_AUDIO.where(*is_visible).order_by(jobs.c.id)
    found = tx.execute(query, which).all()
    if profile.earlier_options:
        query = query.where(jobs.c.created_at < profile.ignored_until)
        earlier = tx.execute(query, which | {"profile": profile.earlier_options.digest})
        # The last one wins: the profile's own job, unless it has failed or was cancelled.
        ended_badly = (Status.FAILED, Status.CANCELLED)
        found = sorted([*earlier, *found], key=lambda job: job.status not in ended_badly)
    return {sharing.without_suffix(key): _Target(*job) for key, *job in found}


def _job_row(
    tx: Transaction, job: _Target, recording: Recording, profile: Profile
) -> dict[str, Any]:
    return vars(job) | {
        "tenant": recording.tenant,
        "recording": recording.id,
        "estimated_seconds": recording.estimated_seconds,
        "profile": profile.options.digest,
        "profile_name": profile.name,
        "price_per_minute": profile.price_per_minute,
        "runner": profile.options.runner,
        "available_at": tx.now,
        "created_at": tx.now,
    }


def _submission_row(submission: Submission, recording: Recording, job: _Target) -> dict[str, Any]:
    return vars(submission.details) | {
        "id": submission.id,
        "call": submission.call,
        "job": job.id,
        "duplicate": submission.duplicate,
        "created_at": submission.created_at,
        "tenant": recording.tenant,
        "bytes": recording.bytes,
        "estimated_seconds": recording.estimated_seconds,
        "queued_priority": job.priority if job.status == Status.QUEUED else None,
    }


def _create_jobs(tx: Transaction, tenant: str, profile: Profile, new: list[dict[str, Any]]) -> None:
    if not new:
        return
    options = profile.options
    revision = {"tenant": tenant, "id": options.digest, "options": options.to_json()}
    tx.execute(_revision_insert(tx.insert), revision | {"created_at": tx.now})
    tx.execute(_ADD_JOBS, new)
    recount(tx, tenant, queued=len(new), reserved=sum(job["estimated_seconds"] for job in new))


def _renew(tx: Transaction, target: _Target) -> None:
    """Give a job its new priority, and queue it again if it was cancelled."""
    if job := lock_job(tx, jobs.c.id == target.id, jobs.c.status == Status.CANCELLED):
        requeue(tx, job, failures=0, priority=target.priority, **NO_ERROR)
    else:
        tx.execute(update(jobs).where(jobs.c.id == target.id), {"priority": target.priority})
        update_batch_queues(tx, target.id)
