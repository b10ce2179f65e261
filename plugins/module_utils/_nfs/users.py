"""The deployment's jobs that read a version of the checkpoint."""

from __future__ import annotations

import json

from .._core.deployment import Deployment
from .._jobs import status


def jobs_reading(deployment: Deployment, version: str) -> list[str]:
    """Every path and volume through which a job gets the weights has their version in its name."""
    live = [entry["key"] for entry in deployment.entries("job") if status.is_supervised(deployment, entry["key"])]
    return [name for name in live if version in json.dumps(status.directory(deployment, name).order())]
