"""A checkpoint and the page cache: dropping its pages, and timing reads that the cache does not answer."""

from __future__ import annotations

import errno
import mmap
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .._core.files import read_text
from .checkpoint import File

BLOCK_BYTES = 4 << 20
STREAMS = 4
COLD_SHARE = 0.9


def evict(files: Sequence[File]) -> None:
    """Drop these files' pages, and no one else's. It needs no privilege."""
    for file in files:
        with open(file.real, "rb", buffering=0) as stream:
            if not os.fstatvfs(stream.fileno()).f_flag & os.ST_RDONLY:
                os.fdatasync(stream.fileno())  # pages that were just copied are dirty, and would stay
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def memory() -> dict[str, int]:
    labels = {"total_bytes": "MemTotal:", "free_bytes": "MemFree:", "available_bytes": "MemAvailable:"}
    return {key: (_figure("/proc/meminfo", label) or 0) * 1024 for key, label in labels.items()}


def read_cold(files: Sequence[File], seconds: float, first: float) -> dict[str, Any]:
    """Read for `seconds`, starting the share `first` of the way through the files. `mode` is None if not cold."""
    ordered = sorted(files, key=lambda file: -file.size)
    large = sum(file.size * 2 >= ordered[0].size for file in ordered)
    skip = int(first * large)
    ordered = [*ordered[skip:large], *ordered[:skip], *ordered[large:]]
    # Pages that a running engine has mapped cannot be evicted, and then only direct reads get past them.
    for mode, flags in (("buffered", 0), ("direct", os.O_DIRECT)):
        if measured := _read_repeatedly(ordered, seconds, flags):
            return {**measured, "mode": mode}
    return {"mode": None}


def _read_repeatedly(files: Sequence[File], seconds: float, flags: int) -> dict[str, Any] | None:
    evict(files)
    started, deadline = time.time(), time.monotonic() + seconds
    total, reading = 0, 0.0
    while not total or time.monotonic() < deadline:
        fetched, began = _figure("/proc/self/io", "read_bytes:"), time.monotonic()
        try:
            with ThreadPoolExecutor(STREAMS) as pool:
                count = sum(pool.map(lambda file: _read(file, flags, deadline), files))
        except OSError as error:
            if flags and error.errno == errno.EINVAL:
                return None
            raise
        total, reading = total + count, reading + time.monotonic() - began
        after = _figure("/proc/self/io", "read_bytes:")
        evict(files)
        # Where the kernel keeps no count, only a direct read is known to be cold.
        cold = bool(flags) if fetched is None or after is None else after - fetched >= COLD_SHARE * count
        if not cold or not total:
            return None
    return {"read_bytes": total, "seconds": reading, "started": started, "finished": time.time()}


def _read(file: File, flags: int, deadline: float) -> int:
    """From its start, as a loader does."""
    if time.monotonic() >= deadline:
        return 0
    total = 0
    with (
        open(os.open(file.real, os.O_RDONLY | flags), "rb", buffering=0) as stream,
        mmap.mmap(-1, BLOCK_BYTES) as block,
    ):
        while total < file.size and time.monotonic() < deadline and (count := stream.readinto(block)):
            total += count
    return total


def _figure(path: str, label: str) -> int | None:
    words = (read_text(Path(path)) or "").split()
    return int(words[words.index(label) + 1]) if label in words else None
