"""The flows, and the stages whose hooks each of them calls."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

PLUGIN_UTILS = Path(__file__).parent.parent


@dataclass(frozen=True)
class Flow:
    stages: tuple[str, ...]
    needs_head: bool = False  # --limit may not leave the head out
    serves: bool = False  # it starts the engine
    needs_model: bool = True  # otherwise nodes are not asked about it


DEPLOY = ("hosts", "doctor", "containers", "weights", "nfs", "serve", "rdma", "collectives")
FLOWS = {
    "observe": Flow(()),
    "hosts": Flow(("hosts",), needs_model=False),
    "doctor": Flow(("doctor", "containers"), needs_model=False),
    "image": Flow(("containers",), needs_head=True, needs_model=False),
    "weights": Flow(("containers", "weights", "nfs"), needs_head=True),
    "fabric": Flow(("doctor", "containers", "rdma", "collectives"), needs_model=False),
    "deploy": Flow(DEPLOY, needs_head=True, serves=True),
    "heal": Flow(DEPLOY, needs_head=True, serves=True),  # what a status run becomes when it restarts ranks
    "bench": Flow(("doctor", "containers", "serve", "rdma", "collectives", "tasks")),
    "site": Flow((*DEPLOY, "tasks"), needs_head=True, serves=True),
    "status": Flow(("hosts", "serve")),
    "window": Flow(("window",)),
    "testbed": Flow(("hosts", "doctor", "containers", "testbed"), needs_model=False),
    "teardown": Flow(("teardown",)),
}


def stage_modules(stages: tuple[str, ...]) -> list[ModuleType]:
    return [importlib.import_module(f"..{stage}.stage", __package__) for stage in stages]


def hooks(stages: tuple[str, ...], name: str) -> list[Callable[..., Any]]:
    """The function `name` of each stage's stage.py that has one."""
    return [getattr(module, name) for module in stage_modules(stages) if hasattr(module, name)]
