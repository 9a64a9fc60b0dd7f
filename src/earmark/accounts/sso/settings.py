"""Managing a tenant's identity provider."""

from collections.abc import Sequence

from earmark.accounts.sso.addresses import require_permitted
from earmark.db import Store
from earmark.domain.errors import InvalidRequest
from earmark.domain.sso import MAX_CHARACTERS, Provider, SavedProvider


class SsoSettings:
    def __init__(self, store: Store, allowed: Sequence[str]) -> None:
        self._providers, self._allowed = store.sso_providers, allowed
        self.get, self.delete = self._providers.get, self._providers.delete

    def save(
        self, tenant: str, provider: Provider, secret: str | None, version: int | None = None
    ) -> SavedProvider:
        """Create or replace the provider. A secret of None is kept, and an empty one removed."""
        require_permitted(provider.issuer, self._allowed)
        secret = secret and secret.strip()
        if secret and not (secret.isprintable() and len(secret) <= MAX_CHARACTERS):
            raise InvalidRequest(
                f"A client secret is one line of at most {MAX_CHARACTERS:,} characters."
            )
        return self._providers.save(tenant, provider.for_tenant(tenant), secret, version)
