"""One signed request, to an address that the guard has judged."""

import socket
import ssl
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache
from ipaddress import ip_address

import anyio
import httpx2
import standardwebhooks

from earmark.domain.addresses import AddressGuard
from earmark.domain.webhooks import Message, Reply, TryOutcome, payload

_CONNECT_SECONDS = 5


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def connect() -> httpx2.AsyncBaseTransport:
    # A bare transport, unlike a client, knows no redirects, proxies, cookies or .netrc. Each
    # serves one request: a pool goes by address, and would mix up hosts that share one.
    return httpx2.AsyncHTTPTransport(verify=_trusted())


@cache
def _trusted() -> ssl.SSLContext:
    return ssl.create_default_context()


class Sender:
    def __init__(
        self,
        guard: AddressGuard,
        seconds: float,
        resolver: Callable[[str], Sequence[str]] = resolve,
        transport: Callable[[], httpx2.AsyncBaseTransport] = connect,
    ) -> None:
        self._guard, self._seconds = guard, seconds
        self._resolver, self._transport = resolver, transport

    def __call__(self, message: Message) -> Reply:
        # Asynchronous only for the deadline: a socket's timeout starts again with every byte.
        return anyio.run(self._send_in_time, message)

    async def _send_in_time(self, message: Message) -> Reply:
        with anyio.move_on_after(self._seconds):
            return await self._send(message)
        return Reply(TryOutcome.TIMEOUT)

    async def _send(self, message: Message) -> Reply:
        try:
            url = httpx2.URL(message.url)
            host = url.raw_host.decode()
            found = await anyio.to_thread.run_sync(self._resolver, host, abandon_on_cancel=True)
        except (OSError, UnicodeError, httpx2.InvalidURL):
            return Reply(TryOutcome.UNRESOLVED)
        outcome = TryOutcome.ADDRESS_REFUSED
        for address in found:
            if not self._guard.permits(host, ip_address(address)):
                continue
            try:
                return await self._post(_request(message, url, address))
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                # Nothing was sent, so the host's next address may have a go.
                outcome = TryOutcome.TLS_FAILED if _is_tls(error) else TryOutcome.CONNECTION_FAILED
            except (httpx2.TransportError, ssl.SSLError):
                return Reply(TryOutcome.BAD_RESPONSE)
        return Reply(outcome)

    async def _post(self, request: httpx2.Request) -> Reply:
        async with self._transport() as transport:
            response = await transport.handle_async_request(request)
            await response.aclose()  # The body is never read, so it can be of any size.
        outcome = TryOutcome.DELIVERED if response.is_success else TryOutcome.BAD_STATUS
        return Reply(outcome, response.status_code)


def _request(message: Message, url: httpx2.URL, address: str) -> httpx2.Request:
    """Aimed at the address itself, so that no second look-up can give another."""
    body, now = payload(message.event), datetime.now(UTC)
    signature = standardwebhooks.Webhook(message.secret).sign(message.event.id, now, body.decode())
    headers = {
        "host": url.netloc.decode(),
        "user-agent": "earmark",
        "content-type": "application/json",
        "webhook-id": message.event.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signature,
    }
    extensions = {
        "sni_hostname": url.raw_host.decode().removesuffix("."),
        "timeout": {"connect": _CONNECT_SECONDS},
    }
    target = url.copy_with(host=address)
    return httpx2.Request("POST", target, headers=headers, content=body, extensions=extensions)


def _is_tls(error: BaseException | None) -> bool:
    if error is None:
        return False
    return isinstance(error, ssl.SSLError) or _is_tls(error.__cause__ or error.__context__)
