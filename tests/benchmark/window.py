"""What a window costs beyond its engines' starts, its tasks and their stops: the whole playbook, shared by its arms."""

import tempfile
import time
from pathlib import Path

from tests.benchmark.row import Row
from tests.support.windows import Cluster

LAB = None
ARMS = 2
TARGET_SECONDS = 10


def measure():
    with tempfile.TemporaryDirectory() as directory, Cluster(Path(directory)) as cluster:
        began = time.monotonic()
        record = cluster.play(railyard_window_arms=[{"name": f"arm{number}"} for number in range(ARMS)]).passed().record
        seconds = time.monotonic() - began
    work = sum(arm["boot_seconds"] + arm["ranks"][0]["stop_seconds"] for arm in record["window"]["arms"])
    work += sum(task["seconds"] for task in record["tasks"]["results"])
    overhead = (seconds - work) / ARMS
    return [
        Row(
            f"Window of {ARMS} arms: time an arm outside start, tasks and stop",
            f"{overhead:.1f} s",
            f"{work / ARMS:.1f} s inside them (stand-in engine)",
            f"under {TARGET_SECONDS} s",
            overhead < TARGET_SECONDS,
        )
    ]
