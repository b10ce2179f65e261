"""A window's deadline, as one node keeps it. Launches that follow within it share it."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from .._core import processes
from .._core.deployment import Deployment

KIND = "window"
MAX_LAG_SECONDS = 120


def seconds_left(entry: Mapping[str, Any]) -> float:
    """The wall clock counts only after a reboot, since it can be set."""
    left: float = (
        entry["until"] - time.monotonic() if processes.same_boot(entry["boot"]) else entry["ends"] - time.time()
    )
    return left


def current(deployment: Deployment) -> dict[str, Any] | None:
    for entry in deployment.entries(KIND):
        if (left := seconds_left(entry)) > 0:
            return {"id": entry["key"], "opened": entry["opened"], "ends": entry["ends"], "seconds_left": left}
    return None


def keep(deployment: Deployment, window: Mapping[str, Any]) -> float:
    """Record the window, unless it is on record. Returns its end on the monotonic clock."""
    for entry in deployment.entries(KIND):
        if entry["key"] == window["id"]:
            return time.monotonic() + seconds_left(entry)
        deployment.forget(KIND, entry["key"])
    # The order took time to get here. A larger gap, or a negative one, means that the two clocks disagree.
    lag = time.time() - (window["ends"] - window["seconds_left"])
    until: float = time.monotonic() + window["seconds_left"] - (lag if 0 < lag < MAX_LAG_SECONDS else 0)
    facts = {"opened": window["opened"], "ends": window["ends"], "until": until, "boot": processes.boot_id()}
    deployment.record(KIND, window["id"], **facts)
    return until
