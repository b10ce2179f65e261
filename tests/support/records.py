"""Run records for tests."""

from dataclasses import asdict

from ansible_collections.railyard.cluster.plugins.plugin_utils.core.findings import Finding


def finding(check_id="demo.check", status="pass", node="n1", **fields):
    made = Finding(check_id, status, node, "", None, None, "", "", stops=status == "fail")
    return {**asdict(made), "waivable": True, **fields}


def record(*findings, **keys):
    """The record of a run that was refused before it saw a node, with `findings` and `keys` added."""
    troubled = any(entry["status"] not in ("pass", "skipped") for entry in findings)
    return {
        "format": 1,
        "id": "20260102-030405-doctor",
        "flow": "doctor",
        "name": "default",
        "started": "2026-01-02T03:04:05+00:00",
        "finished": "2026-01-02T03:05:35+00:00",
        "check_mode": False,
        "verdict": "fail" if any(entry["stops"] for entry in findings) else "warn" if troubled else "pass",
        "versions": {"railyard": "0.1.0"},
        "head": None,
        "settings": {},
        "nodes": {},
        "findings": list(findings),
        "steps": [],
        **keys,
    }
