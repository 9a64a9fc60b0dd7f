"""One signed request, to an address that the guard has judged."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import anyio
import httpx2
import standardwebhooks

from earmark.domain.addresses import AddressGuard
from earmark.domain.webhooks import Message, Reply, TryOutcome, payload
from earmark.outbound import GuardedTransport, NoAnswer, connect, resolve


class Sender:
    def __init__(
        self,
        guard: AddressGuard,
        seconds: float,
        resolver: Callable[[str], Sequence[str]] = resolve,
        transport: Callable[[], httpx2.AsyncBaseTransport] = connect,
    ) -> None:
        self._transport = GuardedTransport(guard, seconds, resolver, transport)

    def __call__(self, message: Message) -> Reply:
        try:
            response = anyio.run(self._transport.handle_async_request, _request(message))
        except (UnicodeError, httpx2.InvalidURL):
            return Reply(TryOutcome.UNRESOLVED)
        except NoAnswer as failure:
            return Reply(failure.outcome)
        outcome = TryOutcome.DELIVERED if response.is_success else TryOutcome.BAD_STATUS
        return Reply(outcome, response.status_code)


def _request(message: Message) -> httpx2.Request:
    body, now = payload(message.event), datetime.now(UTC)
    signature = standardwebhooks.Webhook(message.secret).sign(message.event.id, now, body.decode())
    headers = {
        "content-type": "application/json",
        "webhook-id": message.event.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signature,
    }
    return httpx2.Request("POST", message.url, headers=headers, content=body)
