"""Enforcing queue limits and quotas. A quota reserves a job's estimate, and settles its length."""

from typing import Any

from earmark.db.database import Transaction
from earmark.db.rows import Row
from earmark.domain.errors import Forbidden, LimitReached, Unusable
from earmark.domain.tenants import Tenant
from earmark.domain.usage import Quota, month_of

_QUEUE_RETRY_SECONDS = 5
# How far files that are longer than their estimates may take a tenant past its quota, together.
_OVERRUN_SHARE, _LEAST_OVERRUN_SECONDS = 0.1, 120.0


def current_quota(tx: Transaction, tenant: Row) -> Quota:
    month, next_month = month_of(tx.now)
    return Quota(
        limit_seconds=None if tenant.monthly_minutes is None else tenant.monthly_minutes * 60,
        used_seconds=tenant.used_seconds if tenant.used_month == month else 0.0,
        reserved_seconds=tenant.reserved_seconds,
        resets_at=next_month,
    )


def settle(tx: Transaction, tenant: Row, seconds: float) -> dict[str, Any]:
    """Return the tenant's usage columns after a job, which may take it past the limit."""
    return {
        "used_seconds": current_quota(tx, tenant).used_seconds + seconds,
        "used_month": month_of(tx.now)[0],
    }


def check_overrun(tx: Transaction, tenant: Row, seconds: float) -> None:
    """Refuse a running job that needs this much more than it reserved, if that is far too much."""
    quota = current_quota(tx, tenant)
    if (limit := quota.limit_seconds) is not None:
        overrun = quota.used_seconds + quota.reserved_seconds + seconds - limit
        if overrun > max(_OVERRUN_SHARE * limit, _LEAST_OVERRUN_SECONDS):
            raise Unusable(
                "The recording is longer than its header says, and does not fit into the monthly "
                f"quota of {limit / 60:,.0f} minutes.",
                code="quota_exceeded",
            )


def require_active(tenant: Row | Tenant) -> None:
    if tenant.suspended:
        raise Forbidden(f"The tenant {tenant.name} is suspended.", code="tenant_suspended")


class Allowance:
    """What a tenant may still queue in this transaction. It holds only under the tenant's lock."""

    def __init__(self, tx: Transaction, tenant: Row) -> None:
        require_active(tenant)
        self._now, self._tenant = tx.now, tenant
        self._quota = current_quota(tx, tenant)
        self._queued = tenant.queued
        self._seconds = self._quota.used_seconds + self._quota.reserved_seconds

    def take(self, seconds: float) -> None:
        limit, max_queued = self._quota.limit_seconds, self._tenant.max_queued
        if limit is not None and self._seconds + seconds > limit:
            left, wait = max(0, limit - self._seconds), self._quota.resets_at - self._now
            raise LimitReached(
                f"The monthly quota of {limit / 60:,.0f} minutes has {left / 60:,.1f} left, "
                f"and this recording needs {seconds / 60:,.1f}.",
                code="quota_exceeded",
                retry_after=wait.total_seconds() if seconds <= limit else None,
            )
        if max_queued is not None and self._queued >= max_queued:
            raise LimitReached(
                f"The queue limit of {max_queued:,} jobs is reached.",
                code="queue_full",
                retry_after=_QUEUE_RETRY_SECONDS if max_queued else None,
            )
        self._queued += 1
        self._seconds += seconds
