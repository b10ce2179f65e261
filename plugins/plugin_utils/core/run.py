"""All that is known during one run of one flow."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from .findings import CHECKS, Finding


@dataclass
class Node:
    name: str
    settings: dict[str, Any]  # without the `railyard_` prefix; a secret's value is only whether it is set
    seen: dict[str, Any] = field(default_factory=dict)  # the observation, by section
    reachable: bool = True
    connection: dict[str, Any] = field(default_factory=dict)  # host, user, port, local, became, has_become_password

    @property
    def deployment_dir(self) -> str:
        return str(self.seen["deployment"]["directory"])

    def job_dir(self, job: str) -> str:
        return f"{self.deployment_dir}/jobs/{job}"

    def entries(self, kind: str) -> list[dict[str, Any]]:
        """The ledger's entries of one kind, as observed."""
        return [entry for entry in self.seen["deployment"]["entries"] if entry["kind"] == kind]

    def job(self, name: str) -> dict[str, Any]:
        """A job's status, as observed."""
        found: dict[str, Any] = self.seen["deployment"]["jobs"].get(name, {"name": name, "state": "absent"})
        return found


@dataclass
class Run:
    id: str
    flow: str
    started: str = ""
    check_mode: bool = False
    settings: dict[str, Any] = field(default_factory=dict)  # the head's, which stand for the cluster
    nodes: dict[str, Node] = field(default_factory=dict)  # the head first, then in inventory order
    omitted: list[str] = field(default_factory=list)  # hosts of the play that --limit left out
    leased: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    claims: dict[str, str] = field(default_factory=dict)  # of the checks that made findings, by id
    sections: dict[str, Any] = field(default_factory=dict)  # JSON-able; each becomes a key of the record
    files: dict[str, str | bytes] = field(default_factory=dict)  # written beside the record, by relative path
    notes: dict[str, Any] = field(default_factory=dict)  # passed between steps, and not recorded
    steps: list[dict[str, Any]] = field(default_factory=list)
    secrets: dict[str, Any] = field(default_factory=dict, repr=False)  # lent to a step, for comparing; never stored

    @property
    def head(self) -> Node:
        return next(iter(self.nodes.values()))

    @property
    def workers(self) -> list[Node]:
        return list(self.nodes.values())[1:]

    @property
    def reachable(self) -> list[Node]:
        """The nodes that were observed and still answer."""
        return [node for node in self.nodes.values() if node.reachable and node.seen]

    @property
    def stopped(self) -> bool:
        return any(finding.stops for finding in self.findings)

    def add(self, *findings: Finding | Iterable[Finding]) -> None:
        for item in findings:
            self.findings.extend(map(self._weighed, [item] if isinstance(item, Finding) else item))

    def waives(self, check_id: str, node: str | None = None) -> bool:
        """A waiver in a host's own variables covers that host alone."""
        settings = self.nodes[node].settings if node in self.nodes else self.settings
        return CHECKS[check_id].waivable and check_id in (settings.get("waive") or [])

    def _weighed(self, finding: Finding) -> Finding:
        self.claims[finding.id] = CHECKS[finding.id].claim
        if finding.status in ("pass", "skipped"):
            return finding
        strict = bool(self.settings.get("strict"))
        waived = self.waives(finding.id, finding.node)
        stops = (CHECKS[finding.id].blocking or strict) and not waived
        status = "fail" if stops and finding.status == "warn" else finding.status
        return replace(finding, status=status, stops=stops, waived=waived, waivable=CHECKS[finding.id].waivable)
