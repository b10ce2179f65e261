"""The record's `serving` section. It is made from the jobs, so a run that deploys nothing gives the same one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..core.run import Run
from .ranks import JOB, probe_address

SHARED_FACTS = (
    "engine",
    "layout",
    "model",
    "model_path",
    "served_name",
    "weights_identity",
    "image",
    "image_content",
    "tensor_parallel",
    "pipeline_parallel",
)


def describe(run: Run, jobs: Mapping[str, Mapping[str, Any]]) -> None:
    """Lay what is now known of these nodes' jobs over the section. A job is a status, or a plan without `state`."""
    jobs = {name: job for name, job in jobs.items() if job.get("facts")}
    if not jobs:
        return
    kept = [entry["facts"] for node in run.reachable for entry in node.entries("server")]
    version = kept[0]["version"] if kept else None
    fresh: dict[str, Any] = {"job": JOB, "version": version, "restarted": [], "rolled_back": False}
    section = run.sections.setdefault("serving", {**fresh, "ranks": []})
    section.update({key: next(iter(jobs.values()))["facts"][key] for key in SHARED_FACTS})
    ranks = {rank["node"]: rank for rank in section["ranks"]}
    for name, job in jobs.items():
        ranks[name] = {**ranks.get(name, {"completion": None, "log_file": None}), **_rank(name, job)}
    section["ranks"] = [ranks[name] for name in run.nodes if name in ranks]
    section["endpoints"] = [_endpoint(rank) for rank in section["ranks"] if rank["state"] == "ready"]


def rank_of(run: Run, node: str) -> dict[str, Any]:
    ranks: list[dict[str, Any]] = run.sections["serving"]["ranks"]
    return next(rank for rank in ranks if rank["node"] == node)


def save_log(run: Run, node: str, log: str, label: str = JOB) -> None:
    name = f"logs/{node.replace('/', '_')}-{label}.log"
    run.files[name] = log + "\n"
    if label == JOB:
        rank_of(run, node)["log_file"] = name


def withdraw_endpoints(run: Run, nodes: set[str]) -> None:
    """An endpoint is shown only while all of its ranks are sound."""
    section = run.sections["serving"]
    broken = {rank["members"][0] for rank in section["ranks"] if nodes.intersection(rank["members"])}
    section["endpoints"] = [endpoint for endpoint in section["endpoints"] if endpoint["node"] not in broken]


def _rank(node: str, job: Mapping[str, Any]) -> dict[str, Any]:
    ready = job.get("ready") if "state" in job else None
    return {
        "node": node,
        **{key: job["facts"][key] for key in ("rank", "members", "gpus", "bind", "port", "has_key")},
        "has_api": job["facts"]["rank"] == 0,
        "state": job.get("state", "planned"),
        "argv": job["argv"],
        "env": job["env"],
        "start": ready and {key: value for key, value in ready.items() if key != "completion"},
        "api": ready and ready["completion"]["api"],
    }


def _endpoint(rank: Mapping[str, Any]) -> dict[str, Any]:
    host = probe_address(rank["bind"])
    url = f"http://[{host}]:{rank['port']}/v1" if ":" in host else f"http://{host}:{rank['port']}/v1"
    return {"url": url, "host": host, **{key: rank[key] for key in ("node", "bind", "port", "has_key", "api")}}
