"""A tenant's own keys."""

from earmark.api.access import CurrentCaller, TenantName, admin_router, for_read_keys
from earmark.api.problems import documented
from earmark.api.routes.operator import CreatedKey, NewKey
from earmark.api.service import Services
from earmark.api.views import Page
from earmark.domain.limits import AccessLimit
from earmark.domain.tenants import Key, Role

router = admin_router("keys")

MAX_WORKING_KEYS = 100


@router.get("/keys")
@for_read_keys
def list_own_keys(service: Services, tenant: TenantName) -> Page[Key]:
    """List the keys that are not revoked, oldest first."""
    return Page[Key].of(service.access.list_keys(tenant, revoked=False))


@router.post("/keys", status_code=201, responses=documented(409))
def create_own_key(
    new: NewKey, service: Services, tenant: TenantName, caller: CurrentCaller
) -> CreatedKey:
    """Create a key. It stays valid when its creator is revoked or disabled."""
    role, limit = Role(new.role), AccessLimit.from_json(new.limit)
    key, secret = service.access.create_key(
        tenant, role, new.label, at_most=MAX_WORKING_KEYS, limit=limit, created_by=caller.actor
    )
    return CreatedKey(key=key, api_key=secret)


@router.delete("/keys/{id}", responses=documented(404))
def revoke_own_key(id: str, service: Services, tenant: TenantName) -> Key:
    """Revoke a key, and so end its sessions."""
    return service.access.revoke_key(id, tenant)
