"""Erasing data whose retention period has passed, or whose tenant is being erased, and originals
that redacted copies have replaced.

A step erases little and keeps no state, so any process can continue after a crash.
"""

from datetime import timedelta
from typing import Any

from sqlalchemy import Select, delete, exists, or_, select, update

from earmark.db import rows, tasks
from earmark.db.accounts.access_log import delete_entries, due_entries
from earmark.db.accounts.tenants import read_tenant
from earmark.db.calls.copies import IS_KEPT, jobs_to_copy, replaced
from earmark.db.calls.erasure import erase_job, erase_recording, user_of
from earmark.db.calls.marks import Bar
from earmark.db.calls.objects import HAS_AUDIO, State, discard_all, release
from earmark.db.calls.redactions import settings_of
from earmark.db.calls.refusals import HAS_NAME, forget
from earmark.db.database import Queries, Transaction
from earmark.db.queue.transitions import lock_job, lock_tenant
from earmark.db.rows import Row
from earmark.db.schema import (
    api_keys,
    backfills,
    batches,
    deliveries,
    erasure_marks,
    idempotency_keys,
    idempotency_steps,
    jobs,
    objects,
    profiles,
    recordings,
    redacted_jobs,
    refusals,
    rules,
    sso_attempts,
    sso_providers,
    submissions,
    tenants,
    users,
    webhooks,
)
from earmark.db.search import words as search_words
from earmark.domain.jobs import Recording
from earmark.domain.tasks import TaskKind

# However short the retention, an upload has this long to be submitted.
TIME_TO_SUBMIT = timedelta(hours=24)

_REFUSALS_A_STEP = 500
_ORIGINALS_A_STEP = 50
_COPIES_A_STEP = 500
_ITS_JOBS = jobs.c.recording == recordings.c.id
_WAS_SUBMITTED = exists().where(
    _ITS_JOBS, submissions.c.job == jobs.c.id, submissions.c.created_at >= recordings.c.stored_at
)


class Retention(Queries):
    def tenants(self) -> list[str]:
        """List the tenants that have a retention period, delete originals, or are being erased."""
        periods = (tenants.c.audio_days, tenants.c.text_days, tenants.c.access_log_days)
        limited = or_(*(days.is_not(None) for days in periods))
        with self.database.read() as tx:
            deleting = tenants.c.redaction["delete_originals"].as_boolean()
            query = select(tenants.c.name).where(or_(limited, deleting, tenants.c.erasing))
            return list(tx.execute(query).scalars())

    def begin_erasing(self, name: str) -> None:
        """Suspend the tenant, delete its keys, users and webhooks, and mark its data to erase."""
        with self.database.write() as tx:
            lock_tenant(tx, name)
            closed = {"suspended": True, "erasing": True}
            its_row = update(tenants).where(tenants.c.name == name)
            tx.execute(its_row.values(version=tenants.c.version + 1, **closed))
            for table in (api_keys, sso_attempts, sso_providers, users):
                tx.execute(delete(table).where(table.c.tenant == name))
            # Locked first. Otherwise the publisher could add a delivery between the deletions.
            tx.execute(select(webhooks.c.id).where(webhooks.c.tenant == name).with_for_update())
            for table in (deliveries, webhooks):
                tx.execute(delete(table).where(table.c.tenant == name))

    def step(self, name: str) -> list[str] | None:
        """Erase one item and return the storage keys that it freed, or None if nothing is due."""
        with self.database.read() as tx:  # Usually nothing is due, and this check takes no lock.
            tenant = read_tenant(tx, name)
            kinds = (_due_job, _due_recording, _due_refusals, _due_originals, _due_copies)
            if not (tenant.erasing or any(due(tx, tenant) for due in (*kinds, due_entries))):
                return None
        with self.database.write() as tx:
            tenant = lock_tenant(tx, name)
            if (job := _due_job(tx, tenant)) and (row := lock_job(tx, jobs.c.id == job)):
                return erase_job(tx, row, None if tenant.erasing else Bar.FEEDS)
            if recording := _due_recording(tx, tenant):
                return (release if user_of(tx, recording.id) else erase_recording)(tx, recording)
            if expired := _due_refusals(tx, tenant):
                forget(tx, name, refusals.c.id.in_(expired))
                return []
            if originals := _due_originals(tx, tenant):
                return [key for each in originals for key in release(tx, each)]
            if uncopied := _due_copies(tx, tenant):
                tasks.queue(tx, TaskKind.PLAYBACK, [(name, job) for job in uncopied])
                return []
            if entries := due_entries(tx, tenant):
                delete_entries(tx, entries)
                return []
            return _finish_erasing(tx, name) if tenant.erasing else None


def _due_job(tx: Transaction, tenant: Row) -> str | None:
    query = select(jobs.c.id).where(jobs.c.tenant == tenant.name, jobs.c.sha256.is_not(None))
    if not tenant.erasing:
        if tenant.text_days is None:
            return None
        cutoff = tx.now - timedelta(days=tenant.text_days)
        # A feed that repeats a call every night must not keep it for ever.
        has_newer_call = exists().where(
            submissions.c.job == jobs.c.id,
            submissions.c.call == submissions.c.id,
            submissions.c.created_at > cutoff,
        )
        query = query.where(jobs.c.finished_at <= cutoff, ~has_newer_call)
    return tx.execute(query.order_by(jobs.c.finished_at).limit(1)).scalar()


def _due_refusals(tx: Transaction, tenant: Row) -> list[str]:
    if tenant.text_days is None:
        return []
    expired = refusals.c.created_at <= tx.now - timedelta(days=tenant.text_days)
    query = select(refusals.c.id).where(refusals.c.tenant == tenant.name, HAS_NAME, expired)
    return list(tx.execute(query.limit(_REFUSALS_A_STEP)).scalars())


def _due_originals(tx: Transaction, tenant: Row) -> list[Recording]:
    if not settings_of(tenant).delete_originals:
        return []
    # A file that was uploaded again may be meant for a job with other options.
    is_settled = or_(recordings.c.stored_at <= tx.now - TIME_TO_SUBMIT, _WAS_SUBMITTED)
    query = replaced(tenant.name).with_only_columns(recordings).where(is_settled)
    return [rows.build(Recording, row) for row in tx.execute(query.limit(_ORIGINALS_A_STEP))]


def _due_copies(tx: Transaction, tenant: Row) -> list[str]:
    if not settings_of(tenant).delete_originals:
        return []
    return list(tx.execute(jobs_to_copy(tenant.name).limit(_COPIES_A_STEP)).scalars())


def _due_recording(tx: Transaction, tenant: Row) -> Recording | None:
    for query in _due_recordings(tx, tenant):
        if row := tx.execute(query.limit(1)).first():
            return rows.build(Recording, row)
    return None


def _due_recordings(tx: Transaction, tenant: Row) -> list[Select[*tuple[Any, ...]]]:
    theirs = select(recordings).where(recordings.c.tenant == tenant.name)
    if tenant.erasing:
        return [theirs]
    stored_at, queries = recordings.c.stored_at, []
    oldest_first = theirs.where(HAS_AUDIO).order_by(stored_at)
    if tenant.audio_days is not None:
        cutoff = tx.now - timedelta(days=tenant.audio_days)
        unfinished = or_(jobs.c.finished_at.is_(None), jobs.c.finished_at > cutoff)
        keeping_it = redacted_jobs.c.kept_audio == recordings.c.id, redacted_jobs.c.job == jobs.c.id
        queries.append(
            oldest_first.where(
                stored_at <= cutoff,
                ~exists().where(_ITS_JOBS, unfinished),
                ~exists().where(*keeping_it, unfinished),
                or_(stored_at <= tx.now - TIME_TO_SUBMIT, _WAS_SUBMITTED, IS_KEPT),
            )
        )
    if tenant.text_days is not None:  # An upload that no job uses still has a name and a hash.
        cutoff = tx.now - timedelta(days=tenant.text_days)
        is_unused = ~exists().where(_ITS_JOBS) & ~IS_KEPT
        queries.append(oldest_first.where(stored_at <= cutoff, is_unused))
    return queries


def _finish_erasing(tx: Transaction, name: str) -> list[str]:
    own = (profiles, rules, backfills, refusals, batches, erasure_marks)
    for table in (idempotency_keys, idempotency_steps, *own):
        tx.execute(delete(table).where(table.c.tenant == name))
    finished = update(tenants).values(
        erasing=False,
        erasure_key=None,
        redaction=None,
        redaction_version=tenants.c.redaction_version + 1,
        default_profile=None,
        default_profile_version=tenants.c.default_profile_version + 1,
    )
    tx.execute(finished.where(tenants.c.name == name))
    search_words.scrub(tx)
    # This includes objects that an interrupted erasure freed but did not delete.
    return discard_all(tx, objects.c.tenant == name, objects.c.state != State.DELETED)
