"""Pausing and resuming another tenant with the operator's own commands. A resume that is owed is on the ledger."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .._core import commands
from .._core.deployment import Deployment
from .._core.errors import NodeError
from .._core.files import make_directories, tail
from .._jobs.directory import MARK

KIND = "resume"
RECHECK_SECONDS = 0.5

Tenant = Mapping[str, Any]


def absence(tenant: Tenant, seconds: float) -> str | None:
    """None if its `check` command says that it is up, and otherwise what that said."""
    done = commands.run(_expanded(tenant["check"]), seconds)
    return None if done.ok else done.problem


def pause(deployment: Deployment, tenant: Tenant) -> None:
    """The resume is owed even if this fails, since a pause can half succeed."""
    deployment.record(KIND, tenant["name"], **{key: tenant[key] for key in ("resume", "check", "timeout")})
    if problem := _run(deployment, tenant["name"], tenant["pause"], tenant["timeout"]):
        raise NodeError(problem)


def resume(deployment: Deployment, entry: Tenant) -> None:
    """Pay what a ledger entry owes. It stays on record until the tenant is seen to be up."""
    deadline = time.monotonic() + entry["timeout"]
    # It may fail because the tenant is up already, as after a reboot, so only the check decides.
    problem = _run(deployment, entry["key"], entry["resume"], entry["timeout"])
    while said := absence(entry, max(deadline - time.monotonic(), RECHECK_SECONDS * 4)):
        if time.monotonic() >= deadline:
            raise NodeError(f"{entry['key']} was not back within {entry['timeout']:g} s: {problem or said}")
        time.sleep(RECHECK_SECONDS)
    deployment.forget(KIND, entry["key"])


def settle(deployment: Deployment) -> dict[str, str | None]:
    """Resume all that are owed, the last paused first. By name, the problem or None."""
    problems: dict[str, str | None] = {}
    for entry in reversed(deployment.entries(KIND)):
        try:
            resume(deployment, entry)
            problems[entry["key"]] = None
        except NodeError as error:
            problems[entry["key"]] = str(error)
    return problems


def _expanded(argv: Sequence[str]) -> list[str]:
    return [os.path.expanduser(argv[0]), *argv[1:]]


def _run(deployment: Deployment, name: str, argv: Sequence[str], seconds: float) -> str | None:
    """The command may leave a daemon behind, so it gets a file rather than a pipe, and only it is ever killed."""
    log = deployment.state_dir / "results" / f"tenant-{deployment.name}-{name}.log"
    try:
        make_directories(log.parent)
        output = log.open("wb")
    except OSError:  # a full disk must not keep a tenant down
        output = Path(os.devnull).open("wb")  # noqa: SIM115
    try:
        with output:
            child = subprocess.Popen(
                _expanded(argv),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=Path.home() if Path.home().is_dir() else "/",
                env={key: value for key, value in os.environ.items() if key != MARK},
                start_new_session=True,
            )
    except OSError as error:
        return f"`{shlex.join(argv)}` could not be started: {error.strerror}"
    code = None
    with contextlib.suppress(subprocess.TimeoutExpired):
        code = child.wait(seconds)
    if code is None:
        with contextlib.suppress(PermissionError):
            child.send_signal(signal.SIGKILL)
    return None if code == 0 else commands.Completed(argv, code, tail(log), "").problem
