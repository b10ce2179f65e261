"""Takes a deployment off a node, by its ledger alone."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from typing import Any

from .._containers import remove as containers
from .._core import remove as core
from .._core import sockets
from .._core.deployment import Deployment
from .._core.errors import NodeError
from .._jobs import gpu_memory
from .._jobs import remove as jobs
from .._nfs import remove as nfs
from .._testbed import remove as testbed
from .._weights import remove as weights
from .._window import remove as window
from .phases import PHASES

Remover = Callable[[Deployment, dict[str, Any]], None]

REMOVERS: dict[str, tuple[str, Remover]] = {
    **core.REMOVERS,
    **jobs.REMOVERS,
    **containers.REMOVERS,
    **weights.REMOVERS,
    **nfs.REMOVERS,
    **testbed.REMOVERS,
    **window.REMOVERS,
}
PORT_SECONDS = 5


def phase_of(entry: dict[str, Any]) -> str:
    return REMOVERS[entry["kind"]][0] if entry["kind"] in REMOVERS else PHASES[-1]


def due(deployment: Deployment, phase: str) -> list[dict[str, Any]]:
    return [entry for entry in reversed(deployment.entries()) if phase_of(entry) == phase]


def describe(entry: dict[str, Any]) -> str:
    return f"{entry['kind']} {entry['key']}"


def remove(deployment: Deployment, phase: str) -> tuple[list[str], list[dict[str, str]]]:
    """What was removed, and what is left with the reason. An entry stays on record until it is gone."""
    removed, left = [], []
    for entry in due(deployment, phase):
        try:
            if entry["kind"] not in REMOVERS:
                raise NodeError("a newer Railyard made it, and only that knows how to remove it")
            REMOVERS[entry["kind"]][1](deployment, entry)
            deployment.forget(entry["kind"], entry["key"])
            removed.append(describe(entry))
        except (NodeError, OSError) as error:
            left.append({"what": describe(entry), "why": str(error)})
    return removed, left


def still_listening(ports: list[int]) -> list[dict[str, Any]]:
    deadline = time.monotonic() + PORT_SECONDS
    while (found := sockets.describe(ports)) and time.monotonic() < deadline:
        time.sleep(0.2)
    return found


def tear_down(deployment: Deployment, phases: Collection[str], *, check_mode: bool) -> dict[str, Any]:
    """Remove the phases in order, stopping after one that leaves something, and look for what remains."""
    result: dict[str, Any] = {"removed": [], "left": [], "ports": [], "listening": [], "gpu_memory": []}
    for phase in (phase for phase in PHASES if phase in phases):
        entries = due(deployment, phase)
        if check_mode:
            result["removed"] += map(describe, entries)
        elif not result["left"]:
            held = gpu_memory.held(deployment, [entry["key"] for entry in entries if entry["kind"] == "job"])
            removed, result["left"] = remove(deployment, phase)
            result["removed"] += removed
            result["ports"] += [port for entry in entries for port in entry.get("ports", [])]
            result["gpu_memory"] += gpu_memory.returned(held)
    result["listening"] = still_listening(result["ports"])
    return result
