"""Steps that keep two runs from changing one deployment at once."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._jobs.status import LIVE
from .checks import DROPPED, LEASE, MEMBERSHIP, STEP
from .flows import FLOWS, hooks
from .run import Node, Run
from .step import Call, Result, Step, owned

# Of a killed run's jobs, measurements have lost their audience. A download that still runs is worth waiting for.
MEASUREMENTS = ("rdma-test", "collective-test", "benchmark")
TESTS = ("testbed-test",)  # the last one stays when it has ended
DOWNLOADS = ("image", "weights-download")


def refuse_partial_groups(run: Run) -> None:
    """Ranks that serve together, or a server and its clients, change together or not at all."""
    entries = [entry for node in run.reachable for entry in node.seen["deployment"]["entries"]]
    members = {member for entry in entries for member in entry.get("members", [])}
    if dropped := sorted(members - {*run.nodes, *run.omitted}):
        said = f"{', '.join(dropped)} took part in deployment {run.settings['name']}, and may still run its share."
        run.add(DROPPED.failed(None, measured=said))
    if missing := [host for host in run.omitted if host in members]:
        said = (
            f"{', '.join(missing)} would be left out of deployment {run.settings['name']}, whose nodes work together."
        )
        run.add(MEMBERSHIP.failed(None, measured=said))


class Claim(Step):
    """Takes the lease on every node, provided that nothing has changed there since it was observed."""

    judges_failures = True

    def plan(self, run: Run) -> Mapping[str, Call]:
        force = run.settings["break_lease"]
        for node in run.reachable:
            # Refusing here leaves the other run's idle nodes alone.
            if (lease := node.seen["deployment"]["lease"]) and not force and lease["holder"] != run.id:
                said = f"run {lease['holder']} holds it; if that was killed, it lapses in {lease['seconds_left']} s"
                run.add(LEASE.failed(node.name, run.settings["name"], measured=said))
        if run.check_mode or any(finding.id == LEASE.id for finding in run.findings):
            return {}
        return {
            node.name: Call(
                "deployment",
                owned(
                    run,
                    node,
                    state="claimed",
                    lease_holder=run.id,
                    force=force,
                    revision=node.seen["deployment"]["revision"] or "",
                    remove_jobs=self.abandoned_jobs(node),
                ),
            )
            for node in run.reachable
            if node.name not in run.leased
        }

    def abandoned_jobs(self, node: Node) -> list[str]:
        jobs = node.seen["deployment"]["jobs"]
        finished = [name for name in DOWNLOADS if name in jobs and jobs[name]["state"] not in LIVE]
        unfinished = [name for name in TESTS if name in jobs and jobs[name]["state"] != "ended"]
        return [name for name in MEASUREMENTS if name in jobs] + finished + unfinished

    def judge(self, run: Run, results: Mapping[str, Result]) -> None:
        for name, result in results.items():
            if not result.get("failed"):
                run.leased.append(name)
            elif "lease" in result:
                run.add(LEASE.failed(name, run.settings["name"], measured=result["msg"], fix=result.get("fix", "")))
            else:
                run.add(STEP.failed(name, "the lease", measured=result["msg"]))


class ClaimIfChanging(Claim):
    """Where every stage is as it should be, nothing is written to any node, and the changing steps are skipped."""

    def plan(self, run: Run) -> Mapping[str, Call]:
        run.notes["changing"] = not all(settled(run) for settled in hooks(FLOWS[run.flow].stages, "settled"))
        return super().plan(run) if run.notes["changing"] else {}

    def proceed(self, run: Run) -> bool:
        return bool(run.notes["changing"])


class Release(Step):
    cleans_up = True

    def plan(self, run: Run) -> Mapping[str, Call]:
        calls = {
            node.name: Call("deployment", owned(run, node, state="released"))
            for node in run.reachable
            if node.name in run.leased
        }
        run.leased.clear()
        return calls
