"""Where the model is, and where each node's engine finds it."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass
from typing import Any, Literal

from ..core.run import Node, Run

CONTAINER_ROOT = "/models"


@dataclass(frozen=True)
class Location:
    """Where one node has the checkpoint."""

    type: Literal["bind", "volume"]
    source: str  # a directory, or the name of a volume
    detail: str = ""  # anything else whose change calls for verifying again, such as a server's address


def source(run: Run) -> dict[str, Any] | None:
    """The head's whole checkpoint, as checkpoint_info describes it. None until it is downloaded."""
    found: dict[str, Any] | None = run.notes.get("weights.source")
    return found


def method(run: Run) -> str | None:
    chosen: str | None = run.sections.get("weights", {}).get("method")
    return chosen


def own_checkpoint(run: Run, node: Node) -> dict[str, Any] | None:
    """The model as this node has it under the user's own name for it, where that is what its engine reads."""
    if node is run.head:
        return source(run)
    found: dict[str, Any] | None = node.seen["weights"]["source"]["checkpoint"]
    return found if method(run) == "present" else None


def copy_directory(node: Node, version: str) -> str:
    return posixpath.join(node.seen["weights"]["copies_dir"], version)
