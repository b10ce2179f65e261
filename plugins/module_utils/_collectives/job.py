"""The job of one node in a collective test."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._core.errors import NodeError
from .._jobs.exchange import INPUT_FILE
from .._jobs.spec import JobSpec, as_environment
from .launcher import SCRIPT_FILE

if TYPE_CHECKING:
    # Ansible ships what a module imports.
    from . import rank  # noqa: F401

# The launcher keeps its own time, and on TERM still looks for the other nodes and writes its result.
REPORTING_SECONDS = 30


def job_spec(options: Mapping[str, Any]) -> JobSpec:
    """From the options of the `collective_test` module."""
    files = {INPUT_FILE: json.dumps(options)}
    if options["script"]:
        try:
            files[SCRIPT_FILE] = Path(options["script"]).read_text(encoding="utf-8")
        except UnicodeDecodeError:
            raise NodeError("The script is not a Python file in UTF-8.") from None
    env, venv = as_environment(options["env"]), options["venv"]
    if venv:
        env.setdefault("PATH", os.pathsep.join([f"{venv}/bin", *os.get_exec_path()]))
    return JobSpec(
        argv=[f"{venv}/bin/python"] if venv else [],
        program="_collectives.launcher",
        env=env,
        files=files,
        deadline=options["timeout"] + 2 * REPORTING_SECONDS,
        grace=REPORTING_SECONDS,
        container=options["container"],
        group=options["group"],
    )
