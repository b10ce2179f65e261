"""A job's program, run as a real process without a supervisor."""

import json
import random
import subprocess
import sys

from ansible_collections.railyard.cluster.plugins.module_utils._core import sockets
from ansible_collections.railyard.cluster.plugins.module_utils._jobs import runtime

BLOCK = 10
_blocks = iter(random.SystemRandom().sample(range(2100, 2900), 800))


def free_port_block():
    """The first of several, below the range that outgoing connections take theirs from."""
    taken = {listener.port // BLOCK for listener in sockets.listeners()}
    return next(block for block in _blocks if block not in taken) * BLOCK


def start_program(directory, program, order, **options):
    """As the supervisor would, from a packed runtime."""
    directory.mkdir(exist_ok=True)
    (directory / "runtime.zip").write_bytes(runtime.pack())
    (directory / "input.json").write_text(json.dumps(order))
    argv = [sys.executable, directory / "runtime.zip", program]
    return subprocess.Popen(argv, cwd=directory, start_new_session=True, **options)


def result_of(directory, process):
    process.wait(120)
    return json.loads((directory / "result.json").read_text())
