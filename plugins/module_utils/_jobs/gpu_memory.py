"""Whether the GPU memory that a job held came back once it was stopped."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any

from .._core.deployment import Deployment
from . import status

RETURN_SECONDS = 60
POLL_SECONDS = 1
# Other tenants' use moves too, so the drop need not be exact.
RETURNED_FRACTION = 0.9


def held(deployment: Deployment, jobs: Iterable[str]) -> list[dict[str, Any]]:
    """For each GPU that these jobs' processes are on: their pids, the bytes that they hold, and all that is used."""
    pids = {pid for name in jobs for pid in status.read(deployment, name).get("pids", [])}
    found = []
    for gpu in _devices() if pids else []:
        if ours := [process for process in gpu["processes"] if process["pid"] in pids]:
            size = sum(process["used_bytes"] or 0 for process in ours)
            # Unified memory is shared with the page cache, so only the processes' leaving says anything.
            used = None if gpu["unified"] else gpu["memory_used_bytes"]
            found.append({"gpu": gpu["uuid"], "pids": [process["pid"] for process in ours], "held": size, "used": used})
    return found


def returned(before: list[dict[str, Any]], seconds: float = RETURN_SECONDS) -> list[dict[str, Any]]:
    """Wait for it. `returned` is None for a GPU that can no longer be read."""
    deadline = time.monotonic() + seconds
    while before:
        now = {gpu["uuid"]: gpu for gpu in _devices()}
        found = [{"gpu": item["gpu"], "held": item["held"], "returned": _is_back(item, now)} for item in before]
        if all(item["returned"] for item in found) or time.monotonic() > deadline:
            return found
        time.sleep(POLL_SECONDS)
    return []


def _is_back(before: dict[str, Any], gpus: dict[str, dict[str, Any]]) -> bool | None:
    gpu = gpus.get(before["gpu"])
    if gpu is None or (before["used"] is not None and gpu["memory_used_bytes"] is None):
        return None
    if any(process["pid"] in before["pids"] for process in gpu["processes"]):
        return False
    return before["used"] is None or bool(
        before["used"] - gpu["memory_used_bytes"] >= RETURNED_FRACTION * before["held"]
    )


def _devices() -> list[dict[str, Any]]:
    from .._discovery.gpus import read_gpus  # only a stop needs it, and every poll of a job would compile it

    devices: list[dict[str, Any]] = read_gpus("/sys")["devices"]
    return devices
