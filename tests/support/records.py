"""Run records for tests, and the check that every record must pass."""

import functools
import json
from dataclasses import asdict
from pathlib import Path
from xml.etree import ElementTree

import jsonschema

from ansible_collections.railyard.cluster.plugins.plugin_utils.core.findings import Finding
from ansible_collections.railyard.cluster.plugins.plugin_utils.report import junit, page

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "run.schema.json").read_text())


@functools.cache
def _validator():
    return jsonschema.Draft202012Validator(SCHEMA)


def validate(made):
    """Returns the record, once it has met the published schema and both of its views have drawn all of it."""
    problems = [f"{error.json_path}: {error.message[:200]}" for error in _validator().iter_errors(made)]
    assert not problems, "run.json does not follow docs/run.schema.json:\n" + "\n".join(problems[:10])
    _, fault, cause = page.render(made).partition(page.NOT_DRAWN)
    assert not fault, cause.partition("</pre>")[0]
    assert ElementTree.fromstring(junit.render(made).encode()).get("tests") == str(len(made["findings"]))
    return made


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
