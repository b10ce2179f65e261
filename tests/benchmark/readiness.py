"""How long after a server first answers the deploy moves on, beside a client that asks every 10 ms."""

import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ansible_collections.railyard.cluster.plugins.module_utils._core.errors import NodeError
from ansible_collections.railyard.cluster.plugins.module_utils._jobs.endpoint import Endpoint
from tests.benchmark.row import Row
from tests.lab.host import ROOT
from tests.support.local_cluster import SERVER, LocalCluster

LAB = None
TARGET_SECONDS = 1
# Out of step with any polling interval.
START_SECONDS = (4.03, 4.37, 4.71)


def first_answer(port):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        try:
            Endpoint("127.0.0.1", port, "tiny").complete(10)
            return time.monotonic()
        except NodeError:
            time.sleep(0.01)
    raise TimeoutError("the server never answered")


def delay(root, start_seconds):
    cluster = LocalCluster(root, railyard_command=[*SERVER, "--start-seconds", start_seconds])
    argv = [Path(sys.executable).with_name("ansible-playbook"), "playbooks/deploy.yml", f"-i{cluster.inventory}"]
    argv.append(f"--extra-vars=railyard_results_dir={root}")
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    try:
        with ThreadPoolExecutor() as pool, subprocess.Popen(argv, cwd=ROOT, text=True, **streams) as playbook:
            answered = pool.submit(first_answer, cluster.ports["n1"])
            lines = [(time.monotonic(), line) for line in playbook.stdout]
    finally:
        cluster.close()
    heading = next(n for n, (_, line) in enumerate(lines) if line.startswith("TASK") and "first completion" in line)
    return next(moment for moment, line in lines[heading:] if line.startswith("ok:")) - answered.result()


def measure():
    delays = []
    for start_seconds in START_SECONDS:
        with tempfile.TemporaryDirectory() as root:
            delays.append(delay(Path(root), start_seconds))
    measured = f"{statistics.median(delays):.2f} s later, at worst {max(delays):.2f} s"
    baseline = "a client that asks every 10 ms"
    return [
        Row("Readiness is noticed", measured, baseline, f"within {TARGET_SECONDS} s", max(delays) <= TARGET_SECONDS)
    ]
