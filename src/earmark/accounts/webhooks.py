"""Managing a tenant's webhook endpoints and their deliveries."""

from collections.abc import Collection, Sequence

from earmark.db import Store
from earmark.domain.addresses import AddressGuard
from earmark.domain.errors import InvalidRequest
from earmark.domain.webhooks import Webhook


class WebhookAdmin:
    def __init__(self, store: Store, allowed: Sequence[str]) -> None:
        self._store, self._allowed = store, allowed
        self.get, self.all = store.webhooks.get, store.webhooks.all
        self.delete = store.webhooks.delete
        self.deliveries, self.redeliver = store.deliveries.page, store.deliveries.redeliver

    def create(
        self, tenant: str, url: str, host: str, event_types: Collection[str]
    ) -> tuple[Webhook, str]:
        # This only gives an early error. Each delivery checks the address that it connects to.
        if not AddressGuard(self._allowed).could_permit(host):
            raise InvalidRequest(
                "That address is not public. The operator can allow it with EARMARK_WEBHOOK_ALLOW.",
                code="address_refused",
            )
        return self._store.webhooks.create(tenant, url, event_types)
