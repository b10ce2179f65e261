"""Reads what a comparison needs of an earlier record, on the controller or on the head."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .._core.errors import NodeError

RECORD_FORMAT = 1
LATEST = "latest"
MAX_BYTES = 512 * 1024 * 1024


def latest(records: Path, deployment: str, flow: str) -> dict[str, Any] | None:
    """The newest of this flow, or else of a like one. A regression must not become the measure of the next run."""
    second_best = None
    for path in sorted(records.glob("[0-9]*/run.json"), reverse=True):  # ids begin with their time
        try:
            found = read(path)
        except NodeError:
            continue
        if found["name"] == deployment and not found["missed_a_gate"]:
            if found["flow"] == flow:
                return found
            if "window" not in (flow, found["flow"]):
                second_best = second_best or found
    return second_best


def read(path: Path) -> dict[str, Any]:
    """The record's `id`, `name`, `flow`, `metrics` and `context`, and its path as `source`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise NodeError(f"The baseline {path} is larger than {MAX_BYTES >> 20} MiB.")
        record = json.loads(path.read_bytes())
        if record["format"] != RECORD_FORMAT:
            raise NodeError(
                f"The baseline {path} has format {record['format']}, and this Railyard reads {RECORD_FORMAT}."
            )
        if not record.get("tasks", {}).get("metrics"):
            raise NodeError(f"The baseline {path} has no metrics; name a run that measured some.")
        metrics = [
            {"name": row["name"], "labels": dict(row["labels"]), "value": float(row["value"]), "client": row["client"]}
            for row in record["tasks"]["metrics"]
        ]
        known = {key: record[key] for key in ("id", "name", "flow")}
        known["missed_a_gate"] = any(gate["status"] == "fail" for gate in record["tasks"].get("gates", []))
        return {**known, "source": str(path.resolve()), "metrics": metrics, "context": dict(record["tasks"]["context"])}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise NodeError(f"The baseline {path} is not a run record: {error!r}.") from error
