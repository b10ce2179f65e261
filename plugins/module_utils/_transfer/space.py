"""Refusing to begin what the disk cannot hold."""

from __future__ import annotations

import shutil
from pathlib import Path

from .._core.errors import NodeError

RESERVE_BYTES = 64 << 20  # so that logs and the ledger can still be written


def amount(count: float) -> str:
    for unit, size in (("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count / 1024:.1f} KiB"


def require_space(directory: Path, needed: int, freed: int = 0) -> None:
    """`directory` need not exist yet. `freed` bytes are about to be deleted."""
    existing = next(path for path in (directory, *directory.parents) if path.exists())
    free = shutil.disk_usage(existing).free + freed
    if needed and free < needed + RESERVE_BYTES:
        raise NodeError(
            f"{existing} has {amount(free)} free, and {amount(needed + RESERVE_BYTES)} is needed.", lacks_space=True
        )
