"""A long-lived container, kept equal to its spec."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .._core.deployment import Deployment
from .._core.errors import NodeError
from .._core.files import make_directories, write_atomically
from . import images
from .container import CHANGE_SECONDS, KIND, Container
from .runtime import Runtime
from .spec import ContainerSpec, Environment

DIGEST_LABEL = "railyard.digest"
KEPT_LINES = 5000
SHOWN_LINES = 40
# A command that cannot run at all has ended by then.
SETTLE_SECONDS = 0.5


@dataclass(frozen=True)
class Service:
    deployment: Deployment
    name: str
    grace: int = 10
    check_mode: bool = False

    @property
    def crash_log(self) -> Path:
        return self.deployment.directory / "containers" / f"{self.name}.log"

    def start(self, spec: ContainerSpec, secrets: Mapping[str, str], *, recreate: bool = False) -> dict[str, Any]:
        container = self._container(spec.runtime)
        found = container.inspect()
        spec = self._resolved(spec, container.runtime)
        complete = replace(spec, env={**spec.env, **secrets})
        Environment.of(complete.env, container.runtime)
        entry = self.deployment.entry(KIND, self.name) or {}
        reason = _reason_to_replace(found, complete) or ("requested" if recreate else None)
        wanted = {**spec.dump(), "secret_env": sorted(secrets)}
        result = {
            "changed": reason is not None,
            "reason": reason,
            "id": found["Id"] if found else None,
            "runtime": spec.runtime,
            "image_id": spec.image_id,
            "diff": {"before": entry.get("spec", {}) if found else {}, "after": wanted},
        }
        if self.check_mode:
            return result
        if entry.get("runtime", spec.runtime) != spec.runtime:
            self._container(entry["runtime"]).remove(self.grace)
        self.deployment.record(KIND, self.name, runtime=spec.runtime, spec=wanted)
        if reason is None:
            return result
        if found and not found["State"]["Running"]:
            result["crash_log"] = self._keep_log(container, secrets)
        container.remove(self.grace)
        return {**result, "id": _launch(container, complete)}

    def remove(self, runtime: str) -> dict[str, Any]:
        entry = self.deployment.entry(KIND, self.name) or {}
        container = self._container(runtime)
        found = container.inspect()
        if not self.check_mode:
            container.remove(self.grace)
            self.crash_log.unlink(missing_ok=True)
            self.deployment.forget(KIND, self.name)
        before = entry.get("spec", {"name": self.name}) if found else {}
        return {"changed": found is not None, "runtime": runtime, "diff": {"before": before, "after": {}}}

    def _container(self, runtime: str) -> Container:
        return Container(Runtime(runtime), self.name, self.deployment.directory)

    def _resolved(self, spec: ContainerSpec, runtime: Runtime) -> ContainerSpec:
        """With the image's id. All that can be refused is refused here, while the old container still runs."""
        image = images.describe(runtime, spec.image_id or spec.image)
        # In check mode, earlier tasks would have brought the image and made the directories.
        if not self.check_mode:
            if image is None:
                raise NodeError(f"{runtime.program} has no image {spec.image}; pull or load it first.")
            for mount in spec.mounts:
                if mount.type == "bind" and not mount.create and _is_missing(mount.source):
                    raise NodeError(f"{mount.source} does not exist, so it cannot be mounted at {mount.target}.")
        return replace(spec, image_id=image["id"] if image else None)

    def _keep_log(self, container: Container, secrets: Mapping[str, str]) -> str:
        log = container.log(KEPT_LINES)
        for secret in filter(None, secrets.values()):
            log = log.replace(secret, "********")
        make_directories(self.crash_log.parent)
        write_atomically(self.crash_log, log)
        return str(self.crash_log)


def _is_missing(path: str) -> bool:
    try:
        os.stat(path)
    except OSError as error:
        return not isinstance(error, PermissionError)  # the runtime may see more than this user
    return False


def _digest(spec: ContainerSpec, salt: str) -> str:
    """Salted and slow, because the spec holds secrets and anyone who can list containers can read labels."""
    content = json.dumps(spec.dump(), sort_keys=True).encode()
    return f"1:{salt}:{hashlib.pbkdf2_hmac('sha256', content, salt.encode(), 20_000).hex()}"


def _reason_to_replace(found: Mapping[str, Any] | None, spec: ContainerSpec) -> str | None:
    if found is None:
        return "absent"
    if not found["State"]["Running"] or found["State"]["Paused"]:
        return "stopped"
    label = found["Config"]["Labels"].get(DIGEST_LABEL, "")
    salt = label.partition(":")[2].partition(":")[0]
    return None if label == _digest(spec, salt) else "differs"


def _launch(container: Container, spec: ContainerSpec) -> str:
    identity = container.create(spec, f"--label={DIGEST_LABEL}={_digest(spec, os.urandom(8).hex())}")
    container.runtime.run("start", identity, timeout=CHANGE_SECONDS).checked()
    time.sleep(SETTLE_SECONDS)
    found = container.inspect()
    if not found or not found["State"]["Running"]:
        ending = f"exited at once with code {found['State']['ExitCode']}" if found else "vanished as it started"
        raise NodeError(f"The container {container.name} {ending}.", log=container.log(SHOWN_LINES))
    return identity
