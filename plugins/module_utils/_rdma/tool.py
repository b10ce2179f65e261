"""Finds perftest, on the host or in an image, and what its build can do."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._containers.container import Container, name_for
from .._containers.runtime import Runtime
from .._containers.spec import ContainerSpec
from .._core import commands, packages

BANDWIDTH, LATENCY = "ib_write_bw", "ib_write_lat"
SECONDS = 120
# One script, since each command in an image costs a container. Both options exit non-zero, also when all is well.
_INQUIRY = f"command -v {LATENCY} && {BANDWIDTH} --version; {BANDWIDTH} --help"
_OPTIONS = re.compile(r"--(?:use_(?:cuda|rocm|data_direct)\w*|ipv6-addr)")


def find(where: str, container: Mapping[str, Any] | None, owner: Path) -> dict[str, Any] | None:
    """`where` is auto, host, image or none. `owner` is the directory of the deployment that looks."""
    found = _on_host() if where in ("auto", "host") else None
    return found or (_in_image(container, owner) if container and where in ("auto", "image") else None)


def install() -> dict[str, Any] | None:
    packages.install({"debian": "perftest", "rhel": "perftest"})
    return _on_host()


def _on_host() -> dict[str, Any] | None:
    return _described("host", commands.run(["sh", "-c", _INQUIRY], SECONDS))


def _in_image(container: Mapping[str, Any], owner: Path) -> dict[str, Any] | None:
    """The test's runner needs Python beside it."""
    spec = ContainerSpec.load(container)
    helper = Container(Runtime(spec.runtime), name_for(owner.name, "perftest"), owner)
    return _described("image", helper.run_once(spec, ["sh", "-c", f"command -v python3 && {_INQUIRY}"], SECONDS))


def _described(source: str, answer: commands.Completed) -> dict[str, Any] | None:
    version = re.search(r"^Version: *(\S+)", answer.stdout, re.MULTILINE)
    if not version:
        return None
    return {"source": source, "version": version[1], "options": sorted(set(_OPTIONS.findall(answer.stdout)))}
