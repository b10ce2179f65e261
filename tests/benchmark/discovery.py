"""Each discovery's own time, beside reading every file of the same tree once."""

import json
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

from ansible_collections.railyard.cluster.plugins.module_utils._discovery.gids import gid_report
from ansible_collections.railyard.cluster.plugins.module_utils._discovery.pairing import pairing_report
from tests.benchmark.row import Row
from tests.support.sysfs import H100, Sysfs, roce_slots

LAB = None
TARGET_MS = 100
PUBLISHED = Path(__file__).parents[3] / "shared"


def lay_out(root):
    """The largest published machine where those are at hand, else one of its size. Returns its name."""
    machines = list(PUBLISHED.glob("machines/*.json"))
    if machines:
        largest = max(machines, key=lambda path: len(json.loads(path.read_text())["pci"]))
        subprocess.run([sys.executable, PUBLISHED / "tools/mksysfs", largest, root], check=True, timeout=60)
        return largest.stem
    tree = Sysfs(root)
    for gpu in range(8):
        switch = f"{gpu}0:00.0/{gpu}1:00.0"
        tree.pci(f"{switch}/{gpu}2:00.0/{gpu}3:00.0", **H100)
        for nic in range(1, 5):
            gids = roce_slots(f"eth{gpu}{nic}", f"10.{gpu}.{nic}.1")
            tree.nic(f"mlx5_{gpu}{nic}", f"{switch}/{gpu}2:0{nic}.0/{gpu}{nic + 3}:00.0", gids=gids, slots=32)
    return "8 GPUs and 32 NICs"


def milliseconds(work):
    return 1000 * sorted(timeit.repeat(work, number=1, repeat=7))[3]


def measure():
    with tempfile.TemporaryDirectory() as root:
        machine = lay_out(root)
        files = [Path(folder, name) for folder, _, names in os.walk(root) for name in names]
        baseline = milliseconds(lambda: [file.read_bytes() for file in files])
        times = {
            "roce_gid_info": milliseconds(lambda: gid_report(root)),
            "nic_gpu_info": milliseconds(lambda: pairing_report(root)),
        }
    reading = f"{baseline:.0f} ms to read all {len(files)} files"
    return [
        Row(f"{module} on {machine}", f"{took:.0f} ms", reading, f"under {TARGET_MS} ms", took < TARGET_MS)
        for module, took in times.items()
    ]
