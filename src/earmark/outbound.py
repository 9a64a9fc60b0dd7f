"""HTTP requests to addresses that a tenant chose, such as a webhook's or an identity provider's."""

import socket
import ssl
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address

import anyio
import httpx2

from earmark.domain.addresses import AddressGuard
from earmark.domain.webhooks import TryOutcome

_CONNECT_SECONDS = 5


class NoAnswer(Exception):
    """The request got no usable response."""

    def __init__(self, outcome: TryOutcome) -> None:
        super().__init__(outcome)
        self.outcome = outcome


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def connect() -> httpx2.AsyncBaseTransport:
    # A bare transport, unlike a client, knows no redirects, proxies, cookies or .netrc. Each
    # serves one request: a pool goes by address, and would mix up hosts that share one.
    return httpx2.AsyncHTTPTransport(verify=_trusted())


@cache
def _trusted() -> ssl.SSLContext:
    return ssl.create_default_context()


@dataclass
class GuardedTransport(httpx2.AsyncBaseTransport):
    """Connects only to addresses that the guard permits, and raises `NoAnswer` on any failure.

    `seconds` covers the whole request. Without `max_bytes`, the response's body is not read.
    """

    guard: AddressGuard
    seconds: float
    resolver: Callable[[str], Sequence[str]] = resolve
    transport: Callable[[], httpx2.AsyncBaseTransport] = connect
    max_bytes: int | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # Asynchronous for this deadline: a socket's timeout starts again with every byte.
        with anyio.move_on_after(self.seconds):
            return await self._try_each_address(request)
        raise NoAnswer(TryOutcome.TIMEOUT)

    async def _try_each_address(self, request: httpx2.Request) -> httpx2.Response:
        try:
            host = request.url.raw_host.decode()
            found = await anyio.to_thread.run_sync(self.resolver, host, abandon_on_cancel=True)
        except (OSError, UnicodeError) as error:
            raise NoAnswer(TryOutcome.UNRESOLVED) from error
        outcome = TryOutcome.ADDRESS_REFUSED
        for address in found:
            if not self.guard.permits(host, ip_address(address)):
                continue
            try:
                return await self._send(await _pinned(request, address))
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                # Nothing was sent, so the host's next address can be tried.
                outcome = TryOutcome.TLS_FAILED if _is_tls(error) else TryOutcome.CONNECTION_FAILED
            except (httpx2.TransportError, ssl.SSLError) as error:
                raise NoAnswer(TryOutcome.BAD_RESPONSE) from error
        raise NoAnswer(outcome)

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        body = bytearray()
        async with self.transport() as transport:
            response = await transport.handle_async_request(request)
            if self.max_bytes is not None and isinstance(response.stream, httpx2.AsyncByteStream):
                async for piece in response.stream:
                    body += piece
                    if len(body) > self.max_bytes:
                        raise NoAnswer(TryOutcome.BAD_RESPONSE)
            await response.aclose()
        # Without its headers, the response is neither decompressed nor followed as a redirect.
        return httpx2.Response(response.status_code, content=bytes(body))


async def _pinned(request: httpx2.Request, address: str) -> httpx2.Request:
    """Aim the request at the address itself, so that no second look-up can give another."""
    url, headers = request.url, request.headers.copy()
    headers.update(
        {"host": url.netloc.decode(), "user-agent": "earmark", "accept-encoding": "identity"}
    )
    extensions = {
        "sni_hostname": url.raw_host.decode().removesuffix("."),
        "timeout": {"connect": _CONNECT_SECONDS},
    }
    target, body = url.copy_with(host=address), await request.aread()
    return httpx2.Request(
        request.method, target, headers=headers, content=body, extensions=extensions
    )


def _is_tls(error: BaseException | None) -> bool:
    if error is None:
        return False
    return isinstance(error, ssl.SSLError) or _is_tls(error.__cause__ or error.__context__)
