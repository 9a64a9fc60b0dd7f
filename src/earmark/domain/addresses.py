"""Checking the addresses of a tenant's webhooks and identity provider, to prevent SSRF."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from earmark.domain.errors import InvalidRequest

Address = IPv4Address | IPv6Address

_HOST_NAME = re.compile(r"([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# What `is_global` lets through, in some or all versions of Python.
_SPECIAL = (
    ip_network("168.63.129.16/32"),  # Azure's host agent.
    ip_network("192.0.0.0/24"),  # Protocol assignments.
    ip_network("192.88.99.0/24"),  # 6to4 relays.
    ip_network("224.0.0.0/4"),  # Multicast.
    ip_network("2002::/16"),  # 6to4, which wraps any IPv4 address.
    ip_network("3fff::/20"),  # Documentation.
)


class AddressGuard:
    """Permits public addresses, and the networks and host names that the operator allows."""

    def __init__(self, allow: Iterable[str] = (), *, public: bool = True) -> None:
        self._public = public
        self._networks: list[IPv4Network | IPv6Network] = []
        self._names: set[str] = set()
        for entry in allow:
            if _HOST_NAME.fullmatch(_normalized(entry)):
                self._names.add(_normalized(entry))
                continue
            try:
                self._networks.append(ip_network(entry, strict=False))
            except ValueError:
                raise InvalidRequest(
                    f"EARMARK_WEBHOOK_ALLOW: {entry} is not a host name, an address "
                    "or a network such as 10.0.0.0/8."
                ) from None

    def permits(self, host: str, address: Address) -> bool:
        """Return whether to connect to `address`, which `host` resolved to."""
        if isinstance(address, IPv6Address):
            address = address.ipv4_mapped or address
        return (
            _normalized(host) in self._names
            or any(address in network for network in self._networks)
            or (self._public and _is_public(address))
        )

    def could_permit(self, host: str) -> bool:
        """Return False if the host can be refused without a DNS look-up."""
        known = ["127.0.0.1", "::1"] if _normalized(host) == "localhost" else [host.strip("[]")]
        try:
            return any(self.permits(host, ip_address(address)) for address in known)
        except ValueError:
            return self._public or bool(self._networks) or _normalized(host) in self._names


def _normalized(name: str) -> str:
    return name.lower().removesuffix(".")


def _is_public(address: Address) -> bool:
    if address in _NAT64:  # How a machine with only IPv6 reaches every IPv4 receiver.
        address = IPv4Address(address.packed[-4:])
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not any(address in network for network in _SPECIAL)
