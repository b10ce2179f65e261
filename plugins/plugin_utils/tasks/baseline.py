"""An earlier run to compare with, and what else differed between it and this one."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.record import FORMAT
from ..core.run import Run
from .fields import BadSetting

LATEST = "latest"
MAX_BYTES = 512 * 1024 * 1024
SERVER_FACTS = ("model", "weights", "engine", "engine_version", "image")


def load(run: Run) -> dict[str, Any] | None:
    """The `id`, `source`, `metrics` and `context` of the run that railyard_baseline names. Raises BadSetting."""
    named, results = run.settings["baseline"], Path(run.settings["results_dir"]).expanduser()
    if not named:
        return None
    if named == LATEST:
        return _latest(run, results)
    for path in (results / named / "run.json", Path(named).expanduser() / "run.json", Path(named).expanduser()):
        if path.is_file():
            return _read(path)
    raise BadSetting(f"railyard_baseline is {named!r}, which is neither a run in {results} nor a run.json.")


def _latest(run: Run, results: Path) -> dict[str, Any] | None:
    """The newest run of this deployment, and of this sort, that measured anything. Ids begin with their time."""
    for path in sorted(results.glob("[0-9]*/run.json"), reverse=True):
        try:
            found = _read(path)
        except BadSetting:
            continue
        if found["name"] == run.settings["name"] and (found["flow"] == "window") == (run.flow == "window"):
            return found
    return None


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadSetting(f"The baseline {path} is larger than {MAX_BYTES >> 20} MiB.")
        record = json.loads(path.read_bytes())
        if record["format"] != FORMAT:
            raise BadSetting(f"The baseline {path} has format {record['format']}, and this Railyard reads {FORMAT}.")
        if not record.get("tasks", {}).get("metrics"):
            raise BadSetting(f"The baseline {path} has no metrics; name a run that measured some.")
        metrics = [
            {"name": row["name"], "labels": dict(row["labels"]), "value": float(row["value"]), "client": row["client"]}
            for row in record["tasks"]["metrics"]
        ]
        known = {key: record[key] for key in ("id", "name", "flow")}
        return {**known, "source": str(path.resolve()), "metrics": metrics, "context": dict(record["tasks"]["context"])}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise BadSetting(f"The baseline {path} is not a run record: {error!r}.") from error


def machine_context(run: Run) -> dict[str, Any]:
    """What about the nodes could explain a change in a figure."""
    found: dict[str, Any] = {}
    for node in run.reachable:
        gpus = (node.seen.get("gpus") or {}).get("devices", [])
        found[f"{node.name}: kernel"] = (node.seen.get("system") or {}).get("kernel")
        found[f"{node.name}: GPUs"] = ", ".join(sorted(str(gpu["name"]) for gpu in gpus)) or None
        found[f"{node.name}: driver"] = ", ".join(sorted({str(gpu["driver"]) for gpu in gpus})) or None
    return found


def server_context(who: str, server: Mapping[str, Any], argv: list[str], env: Mapping[str, str]) -> dict[str, Any]:
    return {
        **{f"{who}: {fact.replace('_', ' ')}": server[fact] for fact in SERVER_FACTS},
        f"{who}: flags": shlex.join(argv),
        f"{who}: environment": shlex.join(f"{name}={value}" for name, value in sorted(env.items())),
    }


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Of what both runs know. A node or an arm that one of them lacks shows as missing rows instead."""
    return [
        {"what": key, "before": before[key], "now": now[key]} for key in now if before.get(key, now[key]) != now[key]
    ]
