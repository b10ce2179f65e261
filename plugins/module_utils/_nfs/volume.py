"""A Docker or Podman volume that is an NFS mount."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._containers.container import Container, name_for
from .._containers.runtime import Runtime
from .._containers.spec import ContainerSpec, Mount
from .._core.errors import NodeError
from .._core.mounts import mounts
from . import host_mount
from .mount_options import FLAGS

OWNER = "railyard.owner"
PROBE_TARGET = "/railyard-probe"
PROBE = f"""
grep " {PROBE_TARGET} " /proc/self/mountinfo | while read -r id parent device rest; do
    echo "$id $parent $device $rest"
    cat "/sys/class/bdi/$device/read_ahead_kb" || true
done
"""


def settings(source: str, options: Sequence[str]) -> dict[str, str]:
    return {"type": "nfs", "device": source, "o": ",".join((*FLAGS, *options))}


@dataclass(frozen=True)
class Volume:
    runtime: Runtime
    name: str
    owner: Path  # the deployment's directory

    def settings(self) -> dict[str, str] | None:
        """None if there is no such volume."""
        found = self.runtime.inspect("volume", self.name)
        if found is None:
            return None
        # A container that names a missing volume gets an empty one made for it, with no label and no options.
        if (found.get("Labels") or {}).get(OWNER) != str(self.owner) and (found.get("Labels") or found.get("Options")):
            raise NodeError(f"The volume {self.name} is someone else's, and was left alone.")
        return dict(found.get("Options") or {})

    def ensure(self, wanted: dict[str, str]) -> bool:
        """`volume create` succeeds for an existing name and keeps the old options, so they are compared."""
        if self.settings() == wanted:
            return False
        self.remove()
        options = [f"--opt={key}={value}" for key, value in wanted.items()]
        self.runtime.run("volume", "create", f"--label={OWNER}={self.owner}", *options, self.name).checked()
        return True

    def remove(self) -> None:
        if self.settings() is None:
            return
        done = self.runtime.run("volume", "rm", self.name)
        if done.code:
            users = self.runtime.run("ps", "--all", f"--filter=volume={self.name}", "--format={{.Names}}").stdout
            if users.strip():
                raise NodeError(f"The volume {self.name} is in use by the container {', '.join(users.split())}.")
        done.checked()

    def measure(self, image: str) -> dict[str, Any]:
        """Creating a volume proves nothing: it is mounted only when a container starts."""
        spec = ContainerSpec(self.runtime.name, image, mounts=[Mount(self.name, PROBE_TARGET, "volume", True)])
        probe = probe_container(self.runtime, self.owner)
        done = probe.run_once(spec, ["sh", "-c", PROBE], host_mount.MOUNT_SECONDS)
        if "chown" in done.stderr:  # Podman 4 tries that at a volume's first use, and never again
            done = probe.run_once(spec, ["sh", "-c", PROBE], host_mount.MOUNT_SECONDS)
        if not (done.ok and done.stdout.strip()):
            said = done.stderr.strip()[-1000:] or f"no answer within {host_mount.MOUNT_SECONDS} s"
            raise NodeError(f"The volume {self.name} could not be mounted: {said}")
        line, _, read_ahead_kb = done.stdout.partition("\n")
        with tempfile.NamedTemporaryFile("w") as mountinfo:
            print(line, file=mountinfo, flush=True)
            return host_mount.describe(mounts(Path(mountinfo.name))[0], read_ahead_kb.strip())


def probe_container(runtime: Runtime, owner: Path) -> Container:
    return Container(runtime, name_for(owner.name, "nfs-probe"), owner)
