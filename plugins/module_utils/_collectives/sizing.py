"""Message sizes that fit the memory there is, and bus bandwidth as nccl-tests defines it."""

from __future__ import annotations

from pathlib import Path

from .._core.files import read_text
from .._discovery import sysfs, system

SMALLEST_BYTES = 4096
GROWTH = 4
# A test holds an input, an output and the library's own copies, and must leave most of the memory alone.
HEADROOM = 16
COLLECTIVES = ("all_reduce", "all_gather", "reduce_scatter", "all_to_all")


def host_memory_bytes(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """What may be allocated without pushing anything out: the least that the kernel and a container's limit allow."""
    available = system.memory()["memory_available_bytes"] or 0
    limit, used = (sysfs.integer(f"{cgroup}/memory.{name}") for name in ("max", "current"))
    if limit is None or used is None:
        return available
    statistics = dict(line.split() for line in (read_text(cgroup / "memory.stat") or "").splitlines())
    return min(available, limit - used + int(statistics.get("inactive_file", 0)))


def largest_bytes(wanted: int, memory_bytes: int) -> int:
    return max(SMALLEST_BYTES, min(wanted, memory_bytes // HEADROOM))


def sweep(largest: int) -> list[int]:
    """Rising sizes that end at `largest`."""
    sizes = [largest]
    while sizes[0] // GROWTH >= SMALLEST_BYTES:
        sizes.insert(0, sizes[0] // GROWTH)
    return sizes


def bus_factor(collective: str, ranks: int) -> float:
    """Times size over time, where the size is that of the whole buffer."""
    return (2 if collective == "all_reduce" else 1) * (ranks - 1) / ranks
