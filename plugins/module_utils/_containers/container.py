"""One container of a deployment. A container of that name that is someone else's is never touched."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .._core.commands import Completed
from .._core.deployment import Deployment
from .._core.errors import NodeError
from .._core.files import make_directories
from .._core.mounts import mounts_under
from .runtime import Runtime
from .spec import ContainerSpec, Environment, Mount

KIND = "container"  # on the ledger
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{1,127}")
# Rootless Podman may copy the image's files before it can create the first container.
CHANGE_SECONDS = 300
RECLAIM = 'chown -Rh "$(stat -c %u:%g "$1")" "$1"'


class NotOurs(NodeError):
    pass


def name_for(deployment: str, purpose: str) -> str:
    """Neither part can hold a dot, so two deployments never arrive at one name."""
    return f"railyard.{deployment}.{purpose}"


@dataclass(frozen=True)
class Container:
    runtime: Runtime
    name: str
    owner: Path  # the deployment's directory: two users of one Docker may both have a deployment "default"

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name):
            raise NodeError(f"The container name {self.name!r} must be 2 to 128 letters, digits, '_', '.' or '-'.")

    @property
    def labels(self) -> dict[str, str]:
        # With the name among them, a container made from a commit of ours does not pass as ours.
        return {"railyard.deployment": self.owner.name, "railyard.owner": str(self.owner), "railyard.name": self.name}

    def inspect(self) -> dict[str, Any] | None:
        found = self.runtime.inspect("container", self.name)
        # The runtimes also answer to the first characters of an id.
        if found is None or found["Name"].lstrip("/") != self.name:
            return None
        labels = found["Config"].get("Labels") or {}
        if not self.labels.items() <= labels.items():
            whose = f"the deployment in {labels['railyard.owner']}" if "railyard.owner" in labels else "someone else"
            raise NotOurs(f"The container {self.name} belongs to {whose}, and was left alone.")
        return found

    def create(self, spec: ContainerSpec, *options: str) -> str:
        """Returns its id."""
        environment = Environment.of(spec.env, self.runtime)
        for mount in spec.mounts:
            if mount.create:
                make_directories(Path(mount.source))
        labels = [f"--label={key}={value}" for key, value in self.labels.items()]
        words = ["create", f"--name={self.name}", *labels, *options, *environment.arguments, *spec.arguments()]
        done = self.runtime.run(*words, timeout=CHANGE_SECONDS, stdin=environment.stdin, env=environment.client_env)
        if not done.ok:
            said = f"no answer within {CHANGE_SECONDS} s" if done.code is None else done.stderr.strip()[-2000:]
            raise NodeError(f"{self.runtime.program} could not create the container {self.name}: {said}")
        return done.stdout.split()[-1]

    def remove(self, grace: int = 0) -> bool:
        """TERM, then KILL after `grace` seconds, and prove it gone. True if there was one."""
        found = self.inspect()
        if found is None:
            return False
        if found["State"]["Running"]:
            self.runtime.run("stop", "-t", str(grace), found["Id"], timeout=grace + CHANGE_SECONDS)
        done = self.runtime.run("rm", "--force", "--volumes", found["Id"], timeout=CHANGE_SECONDS)
        if not done.ok and self.inspect():
            raise NodeError(f"The container {self.name} could not be removed: {done.problem}")
        return True

    def log(self, lines: int) -> str:
        done = self.runtime.run("logs", f"--tail={lines}", self.name)
        return done.stdout + done.stderr

    def execution(
        self, argv: Sequence[str], env: Mapping[str, str], user: str | None = None, workdir: str | None = None
    ) -> tuple[list[str], Environment]:
        """The command that runs `argv` inside. Give it the Environment's `stdin` and `client_env`."""
        environment = Environment.of(env, self.runtime)
        options = [f"--{name}={value}" for name, value in (("user", user), ("workdir", workdir)) if value]
        return self.runtime.argv("exec", *environment.arguments, *options, self.name, *argv), environment

    def run_once(self, spec: ContainerSpec, argv: Sequence[str], timeout: float) -> Completed:
        """Create it for one short command, and remove it however that ends."""
        self.remove()
        with self._on_record():
            try:
                identity = self.create(replace(spec, entrypoint=list(argv), command=[]), "--log-driver=none")
                return self.runtime.run("start", "--attach", identity, timeout=timeout)
            finally:
                self.remove()

    @contextlib.contextmanager
    def _on_record(self) -> Iterator[None]:
        """A reboot would leave it behind. A rehearsal writes nothing, though, and nor can a teardown on a full disk."""
        deployment = Deployment(self.owner.parents[1], self.owner.name)
        if deployment.lease():
            with contextlib.suppress(OSError):
                deployment.record(KIND, self.name, runtime=self.runtime.name)
        yield
        deployment.forget(KIND, self.name)


def reclaim(directory: Path, spec: ContainerSpec, owner: Path) -> None:
    """Give what containers wrote in `directory` to its owner, who can then read and delete it."""
    if mounted := mounts_under(directory.resolve()):
        raise NodeError(f"{mounted[0].target} is a mount, so the files in {directory} were left as they are.")
    if not _has_foreign_files(directory):
        return
    helper = Container(Runtime(spec.runtime), name_for(owner.name, f"reclaim-{directory.stat().st_ino}"), owner)
    plain = ContainerSpec(spec.runtime, spec.image, spec.image_id, user="0", mounts=[Mount(str(directory), "/mnt")])
    done = helper.run_once(plain, ["sh", "-c", RECLAIM, "sh", "/mnt"], CHANGE_SECONDS)
    if not done.ok:
        raise NodeError(f"Files that a container wrote in {directory} could not be taken back: {done.problem}")


def _has_foreign_files(directory: Path) -> bool:
    if not directory.is_dir():
        return False
    owner = directory.stat().st_uid
    paths = (os.path.join(parent, name) for parent, folders, files in os.walk(directory) for name in folders + files)
    return any(os.lstat(path).st_uid != owner for path in paths)
