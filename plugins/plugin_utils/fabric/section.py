"""The plan of the fabric, as the run record keeps it."""

from __future__ import annotations

from typing import Any

from .environment import environment
from .model import Fabric


def section(fabric: Fabric) -> dict[str, Any]:
    return {
        "transport": fabric.transport,
        "topology": fabric.topology,
        "nodes": {
            node: {
                "bootstrap": dict(vars(fabric.bootstrap[node])),
                "rails": [dict(vars(rail)) for rail in fabric.rails[node]],
                "unused": [dict(vars(port)) for port in fabric.unused.get(node, [])],
                "env": environment(fabric, node),
            }
            for node in fabric.nodes
        },
    }
