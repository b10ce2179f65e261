"""What the three kinds of server have in common."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core.deployment import Deployment
from .._core.errors import NodeError
from . import export, names, view
from .census import shared_root
from .host import Host
from .syntax import Entry

ALLOW_JOINING = f"allow that with railyard_nfs_join: true, or {view.USE_COPY}"
LISTEN_FOR_RDMA = 'grep -q "^rdma $1" /proc/fs/nfsd/portlist || { echo "rdma $1" >/proc/fs/nfsd/portlist && echo new; }'


@dataclass(frozen=True)
class Revision:
    """One published version of the checkpoint."""

    version: str
    view: str  # the directory on this machine
    linked: bool  # False where `view` is the user's own directory, which is never deleted
    served: str  # where the server has it, always as a mount: only there does NFSv4 change to our export's options
    remote: str  # what clients mount
    uid: int
    gid: int


class Server(abc.ABC):
    host: Host

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.label = names.label(deployment.directory)

    @abc.abstractmethod
    def facts(self) -> dict[str, Any]:
        """What the ledger needs to find this server again."""

    @abc.abstractmethod
    def place(self, version: str, files: view.Files, owner: tuple[int, int], clients: Sequence[str]) -> Revision:
        """Where the version would go. Changes nothing."""

    @abc.abstractmethod
    def bring_up(self, revisions: Sequence[Revision]) -> bool:
        """Have the server running, with each view mounted where it is served. True if anything was done."""

    @abc.abstractmethod
    def unmount(self, revision: Revision) -> None:
        """Undo `bring_up` for a revision that is no longer exported."""

    @abc.abstractmethod
    def leave(self, revisions: Sequence[Revision]) -> None:
        """Withdraw the exports and undo all else."""

    def root_entries(self, clients: Sequence[str]) -> list[Entry]:
        """Exports that this server needs beside those of the revisions."""
        return []

    def listen_for_rdma(self, wanted: bool) -> bool:
        """A listener cannot be taken away without a restart, so it stays once it is there."""
        if not wanted:
            return False
        done = self.host.run(["sh", "-c", LISTEN_FOR_RDMA, "sh", str(names.PORTS["rdma"])])
        if not done.ok:
            raise NodeError(
                f"The NFS server cannot listen for RDMA: {done.stderr.strip()}",
                fix="check that `modprobe rpcrdma` works on the head, or set railyard_nfs_transport: tcp",
            )
        return bool(done.stdout)

    def withdraw(self) -> None:
        export.ensure(self.host, self.label, [])

    def view_anywhere(self, version: str, files: view.Files) -> tuple[str, bool]:
        hidden = f".{names.of_version(self.deployment.directory, version)}"
        place = view.choose_place(files, self.deployment.directory / f"nfs-{version}", hidden)
        return str(place or view.own_directory(files)), place is not None


def foreign_root(exports: Sequence[Entry], clients: Sequence[str], may_join: bool) -> Path | None:
    root = shared_root(exports, clients)
    if root and not may_join:
        raise NodeError(
            f"The NFS server shows clients only what is under its root (fsid=0), {root}, "
            "so the checkpoint would have to be published there.",
            fix=ALLOW_JOINING,
        )
    return Path(root) if root else None


def remote_path(served: Path, root: Path | None) -> str:
    return str(Path("/") / served.relative_to(root or "/"))
