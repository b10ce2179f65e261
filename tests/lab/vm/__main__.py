"""Start, use and stop the VM lab: python -m tests.lab.vm --help."""

import argparse
import signal
import subprocess
import sys

from tests.lab import host
from tests.lab.vm import guests


def up(_):
    with guests.running(keep=True):
        host.say(f"three guests are up, and frozen between commands. Their inventory is {guests.INVENTORY}")


def down(_):
    with host.locked("up-vm"):
        guests.down()


def run(arguments):
    return inside(arguments.command)


def shell(arguments):
    guest = next(guest for guest in guests.GUESTS if guest.name == arguments.guest)
    return inside(["ssh", "-F", guests.ACCESS.config, f"{arguments.user}@{guest.address}", *arguments.command])


def test(arguments):
    return inside(["pytest", "--durations=0", "--durations-min=5", *(arguments.tests or ["tests/vm"])])


def inside(command):
    with guests.running():
        return subprocess.run([*guests.NAMESPACE.enter, *command], env=guests.environment(), check=False).returncode


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.lab.vm")
    commands = parser.add_subparsers(required=True)

    def command(action, name, description):
        subparser = commands.add_parser(name, help=description)
        subparser.set_defaults(action=action)
        return subparser

    command(up, "up", "boot the lab, and keep it")
    command(down, "down", "remove the lab")
    command(test, "test", "run tests against it, by default tests/vm").add_argument("tests", nargs=argparse.REMAINDER)
    command(run, "run", "run a command in the lab's namespace").add_argument("command", nargs=argparse.REMAINDER)
    login = command(shell, "ssh", "log in to a guest, or run a command on it")
    login.add_argument("--user", choices=["lab", "plain", "root"], default="lab")
    login.add_argument("guest", choices=[guest.name for guest in guests.GUESTS])
    login.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the guests are not left running
    return host.exit_status(lambda: arguments.action(arguments))


if __name__ == "__main__":
    sys.exit(main())
