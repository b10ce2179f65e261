"""The `copy` method beside `rsync -a` over ssh to each worker in turn."""

import contextlib
import tempfile
import time
from pathlib import Path

from tests.benchmark.row import Row
from tests.lab import nodes
from tests.lab.host import ROOT
from tests.lab.playbooks import LAB_INVENTORY, run_playbook

LAB = "container"
HEAD, *WORKERS = (nodes.LAB.node(name) for name in ("node1", "node2", "node3"))
WORK = "/home/lab/copy-benchmark"
MARK = "copy-benchmark"
SHARDS, BYTES = 8, 2 << 30
SETTINGS = {"railyard_name": MARK, "railyard_model": f"{WORK}/model", "railyard_weights_method": "copy"}


def on(node, *argv, **options):
    return nodes.LAB.access.run("lab", node.address, *argv, **options).stdout


def fabric_address(node):
    return node.address_on(nodes.LAB.networks[1])


def play(playbook):
    with tempfile.TemporaryDirectory() as scratch:
        return run_playbook(ROOT / playbook, [LAB_INVENTORY], Path(scratch), environment={}, **SETTINGS).passed().record


def received():
    files = [f"/sys/class/net/{network.name}/statistics/rx_bytes" for network in nodes.LAB.networks[1:]]
    return sum(int(count) for worker in WORKERS for count in on(worker, "cat", *files).split())


@contextlib.contextmanager
def model_and_ssh_trust():
    """Only the baseline needs the trust."""
    try:
        builder = (ROOT / "tests/support/checkpoints.py").read_text()
        on(HEAD, "python3", "-", input=f"{builder}\nwrite_checkpoint('{WORK}/model', {SHARDS}, {BYTES // SHARDS})")
        on(HEAD, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", MARK, "-f", f"{WORK}/key")
        for worker in WORKERS:
            on(worker, "mkdir", "-p", "-m", "700", ".ssh")
            on(worker, "tee", "-a", ".ssh/authorized_keys", input=on(HEAD, "cat", f"{WORK}/key.pub"))
            known = f"{fabric_address(worker)} {on(worker, 'cat', '/lab/host_key.pub')}"
            on(HEAD, "tee", "-a", f"{WORK}/known_hosts", input=known)
        yield
    finally:
        play("playbooks/teardown.yml")
        for node in (HEAD, *WORKERS):
            on(node, "rm", "-rf", WORK)
        for worker in WORKERS:
            on(worker, "sed", "-i", f"/ {MARK}$/d", ".ssh/authorized_keys", check=False)


def serial_rsync():
    ssh = f"ssh -i {WORK}/key -o UserKnownHostsFile={WORK}/known_hosts -o BatchMode=yes"
    on(HEAD, "sync")
    began = time.monotonic()
    for worker in WORKERS:
        on(HEAD, "rsync", "-a", "-e", ssh, f"{WORK}/model/", f"{fabric_address(worker)}:{WORK}/", timeout=600)
    seconds = time.monotonic() - began
    for worker in WORKERS:
        on(worker, "rm", "-r", WORK)
    return seconds


def measure():
    with model_and_ssh_trust():
        baseline = serial_rsync()
        on(HEAD, "sync")
        before = received()
        record = play("extensions/molecule/weights/weights.yml")
        between = received()
        play("extensions/molecule/weights/weights.yml")
        first, second = between - before, received() - between
    seconds = sum(step["seconds"] for step in record["steps"] if step["name"].startswith("weights.copy."))
    moving = max(record["weights"]["nodes"][worker.name]["seconds"] for worker in WORKERS)
    return [
        Row(
            f"copy of 2 GiB to {len(WORKERS)} workers, its four Ansible tasks included",
            f"{seconds:.1f} s ({baseline / seconds:.1f}x), of which {moving:.1f} s moving data",
            f"{baseline:.1f} s for rsync -a over ssh, in turn",
            "at least 1.5x as fast",
            baseline / seconds >= 1.5,
        ),
        Row(
            "a second copy, bytes on the workers' fabric ports",
            f"{second:,}",
            f"{first:,} for the first",
            "no data (under 64 KiB)",
            second < 1 << 16 and first >= BYTES * len(WORKERS),
        ),
    ]
