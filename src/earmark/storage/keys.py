"""Names of stored objects. Each begins with its tenant's prefix."""

import hashlib
import re
import secrets


def new_key(tenant: str) -> str:
    """Make a key that is never reused, so that a late deletion cannot remove a newer copy."""
    name = secrets.token_hex(16)
    return f"{tenant_prefix(tenant)}{name[:2]}/{name}"


def moved_key(tenant: str, sha256: str) -> str:
    """Derive a stable key for a migration, so that a second run overwrites its own copies."""
    name = hashlib.sha256(f"{tenant}/{sha256}".encode()).hexdigest()[:32]
    return f"{tenant_prefix(tenant)}{name[:2]}/{name}"


def upload_key(tenant: str, upload: str) -> str:
    """Return the key for a client's direct upload. No recording is ever kept there."""
    return f"{tenant_prefix(tenant)}uploads/{upload}"


def tenant_prefix(tenant: str) -> str:
    # The digest keeps "Acme" and "acme" apart on a file system that ignores case.
    return f"{tenant}-{hashlib.sha256(tenant.encode()).hexdigest()[:12]}/"


def has_tenant_prefix(key: str) -> bool:
    return re.match(r"[^/]+-[0-9a-f]{12}/", key) is not None
