"""Holds a run's metrics against its gates, and says what came of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..core.run import Run
from ..core.wording import value as worded
from . import baseline
from .gates import compare
from .metrics import section

SHOWN_DIFFERENCES = 10
PUBLISHED_METRICS = 500


def gates_of(tasks: Iterable[Mapping[str, Any]], **labels: str) -> list[dict[str, Any]]:
    """The tasks' own gates, confined to the rows with these labels."""
    return [{**gate, "where": {**gate["where"], **labels}} for task in tasks for gate in task["gates"]]


def enforce(run: Run, gates: Iterable[Mapping[str, Any]], earlier: Mapping[str, Any] | None) -> None:
    """`earlier` is the baseline run."""
    tasks = section(run)
    tasks["context"].update(baseline.machine_context(run))
    for result in tasks["results"]:
        if load := result["load"]:
            task = "/".join(filter(None, (result["arm"], result["name"])))
            tasks["context"][f"{task}: client"] = f"{load['client']} {load['client_version']}"
    if earlier:
        changes = baseline.differences(earlier["context"], tasks["context"])
        tasks["baseline"] = {"id": earlier["id"], "source": earlier["source"], "differences": changes}
    for gate in gates:
        for comparison in compare(gate, tasks["metrics"], earlier["metrics"] if earlier else None):
            tasks["gates"].append(comparison.recorded())
            run.add(comparison.finding())


def baseline_lines(record: Mapping[str, Any]) -> Iterator[str]:
    if earlier := record.get("tasks", {}).get("baseline"):
        changes = earlier["differences"]
        yield f"Baseline:  {earlier['id']}; {'what else differed:' if changes else 'nothing else differed'}"
        for change in changes[:SHOWN_DIFFERENCES]:
            before, now = (worded(change[key]) or "none" for key in ("before", "now"))
            yield f"           {change['what']}: {before} -> {now}"
        if len(changes) > SHOWN_DIFFERENCES:
            yield f"           and {len(changes) - SHOWN_DIFFERENCES} more in the report"


def headlines(record: Mapping[str, Any]) -> dict[str, str]:
    """Each task's line, by a name that tells it from the others."""
    results = record.get("tasks", {}).get("results", [])
    several_nodes = len({result["node"] for result in results}) > 1
    found = {}
    for result in results:
        place = result["arm"] or (result["node"] if several_nodes else None)
        if result["headline"]:
            found[f"{place}/{result['name']}" if place else result["name"]] = result["headline"]
    return found


def stats(record: Mapping[str, Any]) -> dict[str, Any]:
    tasks = record.get("tasks") or {"metrics": []}
    metrics = [{key: row[key] for key in ("name", "labels", "value", "unit")} for row in tasks["metrics"]]
    return {"headlines": headlines(record), "metrics": metrics[:PUBLISHED_METRICS]}
