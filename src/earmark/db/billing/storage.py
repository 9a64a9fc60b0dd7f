"""The storage quota. It counts stored recordings, and direct uploads that are not completed.

Each function that changes the count runs under the tenant's lock.
"""

from sqlalchemy import ColumnElement, ScalarSelect, bindparam, func, select, update

from earmark.db.database import Transaction
from earmark.db.queue.transitions import THE_TENANT
from earmark.db.schema import objects, recordings, tenants
from earmark.domain.errors import LimitReached
from earmark.domain.usage import StorageQuota


def _bytes(size: ColumnElement[int], *which: ColumnElement[bool]) -> ScalarSelect[int]:
    return select(func.coalesce(func.sum(size), 0)).where(*which).scalar_subquery()


SUM_OF_RECORDINGS = _bytes(
    recordings.c.bytes, recordings.c.tenant == tenants.c.name, recordings.c.storage_key.is_not(None)
)
"""What `tenants.stored_bytes` must equal."""

# These are few, and the sweeper ends them without the tenant's lock, so they have no running total.
_UPLOADING = _bytes(
    objects.c.bytes,
    objects.c.tenant == tenants.c.name,
    objects.c.bytes.is_not(None),
    objects.c.key != bindparam("besides"),
)
_READ = select(tenants.c.max_stored_bytes, tenants.c.stored_bytes, _UPLOADING).where(THE_TENANT)
_ADD = (
    update(tenants)
    .where(THE_TENANT)
    .values(stored_bytes=tenants.c.stored_bytes + bindparam("more"))
)
_ADD_IF_UNLIMITED = _ADD.where(tenants.c.max_stored_bytes.is_(None))


def current_storage(tx: Transaction, tenant: str, besides: str | None = None) -> StorageQuota:
    """Return the tenant's quota, without the direct upload whose key is `besides`."""
    found = tx.execute(_READ, {"tenant_name": tenant, "besides": besides or ""}).first()
    limit, stored, uploading = found or (None, 0, 0)
    return StorageQuota(limit, stored, int(uploading))


def require_room(tx: Transaction, tenant: str, size: int, besides: str | None = None) -> None:
    quota = current_storage(tx, tenant, besides)
    if quota.left_bytes is None or size <= quota.left_bytes:
        return
    held = f" Unfinished direct uploads hold {quota.reserved_bytes:,}."
    raise LimitReached(
        f"The storage quota of {quota.limit_bytes:,} bytes has {quota.left_bytes:,} left, and "
        f"this file needs {size:,}.{held if quota.reserved_bytes else ''} "
        "Delete recordings to make room.",
        code="storage_quota_exceeded",
    )


def take_room(tx: Transaction, tenant: str, size: int) -> None:
    # Most tenants have no limit, and for them this is one statement.
    if not tx.execute(_ADD_IF_UNLIMITED, {"tenant_name": tenant, "more": size}).rowcount:
        require_room(tx, tenant, size)
        tx.execute(_ADD, {"tenant_name": tenant, "more": size})


def free_room(tx: Transaction, tenant: str, size: int) -> None:
    tx.execute(_ADD, {"tenant_name": tenant, "more": -size})
