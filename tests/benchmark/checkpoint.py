"""checkpoint_info on a sparse 500 GiB checkpoint, beside merely parsing the same headers."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmark.row import Row
from tests.support.checkpoints import write_checkpoint

LAB = None
COLLECTIONS = Path(__file__).resolve().parents[2] / "collections"
MODULE = "ansible_collections.railyard.cluster.plugins.modules.checkpoint_info"
SHARDS, TENSORS = 200, 256  # as many tensors as a large mixture of experts has
PARSE_HEADERS = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).glob("*.safetensors"):
    with path.open("rb") as stream:
        json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
"""
# A child's peak memory starts at its parent's, so the parent has to be a small one.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def best_of_three(*arguments):
    """Seconds, peak megabytes and output of a whole Python process."""
    runs = []
    for _ in range(3):
        started = time.monotonic()
        output = subprocess.check_output(
            [sys.executable, "-S", "-c", PEAK_MEMORY, sys.executable, *arguments],
            env={**os.environ, "PYTHONPATH": str(COLLECTIONS)},
            text=True,
            timeout=60,
        )
        said, _, kibibytes = output.rstrip().rpartition("\n")
        runs.append((time.monotonic() - started, int(kibibytes) * 1024 / 1e6, said))
    return min(runs)


def measure():
    with tempfile.TemporaryDirectory() as scratch:
        model = write_checkpoint(Path(scratch, "model"), SHARDS, (500 << 30) // SHARDS, TENSORS, sparse=True)
        arguments = Path(scratch, "arguments.json")
        arguments.write_text(json.dumps({"ANSIBLE_MODULE_ARGS": {"path": str(model)}}))
        seconds, megabytes, said = best_of_three("-m", MODULE, str(arguments))
        baseline_seconds, baseline_megabytes, _ = best_of_three("-c", PARSE_HEADERS, str(model))
    result = json.loads(said)
    checked = result["complete"] and result["size"] >= 500 << 30
    return [
        Row(
            f"checkpoint_info, sparse 500 GiB in {SHARDS} shards, {SHARDS * TENSORS:,} tensors",
            f"{seconds:.2f} s, {megabytes:.0f} MB",
            f"{baseline_seconds:.2f} s, {baseline_megabytes:.0f} MB to only parse the headers",
            "under 1 s and 100 MB",
            checked and seconds < 1 and megabytes < 100,
        )
    ]
