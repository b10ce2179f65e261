"""What this deployment, and any other, has on the node."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from .._core import sockets
from .._core.deployment import NAME, Deployment
from .._core.query import Query
from . import status


def deployment(query: Query) -> dict[str, Any]:
    ours = Deployment(query.state_dir, query.name)
    names = [path.name for path in sorted(ours.directory.parent.glob("*")) if NAME.fullmatch(path.name)]
    others = [Deployment(query.state_dir, name) for name in names if name != ours.name]
    return {
        "directory": str(ours.directory),
        "exists": ours.directory.is_dir(),
        "state_dir": str(ours.state_dir),
        "uid": os.geteuid(),
        "gid": os.getegid(),
        "home": str(Path.home()),
        "venv": query.venv and str(query.venv),
        "revision": ours.revision(),
        "lease": ours.lease(),
        "entries": ours.entries(),
        "jobs": _jobs(ours),
        "others": {other.name: _live_jobs(other) for other in others},
    }


def listening(_: Query) -> dict[str, Any]:
    return {"listening": sockets.describe()}


def _jobs(owner: Deployment) -> dict[str, dict[str, Any]]:
    return {entry["key"]: status.read(owner, entry["key"]) for entry in owner.entries("job")}


def _live_jobs(owner: Deployment) -> list[str]:
    """Read from its directory, since its ledger may be of a format that we don't know."""
    names = [path.name for path in sorted(owner.directory.glob("jobs/*")) if NAME.fullmatch(path.name)]
    return [name for name in names if status.is_supervised(owner, name)]
