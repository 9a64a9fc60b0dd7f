"""Running the API until a signal, and then draining it."""

import logging
import socket
from collections.abc import Callable
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI

from earmark.api.service import Service
from earmark.domain.errors import InvalidRequest

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:  # The second is for a name that cannot be encoded.
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InvalidRequest(f"Cannot listen on {host} port {port}: {reason}.") from error
    # Connections inherit this. Without it a small answer waits 40 ms for the client's delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    if ip_address(host).is_unspecified:
        host = "localhost"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run_server(
    api: FastAPI,
    listener: socket.socket,
    *,
    drain_seconds: float,
    on_ready: Callable[[], None],
    on_stop: Callable[[], None],
) -> None:
    service: Service = api.state.service

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            log.info("listening", extra={"url": address_of(listener)})
            on_ready()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            log.info("draining", extra={"seconds": drain_seconds})
            service.draining.set()  # Requests that only wait for a job answer now.
            on_stop()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        api,
        log_config=None,
        access_log=False,  # Ours leaves out the query, which may hold a tenant's text.
        server_header=False,
        timeout_graceful_shutdown=round(drain_seconds),
    )
    Server(config).run([listener])
