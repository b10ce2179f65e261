"""The step that looks at every node, and lets each stage of the flow refuse before anything changes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from .checks import OBSERVED, OWN_STATE, REACHABLE
from .findings import Finding
from .flows import FLOWS, hooks
from .run import Run
from .step import Call, Result, Step

ASKED_ABOUT = ("venv", "image", "container_runtime", "sysfs_root")
OF_THE_MODEL = ("model", "model_revision", "model_cache")


class Observe(Step):
    def plan(self, run: Run) -> Mapping[str, Call]:
        asked = (*ASKED_ABOUT, *(OF_THE_MODEL if FLOWS[run.flow].needs_model else ()))
        return {
            node.name: Call(
                "node_info",
                {
                    "deployment": run.settings["name"],
                    "state_dir": node.settings["state_dir"],
                    "head": node is run.head,
                    **{key: node.settings[key] for key in asked if node.settings.get(key)},
                },
            )
            for node in run.nodes.values()
            if node.reachable
        }

    def judge(self, run: Run, results: Mapping[str, Result]) -> None:
        for name, result in results.items():
            run.nodes[name].seen = result["node"]
            run.add(REACHABLE.passed(name))
            run.add(OBSERVED.unknown(name, part, measured=why) for part, why in result["node"]["errors"].items())
        if run.flow != "teardown":
            run.add(_shared_state(run))
        if results:
            preflight(run, FLOWS[run.flow].stages)


def _shared_state(run: Run) -> Iterator[Finding]:
    first: dict[str, str] = {}
    for node in run.reachable:
        for disk in node.seen.get("system", {}).get("disks", []):
            if disk.get("shared") and (other := first.setdefault(disk["shared"], node.name)) != node.name:
                yield OWN_STATE.failed(node.name, disk["path"], measured=f"is the same directory as on {other}")


def preflight(run: Run, stages: tuple[str, ...]) -> None:
    """A stage builds on those before it, so the first that stops the run is the last that is asked."""
    for position, hook in enumerate(hooks(stages, "preflight")):
        # With nodes missing, the first stage still reports on the others.
        if run.stopped and position > 0:
            return
        hook(run)
