"""The host's Podman, with a store of the lab's own so that the user's containers and images are never touched."""

import contextlib
import json
import os
import shutil
from pathlib import Path

from tests.lab import host

PACKAGES = ("podman", "runc", "catatonit")
CONFIGURATION = Path(__file__).parent / "node" / "containers.conf"
STORE = ("--root", host.CACHE / "store", "--runroot", host.RUNTIME / "podman", "--tmpdir", host.RUNTIME / "libpod")


def podman(*arguments, **options):
    environment = {**os.environ, "CONTAINERS_CONF": str(CONFIGURATION)}
    return host.run("podman", *STORE, *arguments, env=environment, **options)


def import_image(archive, repository, *changes):
    """Make an image of a root file system, in place of those made from earlier ones. Returns its name."""
    image = f"{repository}:{archive.stem}"
    if podman("image", "exists", image, check=False).returncode:
        podman("import", *(f"--change={change}" for change in changes), archive, image, timeout=600)
        for outdated in set(podman("images", "--format={{.Repository}}:{{.Tag}}", repository).stdout.split()) - {image}:
            podman("rmi", outdated, check=False)  # another lab may be running on it
    return image


def containers(label):
    """The state of each container with this label, by name."""
    listing = json.loads(podman("ps", "--all", "--format=json", f"--filter=label={label}").stdout)
    return {container["Names"][0]: container["State"] for container in listing}


def clear_if_idle():
    """Remove Podman's run-time state once no lab has a node."""
    if not (host.RUNTIME / "podman").exists() or containers("railyard.lab"):
        return
    host.run("umount", host.CACHE / "store" / "overlay", check=False)
    for name in ("podman", "libpod"):
        shutil.rmtree(host.RUNTIME / name, ignore_errors=True)
    with contextlib.suppress(OSError):  # the VM lab may have its files there
        host.RUNTIME.rmdir()
