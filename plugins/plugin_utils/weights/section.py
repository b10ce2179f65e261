"""The record's `weights` section, which is also what the engine is started from."""

from __future__ import annotations

from ..core.run import Run
from .model import source
from .views import View, views

NOT_DOWNLOADED = "/not/downloaded/yet"


def begin(run: Run, method: str) -> None:
    unknown = dict.fromkeys(("commit", "identity", "version", "bytes"))
    node = {"location": None, "verified_in": None, "identity": None, "moved_bytes": 0, "seconds": None}
    run.sections["weights"] = {
        "model": run.settings["model"],
        "method": method,
        "path": NOT_DOWNLOADED,
        **unknown,
        "config": {},
        "mounts": [],
        "nodes": {name: dict(node) for name in run.nodes},
    }


def update(run: Run) -> dict[str, View]:
    """Fill in what is known by now. Returns the views that it was taken from."""
    checkpoint, found = source(run), views(run)
    if checkpoint is not None:
        section = run.sections["weights"]
        section.update({key: checkpoint[key] for key in ("commit", "identity", "version", "config")})
        section.update(bytes=checkpoint["size"], path=found[run.head.name].path)
        section["mounts"] = [{"node": name, **mount} for name, view in found.items() for mount in view.mounts]
        for name, view in found.items():
            section["nodes"][name]["location"] = view.location.source
    return found
