"""Doctor and an unchanged deploy on eight SSH nodes, beside a play of one `ping` on the same nodes."""

import json
import statistics
import tempfile
import time
from pathlib import Path

from tests.benchmark.row import Row
from tests.lab.host import ROOT
from tests.lab.nodes import LIGHT
from tests.lab.playbooks import run_playbook
from tests.support.checkpoints import write_checkpoint

LAB = None
NODES = 8
REPEATS = 5
# The first rank is the stand-in server, so that the time is Railyard's and not an engine's.
RANK = 'if [ "$RANK" = 0 ]; then exec python3 /lab/server.py --port {port} --model {served_name}; fi; exec sleep 3600'
SETTINGS = {
    "railyard_model": "/lab/model",
    "railyard_weights_method": "present",
    "railyard_engine": "custom",
    "railyard_command": ["sh", "-c", RANK],
    "railyard_fabric_tests": [],
}


def measure():
    started = LIGHT.up(NODES)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            return compare(Path(scratch))
    finally:
        if started:
            LIGHT.down()


def compare(scratch):
    for number in range(1, NODES + 1):
        shared = LIGHT.directory / f"node{number}"
        write_checkpoint(shared / "model")
        (shared / "server.py").write_text((ROOT / "tests/support/openai_server.py").read_text())
    ping = scratch / "ping.yml"
    ping.write_text(json.dumps([{"hosts": "railyard", "gather_facts": False, "tasks": [{"ping": None}]}]))
    playbooks = {"ping": ping, "doctor": ROOT / "playbooks/doctor.yml", "deploy": ROOT / "playbooks/deploy.yml"}

    def run(path, *arguments):
        return run_playbook(path, [LIGHT.inventory], scratch, *arguments, environment={}, **SETTINGS).passed()

    def seconds(name):
        began = time.monotonic()
        outcome = run(playbooks[name])
        took = time.monotonic() - began
        assert not outcome.changed
        return took - (outcome.record["serving"]["ranks"][0]["completion"]["seconds"] if name == "deploy" else 0)

    run(playbooks["deploy"])
    calls = {name: run(path, "-vvv").output.count("Using module file") / NODES for name, path in playbooks.items()}
    rounds = [{name: seconds(name) for name in playbooks} for _ in range(REPEATS)]
    took = {name: statistics.median(times[name] for times in rounds) for name in playbooks}
    run(ROOT / "playbooks/teardown.yml")
    rows = []
    for name, title, most_calls, most_ratio in (("doctor", "Doctor", 2, 2), ("deploy", "An unchanged deploy", 5, 4)):
        ratio = took[name] / took["ping"]
        rows += [
            Row(
                f"{title}: remote calls a node",
                f"{calls[name]:g}",
                f"ping: {calls['ping']:g}",
                f"at most {most_calls}",
                0 < calls[name] <= most_calls,
            ),
            Row(
                f"{title} on {NODES} nodes",
                f"{took[name]:.1f} s, {ratio:.2f} times",
                f"ping: {took['ping']:.1f} s",
                f"at most {most_ratio} times",
                ratio <= most_ratio,
            ),
        ]
    return rows
