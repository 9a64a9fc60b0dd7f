"""The access log's entries. Triggers refuse to change one, or to delete one before its time."""

import hashlib
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, bindparam, delete, or_, select, union, update

from earmark.db import rows
from earmark.db.accounts.authors import names_of
from earmark.db.accounts.tenants import read_tenant
from earmark.db.database import ONE, Queries, Transaction
from earmark.db.queue.transitions import lock_tenant
from earmark.db.schema import access_log, jobs, submissions, tenants, users
from earmark.domain.access_log import (
    Action,
    Activity,
    Entry,
    EntryFilter,
    LogSettings,
    check_days,
)
from earmark.domain.ids import new_id
from earmark.domain.users import COMMAND, Author, folded_email
from earmark.domain.versions import require_version

# For this long after an entry, the same person doing the same with the same job adds none.
_ONE_VISIT = timedelta(minutes=10)
_PAUSES_IN_A_LISTENING = timedelta(minutes=30)  # The recording's length is added to this.
_ENTRIES_A_STEP = 1000
_DIGITS = 10

_log = access_log.c
_LATEST_OF_SERIES = (
    select(_log.once, _log.at)
    .where(_log.tenant == bindparam("tenant"))
    .where(_log.once.between(bindparam("first"), bindparam("last")))
    .order_by(_log.once.desc())
    .limit(ONE)
)
_LENGTH = select(jobs.c.duration, jobs.c.estimated_seconds).where(jobs.c.id == bindparam("job"))


class AccessEntries(Queries):
    def add(self, tenant: str, actor: str, activities: Sequence[Activity]) -> None:
        """Write an entry for each activity that is no repeat. Repeats take no write lock."""
        with self.database.read() as tx:
            new = [row for each in activities if (row := _unless_repeat(tx, tenant, actor, each))]
        if new:
            with self.database.write() as tx:
                _insert(tx, new)

    def page(
        self, tenant: str, only: EntryFilter, before: str | None = None, limit: int = 50
    ) -> list[Entry]:
        """List the entries that meet the filter, newest first."""
        with self.database.read() as tx:
            query = select(access_log).where(*_conditions(tx, tenant, only))
            if before:
                query = query.where(_log.id < before)
            found = tx.execute(query.order_by(_log.id.desc()).limit(limit)).all()
            names = names_of(tx, tenant, {row.actor for row in found})
        return [
            rows.build(
                Entry,
                row,
                actor=_author(row.actor, names[row.actor]),
                action=Action(row.action),
            )
            for row in found
        ]

    def settings(self, tenant: str) -> LogSettings:
        with self.database.read() as tx:
            row = read_tenant(tx, tenant)
        return LogSettings(row.access_log_days, row.access_log_version)

    def keep_for(
        self, tenant: str, actor: str, days: int | None, version: int | None = None
    ) -> LogSettings:
        """Set the retention. The change and its own entry commit together."""
        check_days(days)
        with self.database.write() as tx:
            old = lock_tenant(tx, tenant)
            require_version("access log's retention", old.access_log_version, version)
            if days == old.access_log_days:
                return LogSettings(days, old.access_log_version)
            new = LogSettings(days, old.access_log_version + 1)
            changes = {"access_log_days": days, "access_log_version": new.version}
            tx.execute(update(tenants).where(tenants.c.name == tenant), changes)
            details = {"operation": "set_access_log_settings", "days": days}
            details["days_before"] = old.access_log_days
            append(tx, tenant, actor, Activity(Action.CHANGED_SETTINGS, details=details))
        return new


def append(tx: Transaction, tenant: str, actor: str, activity: Activity) -> None:
    """Write an entry in the transaction of the change that it reports."""
    _insert(tx, [_row(tenant, actor, activity, activity.once)])


def due_entries(tx: Transaction, tenant: rows.Row) -> list[str]:
    """List some of the entries that have expired, or whose tenant is being erased."""
    query = select(_log.id).where(_log.tenant == tenant.name)
    if not tenant.erasing:
        if tenant.access_log_days is None:
            return []
        query = query.where(_log.at <= tx.now - timedelta(days=tenant.access_log_days))
    return list(tx.execute(query.order_by(_log.at).limit(_ENTRIES_A_STEP)).scalars())


def delete_entries(tx: Transaction, ids: Sequence[str]) -> None:
    tx.execute(delete(access_log).where(_log.id.in_(ids)))


def _insert(tx: Transaction, new: Sequence[dict[str, object]]) -> None:
    stamped = [row | {"id": new_id("log"), "at": tx.now} for row in new]
    tx.execute(tx.insert(access_log).on_conflict_do_nothing(), stamped)


def _row(tenant: str, actor: str, activity: Activity, once: str | None) -> dict[str, object]:
    named = {name: getattr(activity, name) for name in ("action", "call", "job", "target")}
    return named | {"tenant": tenant, "actor": actor, "details": {**activity.details}, "once": once}


def _unless_repeat(
    tx: Transaction, tenant: str, actor: str, activity: Activity
) -> dict[str, object] | None:
    if activity.continues and _has_just_done(tx, tenant, actor, activity.action):
        return None
    if not (activity.job and activity.action.discloses):
        return _row(tenant, actor, activity, activity.once)
    # One person's visits to one job are numbered. Requests that race choose the same number, and
    # the unique index keeps one of them. Periods of the clock would split a visit in two.
    subject = f"{actor} {activity.action} {activity.job}"
    series = hashlib.sha256(subject.encode()).hexdigest()[:24]
    bounds = {"tenant": tenant, "first": series + "0" * _DIGITS, "last": series + "9" * _DIGITS}
    latest = tx.execute(_LATEST_OF_SERIES, bounds).first()
    if latest and _is_same_visit(tx, activity, tx.now - latest.at):
        return None
    number = int(latest.once[-_DIGITS:]) + 1 if latest else 0
    return _row(tenant, actor, activity, f"{series}{number:0{_DIGITS}}")


def _is_same_visit(tx: Transaction, activity: Activity, since: timedelta) -> bool:
    if activity.action is not Action.PLAYED:
        return since < _ONE_VISIT
    if since < _PAUSES_IN_A_LISTENING:
        return True
    job = tx.execute(_LENGTH, {"job": activity.job}).one()
    return since < _PAUSES_IN_A_LISTENING + timedelta(seconds=job.duration or job.estimated_seconds)


def _has_just_done(tx: Transaction, tenant: str, actor: str, action: Action) -> bool:
    query = select(_log.at).filter_by(tenant=tenant, actor=actor, action=action)
    last = tx.execute(query.order_by(_log.id.desc()).limit(ONE)).scalar()
    return last is not None and tx.now - last < _ONE_VISIT


def _conditions(tx: Transaction, tenant: str, only: EntryFilter) -> list[ColumnElement[bool]]:
    # The lists for a call name the tenant. Named here too, SQLite would walk all of its entries.
    conditions = [] if only.call else [_log.tenant == tenant]
    if only.actor == COMMAND:  # Whichever system account ran it.
        conditions.append(_log.actor.startswith(COMMAND))
    elif only.actor:
        conditions.append(_log.actor.in_(_actors(tx, tenant, only.actor)))
    if only.call:
        # As a list of ids, so that each half is read from its own index.
        its_own = select(_log.id).filter_by(tenant=tenant, call=only.call)
        of_its_jobs = select(_log.id).where(
            _log.tenant == tenant,
            _log.job.in_([only.call, *_jobs_of(tx, tenant, only.call)]),
            or_(_log.call.is_(None), _log.job == only.call),
        )
        conditions.append(_log.id.in_(union(its_own, of_its_jobs)))
    if only.action:
        conditions.append(_log.action == only.action)
    if only.start:
        conditions.append(_log.at >= only.start)
    if only.before:
        conditions.append(_log.at < only.before)
    return conditions


def _actors(tx: Transaction, tenant: str, person: str) -> list[str]:
    """Return it as an id, and the ids of the users who have it as their address."""
    query = select(users.c.id).filter_by(tenant=tenant, email=folded_email(person))
    return [person, *tx.execute(query).scalars()]


def _jobs_of(tx: Transaction, tenant: str, call: str) -> list[str]:
    """List a call's jobs. An erased call still has its first submission, and its entries."""
    sent = select(submissions.c.job).where(
        or_(submissions.c.call == call, submissions.c.id == call)
    )
    logged = select(_log.job).filter_by(tenant=tenant, call=call).where(_log.job.is_not(None))
    return list(tx.execute(union(sent, logged)).scalars())


def _author(actor: str, name: str) -> Author:
    is_operator = actor.startswith("key_") and name == actor  # No key of the tenant has this id.
    return Author(actor, "the operator" if is_operator else name)
