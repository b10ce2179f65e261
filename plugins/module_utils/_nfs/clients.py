"""Whom a directory is exported to."""

from __future__ import annotations

import ipaddress
import re
import socket
from collections.abc import Sequence

from .._core.commands import in_child
from .._core.errors import NodeError

MAX_CLIENTS = 4096
EVERYONE = ("*", "0.0.0.0/0", "::/0")
RESOLVE_SECONDS = 10

_LABEL = r"[a-z0-9_*?][a-z0-9_*?-]{0,62}"
_NAME = re.compile(rf"{_LABEL}(\.{_LABEL})*")
_NETGROUP = re.compile(r"@[A-Za-z0-9_][A-Za-z0-9_.-]*")
# The resolver reads 10.0.1 as 10.0.0.1, and a wildcard is matched against names, not addresses.
_LIKE_AN_ADDRESS = re.compile(r"(0x[0-9a-f]+|[0-9]+)(\.(0x[0-9a-f]+|[0-9*?]+))*")


def validated(clients: Sequence[str]) -> list[str]:
    """Each client once, spelt as exportfs lists it."""
    if not clients:
        raise NodeError("Name at least one client: an export without clients is open to everyone.")
    if len(clients) > MAX_CLIENTS:
        raise NodeError(f"{len(clients)} clients are more than the limit of {MAX_CLIENTS}. Export to a subnet.")
    return list(dict.fromkeys(map(_normal, clients)))


def _normal(client: str) -> str:
    if client.isascii() and len(client) <= 253:
        if re.fullmatch(r"[0-9A-Fa-f:.]+(/[0-9.]+)?", client) and (address := _address_or_subnet(client)):
            return address
        if _NETGROUP.fullmatch(client):
            return client
        if _NAME.fullmatch(client.lower()) and not _LIKE_AN_ADDRESS.fullmatch(client.lower()):
            return client.lower()
    raise NodeError(
        f"The client {client[:300]!r} is not an address, a subnet, a host name, a name with wildcards or an @netgroup."
    )


def _address_or_subnet(client: str) -> str | None:
    try:
        interface = ipaddress.ip_interface(client)
    except ValueError:
        return None
    if "/" not in client:
        return str(interface.ip)
    if interface.ip != interface.network.network_address:
        raise NodeError(
            f"The client {client!r} has host bits set. Write {interface.ip} for the host, "
            f"or {interface.network} for its whole subnet."
        )
    return str(interface.network)


def as_argument(client: str, path: str) -> str:
    """On exportfs's command line, unlike in its files, an IPv6 address takes brackets."""
    address, slash, prefix = client.partition("/")
    return f"[{address}]{slash}{prefix}:{path}" if ":" in address else f"{client}:{path}"


def may_cover(client: str, address: str) -> bool:
    """False only where `client` certainly excludes `address`: names are the server's to resolve."""
    try:
        return ipaddress.ip_address(address) in ipaddress.ip_network(client, strict=False)
    except ValueError:
        return True


def breadth(client: str) -> int:
    """Of several entries that match, the server takes the narrowest: host, subnet, wildcard, netgroup, everyone."""
    marks = ("/" in client, "*" in client or "?" in client, client.startswith("@"), client == "*")
    return max(rank for rank, applies in enumerate((True, *marks)) if applies)


class Identities:
    """Tells when two spellings are one client. exportfs lists a host under whichever name it met first."""

    def __init__(self) -> None:
        self._known: dict[str, frozenset[str]] = {}

    def of(self, client: str) -> frozenset[str]:
        """Two clients are the same if these sets meet."""
        if client not in self._known:
            self._known[client] = frozenset(_spellings(client))
        return self._known[client]


def _spellings(client: str) -> list[str]:
    try:
        return [str(ipaddress.ip_network(client, strict=False) if "/" in client else ipaddress.ip_address(client))]
    except ValueError:
        if re.search(r"[*?@\[/]", client):
            return [client.lower()]
    try:
        found = in_child(lambda: [info[4][0] for info in socket.getaddrinfo(client, None)], RESOLVE_SECONDS)
    except (TimeoutError, NodeError):
        found = []
    return [client.lower(), *found]
