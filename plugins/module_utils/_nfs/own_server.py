"""A privileged container that runs the kernel's NFS server, for a user who has Docker and no root."""

from __future__ import annotations

import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._containers.container import Container, name_for
from .._containers.runtime import Runtime
from .._containers.spec import ContainerSpec, Mount, checked_image
from .._core import processes
from .._core.deployment import Deployment
from .._core.errors import NodeError
from .._core.files import make_directories, read_text
from .._core.packages import INSTALL_SECONDS, INSTALLERS
from .._core.remove import delete_tree
from . import export, names, view
from .container_host import ContainerHost
from .host_server import PACKAGE
from .server import Revision, Server
from .syntax import Entry

# The server's root. An image's own file system cannot be exported, so the server could not make one up.
ROOT = "/export"
START_SECONDS = 120
STOP_SECONDS = 30
# The server's threads are the kernel's, and outlive a killed container. `.boot` says that they are ours.
SERVE = r"""
set -e
mount -t nfsd nfsd /proc/fs/nfsd
boot=$(cat /proc/sys/kernel/random/boot_id)
if [ "$(cat /proc/fs/nfsd/threads)" != 0 ] && ! grep -qs "$boot" /etc/exports.d/.boot; then
    echo "Another NFS server is running on this machine." >&2
    exit 1
fi
echo "$boot" >/etc/exports.d/.boot
trap 'rpc.nfsd 0; exportfs -ua; rm /etc/exports.d/.boot' EXIT
trap 'exit 0' TERM
mkdir -p /var/lib/nfs
touch /etc/exports /var/lib/nfs/etab
exportfs -r || true
rpc.mountd --foreground --no-nfs-version 3 &
rpc.nfsd --no-nfs-version 3 "$@" 16
echo Y >/proc/fs/nfsd/v4_end_grace || true
touch /export/.ready
wait $!
"""


def dockerfile(base: str) -> str:
    apt, dnf = (
        f"{shlex.join(INSTALLERS[family][0])}; {shlex.join([*INSTALLERS[family][1], PACKAGE[family]])}"
        for family in ("debian", "rhel")
    )
    install = f"if command -v apt-get; then {apt}; else {dnf}; fi"
    return (
        f"FROM {checked_image(base)}\nUSER 0\n"
        f"RUN command -v rpc.nfsd || {{ export DEBIAN_FRONTEND=noninteractive; {install}; }}\n"
    )


class OwnServer(Server):
    def __init__(self, deployment: Deployment, base_image: str, rdma: bool = False) -> None:
        super().__init__(deployment)
        self.base_image, self.rdma = base_image, rdma
        self.runtime = Runtime("docker")
        self.container = Container(
            self.runtime, name_for(deployment.name, names.SERVER_CONTAINER), deployment.directory
        )
        self.host = ContainerHost(self.runtime, self.container.name)
        # Kept outside, so that a new container never answers a client before it knows the exports.
        self.exports_dir = deployment.directory / "nfs.exports.d"

    def facts(self) -> dict[str, Any]:
        return {"kind": "container", "base_image": self.base_image}

    def place(self, version: str, files: view.Files, owner: tuple[int, int], clients: Sequence[str]) -> Revision:
        return Revision(version, *self.view_anywhere(version, files), f"{ROOT}/{version}", f"/{version}", *owner)

    def root_entries(self, clients: Sequence[str]) -> list[Entry]:
        return export.entries_for(ROOT, clients, ["all_squash", "fsid=0", *(["insecure"] if self.rdma else [])])

    def bring_up(self, revisions: Sequence[Revision]) -> bool:
        shared = [Mount(each.view, each.served, read_only=True) for each in revisions]
        spec = ContainerSpec(
            self.runtime.name,
            self._image(),
            entrypoint=["sh", "-c", SERVE, "sh", *([f"--rdma={names.PORTS['rdma']}"] if self.rdma else [])],
            mounts=[Mount(str(self.exports_dir), export.EXPORTS_DIR), *sorted(shared, key=lambda each: each.target)],
            privileged=True,
            extra_args=[f"--tmpfs={ROOT}:mode=755", "--restart=unless-stopped"],
        )
        digest = names.digest([spec.dump(), sorted(Path(each.view).stat().st_ino for each in revisions)])
        found = self.container.inspect()
        if found and found["State"]["Status"] == "running" and found["Config"]["Labels"].get("railyard.spec") == digest:
            return False
        self.container.remove(STOP_SECONDS)
        make_directories(self.exports_dir)
        self.runtime.run("start", self.container.create(spec, f"--label=railyard.spec={digest}")).checked()
        self._wait_until_ready()
        return True

    def unmount(self, revision: Revision) -> None:
        """The container was made anew without it."""

    def leave(self, revisions: Sequence[Revision]) -> None:
        self.container.remove(STOP_SECONDS)
        if self.has_threads():
            # It was killed. Only another like it can stop them.
            self.bring_up([])
            self.container.remove(STOP_SECONDS)
        if self.has_threads():
            raise NodeError("The kernel's NFS server did not stop with its container.", fix="as root: rpc.nfsd 0")
        delete_tree(self.exports_dir)

    def has_threads(self) -> bool:
        return read_text(self.exports_dir / ".boot") == processes.boot_id()

    def _image(self) -> str:
        recipe = dockerfile(self.base_image)
        image = f"localhost/railyard-nfsd:{names.digest(recipe)[:12]}"
        if not self.runtime.inspect("image", image):
            built = self.runtime.run(
                "build", "--network=host", "--force-rm", f"--tag={image}", "-", stdin=recipe, timeout=INSTALL_SECONDS
            )
            if not built.ok:
                raise NodeError(
                    f"The NFS server's image could not be built from {self.base_image}.",
                    fix="set railyard_nfs_container_base to an image that has nfs-utils, or apt-get or dnf",
                    log=(built.stdout + built.stderr)[-4000:],
                )
        return image

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self.host.run(["cat", f"{ROOT}/.ready"]).ok:
            found = self.container.inspect()
            if not found or found["RestartCount"] or not found["State"]["Running"] or time.monotonic() > deadline:
                log = self.container.log(20)
                self.container.remove(STOP_SECONDS)
                raise NodeError(f"The NFS server's container ended, or was not ready in {START_SECONDS} s.", log=log)
            time.sleep(0.5)
