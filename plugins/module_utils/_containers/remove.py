"""Teardown of long-lived containers. A job removes its own container."""

from __future__ import annotations

from typing import Any

from .._core.deployment import Deployment
from .container import KIND, NotOurs
from .service import Service


def remove_container(deployment: Deployment, entry: dict[str, Any]) -> None:
    service = Service(deployment, entry["key"])
    try:
        service.remove(entry["runtime"])
    except NotOurs:
        # Ours is gone, and someone else has since taken the name.
        service.crash_log.unlink(missing_ok=True)


REMOVERS = {KIND: ("workloads", remove_container)}
