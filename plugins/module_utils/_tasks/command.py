"""The command task: the user's own harness, with metrics picked from the JSON that it writes."""

from __future__ import annotations

import json
import os
import re
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._core.errors import NodeError
from .._jobs.spec import JobSpec
from .target import Turn

MAX_RESULT_BYTES = 64 * 1024 * 1024
CLOCK_SLACK_SECONDS = 2  # some filesystems round their times
PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")


def filled(text: str, values: Mapping[str, str]) -> str:
    """Other braces stay as they are, since arguments are often JSON."""
    return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)


def pick(value: Any, key: str) -> Any:
    """`summary.accuracy` or `runs.0.score`. A name may itself hold dots. None if there is no such value."""
    names = {str(index): item for index, item in enumerate(value)} if isinstance(value, list) else value
    if not isinstance(names, dict):
        return None
    if key in names:
        return names[key]
    inner = (pick(item, key[len(name) + 1 :]) for name, item in names.items() if key.startswith(f"{name}."))
    return next((found for found in inner if found is not None), None)


def run(task: dict[str, Any], turn: Turn) -> None:
    target = turn.target
    values = {
        "endpoint": target.url,
        "host": target.endpoint.host,
        "port": str(target.endpoint.port),
        "served_name": target.endpoint.model,
        "model_path": turn.model_on_node(),
        "arm": target.arm,
        "directory": str(turn.directory),
    }
    workdir = turn.directory / os.path.expanduser(filled(task["workdir"] or ".", values))
    result_file = workdir / os.path.expanduser(filled(task["result"], values))
    values["result"] = str(result_file)
    argv = [filled(argument, values) for argument in task["command"]]
    env = {name: filled(value, values) for name, value in task["env"].items()}
    before, began = _version(result_file), time.time()
    spec = JobSpec(argv=[os.path.expanduser(argv[0]), *argv[1:]], env=env, workdir=str(workdir))
    found = turn.execute(spec, turn.directory, "OPENAI_API_KEY")
    turn.details = {"exit_code": found["exit_code"], "result_file": str(result_file), "values": {}}
    problems = [] if found["exit_code"] in task["exit_codes"] else [f"The command {found['ending']}."]
    if task["metrics"] and found["reason"] == "exited":
        try:
            document = _fresh_result(result_file, before, began)
        except NodeError as error:
            problems.append(str(error))
        else:
            problems += _pick_all(document, task["metrics"], turn.details["values"])
    if problems:
        raise NodeError(" ".join(problems), log=found["log"])


def _version(path: Path) -> tuple[int, int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_ctime_ns


def _fresh_result(path: Path, before: tuple[int, int, int] | None, began: float) -> Any:
    if not path.is_file():
        raise NodeError(f"It wrote no {path}.")
    if _version(path) == before or path.stat().st_mtime < began - CLOCK_SLACK_SECONDS:
        raise NodeError(f"{path} is stale: it is older than the task.")
    if path.stat().st_size > MAX_RESULT_BYTES:
        raise NodeError(f"{path} is larger than {MAX_RESULT_BYTES >> 20} MiB.")
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise NodeError(f"{path} is not JSON: {error}.") from error


def _pick_all(document: Any, keys: Mapping[str, str], values: dict[str, float]) -> list[str]:
    problems = []
    for name, key in keys.items():
        value = pick(document, key)
        if isinstance(value, (int, float)) and abs(value) <= sys.float_info.max:
            values[name] = float(value)
        else:
            found = "nothing" if value is None else json.dumps(value)[:60]
            problems.append(f"The result has {found} at {key}, not a number.")
    return problems
