"""An NFS server in another stack's container. It gets a directory and an exports file of ours, and no restart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .._containers.runtime import Runtime
from .._core.deployment import Deployment
from .._core.errors import NodeError
from . import export, names, view
from .census import shared_root
from .container_host import ContainerHost
from .server import Revision, Server, remote_path

IS_BOUND = 'grep -qF "/${1##*/} " /proc/self/mounts'
BIND = f'{IS_BOUND} || {{ mount -o bind "$1" "$1" && echo new; }}'
UNBIND = f'! {IS_BOUND} || umount -l "$1"'


class JoinedServer(Server):
    def __init__(self, deployment: Deployment, runtime: str, container: str) -> None:
        super().__init__(deployment)
        self.runtime, self.container = Runtime(runtime), container
        self.host = ContainerHost(self.runtime, container)

    def facts(self) -> dict[str, Any]:
        return {"kind": "joined", "runtime": self.runtime.name, "container": self.container}

    def place(self, version: str, files: view.Files, owner: tuple[int, int], clients: Sequence[str]) -> Revision:
        found = self.runtime.inspect("container", self.container) or {}
        root = Path(shared_root(export.listed(self.host), clients) or "/")
        home, name = view.home_of(files), f".{names.of_version(self.deployment.directory, version)}"
        for outside, inside in shared_directories(found.get("Mounts", []), root):
            if outside.is_dir() and view.can_link_into(outside, home) and view.may_link(files):
                served = inside / name
                return Revision(version, str(outside / name), True, str(served), remote_path(served, root), *owner)
        raise NodeError(
            f"The NFS server in the container {found.get('Name', self.container).lstrip('/')} has no directory under "
            f"its root, {root}, that is on the checkpoint's filesystem ({home.target}) and that we may write to.",
            fix=f"stop that container, or {view.USE_COPY}",
        )

    def bring_up(self, revisions: Sequence[Revision]) -> bool:
        return any([self.host.run(["sh", "-c", BIND, "sh", each.served]).checked() for each in revisions])  # noqa: C419

    def unmount(self, revision: Revision) -> None:
        self.host.run(["sh", "-c", UNBIND, "sh", revision.served]).checked()

    def leave(self, revisions: Sequence[Revision]) -> None:
        found = self.runtime.inspect("container", self.container)
        if found is None:
            return
        if not found["State"]["Running"]:
            raise NodeError(
                f"The container {found['Name'].lstrip('/')} holds our exports file, and is stopped.",
                fix="start or remove that container, and run this again",
            )
        self.withdraw()
        for revision in revisions:
            self.unmount(revision)


def shared_directories(mounts: Sequence[dict[str, Any]], root: Path) -> Iterator[tuple[Path, Path]]:
    """Directories at or under `root` that the container has from this machine: the path outside, and inside."""
    pairs = sorted((Path(each["Destination"]), Path(each["Source"])) for each in mounts if each.get("Source"))
    above = [(inside, outside) for inside, outside in pairs if root.is_relative_to(inside)]
    for inside, outside in above[-1:]:
        yield outside / root.relative_to(inside), root
    for inside, outside in pairs:
        if root in inside.parents and not inside.is_relative_to("/etc"):
            yield outside, inside
