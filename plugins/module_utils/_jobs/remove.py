"""Removes jobs, and the record of the last server that was ready."""

from __future__ import annotations

from typing import Any

from .._core.deployment import Deployment
from . import control, fallback


def _job(deployment: Deployment, entry: dict[str, Any]) -> None:
    control.remove(deployment, entry["key"])


def _server(deployment: Deployment, entry: dict[str, Any]) -> None:
    fallback.discard(deployment, entry["key"])


REMOVERS = {"job": ("workloads", _job), "server": ("workloads", _server)}
