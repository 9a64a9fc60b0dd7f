"""Waiting for something, and finding a port to wait on."""

import os
import socket
import time

# Below the range of outgoing connections, one of which could take a port while its server is down.
_ports = iter(range(20_000 + os.getpid() % 500 * 20, 32_000))


def free_port():
    for port in _ports:
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return port
    raise RuntimeError("No port is free.")


def until(condition, seconds, interval=0.05):
    """The first true value of `condition`, or its last value once the time is up."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(interval)
    return value
