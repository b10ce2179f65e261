"""Times the collectives over rising sizes, and plain sends between neighbouring nodes."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.distributed as dist

from . import sizing
from .world import World, all_gather, reduce_scatter

ELEMENT_BYTES = 4
TARGET_SECONDS = 0.2  # spent on one size
MAX_ITERATIONS = 20
# On a slow link the sweep ends early, which gives a low figure where going on would give a timeout.
SLOW_SECONDS = 0.5
PATH_BYTES = 64 * 1024 * 1024
PATH_REPEATS = 4


def sweep(world: World, collective: str, largest: int) -> Iterator[dict[str, Any]]:
    for wanted in sizing.sweep(largest):
        share = max(1, wanted // ELEMENT_BYTES // world.size)
        size = share * world.size * ELEMENT_BYTES
        operation = _operation(world, collective, share)
        with world.together(f"{collective} of {size} bytes"):
            _timed(world, operation, 1)  # connects, and touches the buffers
            estimate = _timed(world, operation, 1)
            seconds = _timed(world, operation, max(1, min(MAX_ITERATIONS, int(TARGET_SECONDS / estimate))))
        algbw = size / seconds / 1e9
        yield {
            "collective": collective,
            "size_bytes": size,
            "time_us": round(seconds * 1e6, 1),
            "algbw_gbytes_per_s": round(algbw, 6),
            "busbw_gbytes_per_s": round(algbw * sizing.bus_factor(collective, world.size), 6),
        }
        if min(seconds, estimate) > SLOW_SECONDS:
            return


def paths(world: World, largest: int) -> Iterator[dict[str, Any]]:
    """A collective is as slow as its slowest link, and cannot say which that is. These can."""
    payload = torch.zeros(min(largest, PATH_BYTES), dtype=torch.uint8, device=world.device)
    receipt = torch.zeros(1, device=world.device)
    for pairs in world.order["path_rounds"]:
        pair = next((pair for pair in pairs if world.rank in pair), None)
        for way in (1, -1):
            times = []
            with world.together("sending between neighbours"):
                world.meet()
                sender, receiver = pair[::way] if pair else (None, None)
                for _ in range(PATH_REPEATS if pair else 0):
                    began = time.perf_counter()
                    if world.rank == sender:
                        dist.send(payload, receiver)
                        dist.recv(receipt, receiver)
                    else:
                        dist.recv(payload, sender)
                        dist.send(receipt, sender)
                    world.synchronize()
                    times.append(time.perf_counter() - began)
            if world.rank == sender:
                yield {"from": sender, "to": receiver, "gbytes_per_s": round(len(payload) / min(times) / 1e9, 6)}


def _operation(world: World, collective: str, share: int) -> Callable[[], Any]:
    def buffer(elements: int) -> Any:
        return torch.zeros(elements, dtype=torch.float32, device=world.device)

    whole = buffer(share * world.size)
    if collective == "all_reduce":
        return functools.partial(dist.all_reduce, whole)
    if collective == "all_gather":
        return functools.partial(all_gather, whole, buffer(share))
    if collective == "reduce_scatter":
        return functools.partial(reduce_scatter, buffer(share), whole)
    return functools.partial(dist.all_to_all_single, buffer(len(whole)), whole)


def _timed(world: World, operation: Callable[[], Any], iterations: int) -> float:
    """Seconds for one, on the slowest rank."""
    world.meet()
    began = time.perf_counter()
    for _ in range(iterations):
        operation()
    world.synchronize()
    return world.greatest((time.perf_counter() - began) / iterations)
