"""What a rank is connected to, and which nodes can be reached at all."""

from __future__ import annotations

import socket
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

from .._core import sockets

PROBE_SECONDS = 4


def connections(pids: Iterable[int]) -> list[sockets.Connection]:
    established = sockets.connections()
    ours = sockets.owners((connection.inode for connection in established), pids)
    return [connection for connection in established if connection.inode in ours]


def meets_at(pids: Iterable[int], port: int) -> bool:
    """Whether one of these processes listens on `port`, or is connected to it."""
    inodes = [listener.inode for listener in sockets.listeners() if listener.port == port]
    inodes += [connection.inode for connection in sockets.connections() if connection.remote_port == port]
    return bool(sockets.owners(inodes, pids))


def reachable(addresses: Mapping[str, str], port: int) -> dict[str, bool]:
    """By node. Nothing needs to listen on `port`: a refusal has travelled both ways too."""

    def answers(address: str) -> bool:
        try:
            socket.create_connection((address, port), PROBE_SECONDS).close()
        except OSError as error:
            return isinstance(error, ConnectionRefusedError)
        return True

    with ThreadPoolExecutor(len(addresses) or 1) as pool:
        return dict(zip(addresses, pool.map(answers, addresses.values())))
