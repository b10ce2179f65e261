"""Where a rank is, in a file that its launcher reads, since a hung rank cannot be asked."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

RECORD_BYTES = 256
JOINING_STEPS = 2  # the rendezvous, and the first collective, in which NCCL connects


def path_of(job_dir: Path, rank: int) -> Path:
    return job_dir / f"rank-{rank}.progress"


def read(job_dir: Path, rank: int) -> dict[str, Any] | None:
    try:
        return dict(json.loads(path_of(job_dir, rank).read_bytes()))
    except (OSError, ValueError):
        return None


class Progress:
    """All ranks go through the same steps, so the one that is behind is the one that the others wait for."""

    def __init__(self, job_dir: Path, rank: int) -> None:
        self._descriptor = os.open(path_of(job_dir, rank), os.O_WRONLY | os.O_CREAT, 0o600)
        self._step = 0
        self._write("starting", waiting=False)

    @contextlib.contextmanager
    def together(self, doing: str) -> Iterator[None]:
        """Around work that needs the other ranks. After an error in it, the rank stays marked as waiting."""
        self._step += 1
        self._write(doing, waiting=True)
        yield
        self._write(doing, waiting=False)

    def _write(self, doing: str, waiting: bool) -> None:
        record = json.dumps({"step": self._step, "doing": doing, "waiting": waiting})
        os.pwrite(self._descriptor, record.ljust(RECORD_BYTES).encode(), 0)
