"""One rank of the built-in collective test. With the files that it imports, the only node code that needs PyTorch."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from .._core.files import read_json, write_json
from .._jobs.exchange import INPUT_FILE
from . import network
from .launcher import report_path
from .progress import Progress

# Gloo does not log where its sockets are, so the rank does.
GLOO_LINE = "Railyard: gloo uses TCP from "


def main(job_dir: Path) -> None:
    order, rank = read_json(job_dir / INPUT_FILE), int(os.environ["RANK"])
    progress = Progress(job_dir, rank)
    # Only now, so that a rank that is stuck in this import has said that it started.
    import torch

    from . import correctness, speed
    from .world import World

    world = World(order, progress)
    if not world.on_gpu:
        ends = network.connections([os.getpid()])
        addresses = {end.address for end in ends if order["master_port"] not in (end.port, end.remote_port)}
        print(GLOO_LINE + ", ".join(sorted(addresses)))
    largest = world.largest_bytes()
    report: dict[str, Any] = {"torch_version": str(torch.__version__), "largest_bytes": largest}
    report["correctness"] = correctness.Decoding(world, largest).run(order["steps"])
    rows = [row for collective in order["collectives"] for row in speed.sweep(world, collective, largest)]
    report["speed"] = rows if rank == 0 else []
    reached = min({row["collective"]: row["size_bytes"] for row in rows}.values())
    report["paths"] = list(speed.paths(world, reached))
    with world.together("leaving"):
        world.meet()
        write_json(report_path(job_dir, rank), report)
        torch.distributed.destroy_process_group()
