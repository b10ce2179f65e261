"""Reads what a comparison needs of an earlier record, on the controller or on the head."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .._core.errors import NodeError

RECORD_FORMAT = 1
LATEST = "latest"
MAX_BYTES = 512 * 1024 * 1024


def latest(records: Path, deployment: str, *, window: bool) -> dict[str, Any] | None:
    """The newest run of this deployment, and of this sort, that measured anything. Ids begin with their time."""
    for path in sorted(records.glob("[0-9]*/run.json"), reverse=True):
        try:
            found = read(path)
        except NodeError:
            continue
        if found["name"] == deployment and (found["flow"] == "window") == window:
            return found
    return None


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
        return {**known, "source": str(path.resolve()), "metrics": metrics, "context": dict(record["tasks"]["context"])}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise NodeError(f"The baseline {path} is not a run record: {error!r}.") from error
