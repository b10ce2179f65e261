"""Teardown's part in the weights. Copies are on record as directories, and downloads are kept."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .._core.deployment import Deployment
from .publish import KIND, LINK_KIND, remove_link


def _link(_deployment: Deployment, entry: dict[str, Any]) -> None:
    remove_link(Path(entry["key"]), entry["uid"])


def _note(_deployment: Deployment, _entry: dict[str, Any]) -> None:
    """That a version was verified is recorded in the ledger alone."""


REMOVERS = {LINK_KIND: ("files", _link), KIND: ("files", _note)}
