"""Whether this machine has an NFS server, and whose it is. Needs no root."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .._core import sockets
from .._core.errors import NodeError
from .._core.files import read_text
from .._core.processes import PROC
from . import clients, options
from .names import PORTS
from .syntax import Entry

# The kernel's server cannot answer without one of these, which reads the exports for it.
HELPERS = ("rpc.mountd", "nfsv4.exportd")


@dataclass(frozen=True)
class Running:
    kind: Literal["host", "container", "other"]  # other: the port is held, but not by a server that exportfs drives
    container: str | None = None
    runtime: str | None = None
    helper: int | None = None  # the pid of a process in the container


def running_server() -> Running | None:
    listening = any(listener.port == PORTS["tcp"] for listener in sockets.listeners())
    own_group = read_text(PROC / "self" / "cgroup") or ""
    helped = False
    for process in PROC.glob("[0-9]*"):
        if read_text(process / "comm") in HELPERS:
            group = read_text(process / "cgroup") or ""
            container = re.search(r"\b[0-9a-f]{64}\b", group)
            if container and container[0] not in own_group:
                return Running(
                    "container", container[0], "podman" if "libpod" in group else "docker", int(process.name)
                )
            helped = True
    return Running("host" if helped else "other") if listening else None


def kernel_has(filesystem: str) -> bool:
    """Built in, loaded, or a module that the kernel will load by itself."""
    if filesystem in (read_text(PROC / "filesystems") or "").split():
        return True
    return f"/{filesystem}.ko" in (read_text(Path("/lib/modules", os.uname().release, "modules.dep")) or "")


def shared_root(exports: Sequence[Entry], addresses: Sequence[str]) -> str | None:
    """The fsid=0 directory that these clients see as `/`, or None where the server makes up a root for each."""
    roots = [entry for entry in exports if options.is_root(entry.options) or entry.path == "/"]
    if not roots:
        return None
    found = set()
    for address in addresses:
        covering = [entry for entry in roots if clients.may_cover(entry.client, address)]
        if not covering:
            raise NodeError(
                f"The NFS server's root (fsid=0) is {roots[0].path}, which is not exported to {address}. "
                "Railyard does not open someone else's directory to new clients."
            )
        found.add(min(covering, key=lambda entry: clients.breadth(entry.client)).path)
    if len(found) > 1:
        raise NodeError(f"The NFS server gives the workers different roots (fsid=0): {', '.join(sorted(found))}.")
    return found.pop() if found else roots[0].path
