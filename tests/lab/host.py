"""What both labs need of the machine that runs them: root, packages, a cache and a way to say "not here"."""

import contextlib
import fcntl
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "railyard-lab"
# Inventories name files in here, so it is the same for every user and checkout.
RUNTIME = Path("/run/railyard-lab")
BYTECODE_HOOK = ROOT / "tests/lab/speed/sitecustomize.py"


class LabError(Exception):
    """The lab is broken, or was asked for something wrong."""


class Unavailable(LabError):
    """This machine cannot run the lab."""


def say(message):
    print(f"lab: {message}", file=sys.stderr, flush=True)


def run(*argv, timeout=120, check=True, **options):
    """Run a command and return its CompletedProcess, with the output as text."""
    argv = [str(word) for word in argv]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    try:
        done = subprocess.run(argv, capture_output=True, text=True, timeout=timeout, **options)
    except subprocess.TimeoutExpired:
        raise LabError(f"`{shlex.join(argv)}` did not finish in {timeout} s") from None
    if check and done.returncode:
        raise LabError(f"`{shlex.join(argv)}` exited with {done.returncode}:\n{(done.stderr or done.stdout)[-3000:]}")
    return done


def wait_for(condition, what, timeout):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"waited {timeout} s for {what}")
        time.sleep(0.25)
    return value


@contextlib.contextmanager
def locked(name):
    """Keep other lab commands, from any checkout, out of the same work."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def require_root():
    if sys.platform != "linux":
        raise Unavailable("it needs Linux")
    if os.geteuid() != 0:
        raise Unavailable("it needs root, to make network namespaces")


def install_packages(*packages):
    """Install those of the Debian packages that are missing."""
    require_root()
    if not shutil.which("apt-get"):
        raise Unavailable("it needs Debian or Ubuntu, to build the nodes from their packages")
    with locked("apt"):
        listing = run("dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *packages, check=False)
        missing = [package for package in packages if f"{package} installed" not in listing.stdout.splitlines()]
        if missing:
            say(f"installing {', '.join(missing)}")
            update_package_lists()
            apt_get("install", "--yes", "--no-install-recommends", *missing)


def update_package_lists():
    # An unrelated source that cannot be reached is no reason to stop.
    apt_get("update", check=False)


def apt_get(*arguments, check=True):
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    return run("apt-get", "-o", "DPkg::Lock::Timeout=300", *arguments, env=environment, timeout=900, check=check)


def exit_status(work):
    """Run a lab command. A machine that cannot run the lab skips it, except in CI."""
    try:
        return work() or 0
    except Unavailable as reason:
        in_ci = os.environ.get("CI") == "true"
        say(f"{'FAILED' if in_ci else 'SKIPPED'}: this machine cannot run the lab: {reason}")
        return int(in_ci)
    except LabError as error:
        say(f"FAILED: {error}")
        return 1
