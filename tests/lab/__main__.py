"""Start, use and stop the container lab: python -m tests.lab --help."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from tests.lab import host
from tests.lab.nodes import LAB, LIGHT
from tests.lab.playbooks import shortcuts

SCENARIOS = host.ROOT / "extensions" / "molecule"
MOLECULE_TEST = ("molecule", "test", "--no-command-borders", "--scenario-name")


def up(lab, arguments):
    lab.up(arguments.nodes)
    inventory = lab.inventory if lab.light else "inventories/lab"
    host.say(f"{arguments.nodes} nodes are up. Try: ansible-playbook -i {inventory} site.yml")


def down(lab, _):
    with host.locked(f"up-{lab.name}"):
        lab.down()


def run(lab, arguments):
    return inside(lab, arguments.command)


def shell(lab, arguments):
    target = f"{arguments.user}@{lab.node(arguments.node).address}"
    return inside(lab, ["ssh", "-F", lab.access.config, target, *arguments.command])


def test(lab, arguments):
    """Run scenarios against one lab, and leave the lab as it was found: up or down."""
    known = sorted(path.parent.name for path in SCENARIOS.glob("*/molecule.yml"))
    if unknown := set(arguments.scenarios) - set(known):
        raise host.LabError(f"there is no scenario {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    started = lab.up()
    try:
        failed = [name for name in arguments.scenarios or known if not passes(lab, name)]
    finally:
        if started:
            lab.down()
    if failed:
        raise host.LabError(f"these scenarios failed: {', '.join(failed)}")


def passes(lab, scenario):
    began = time.monotonic()
    passed = not inside(lab, [*MOLECULE_TEST, scenario], shortcuts())
    host.say(f"{scenario} {'passed' if passed else 'FAILED'} in {time.monotonic() - began:.0f} s")
    return passed


def inside(lab, command, more=None):
    """Run a command in the lab's namespace, with this checkout's collection and tools."""
    if not lab.inventory.exists():
        raise host.LabError("the lab is not up; start it with `make lab-up`")
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "ANSIBLE_COLLECTIONS_PATH": str(host.ROOT / "collections"),
        **(more or {}),
    }
    return subprocess.run([*lab.namespace.enter, *command], env=environment, check=False).returncode


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.lab")
    parser.add_argument("--light", action="store_true", help="the lab whose nodes run only sshd, for benchmarks")
    commands = parser.add_subparsers(required=True)

    def command(action, name, description):
        subparser = commands.add_parser(name, help=description)
        subparser.set_defaults(action=action)
        return subparser

    command(up, "up", "start the lab").add_argument("--nodes", type=int, default=3)
    command(down, "down", "remove the lab")
    command(test, "test", "run Molecule scenarios, by default all").add_argument("scenarios", nargs="*")
    command(run, "run", "run a command in the lab's namespace").add_argument("command", nargs=argparse.REMAINDER)
    login = command(shell, "ssh", "log in to a node, or run a command on it")
    login.add_argument("--user", choices=["lab", "plain", "root"], default="lab")
    login.add_argument("node", help="node1, node2...")
    login.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    return host.exit_status(lambda: arguments.action(LIGHT if arguments.light else LAB, arguments))


if __name__ == "__main__":
    sys.exit(main())
