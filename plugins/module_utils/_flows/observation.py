"""Asks every topic's reader about this node, all at once."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from .._containers import observe as containers
from .._core.query import Query
from .._discovery import observe as discovery
from .._jobs import observe as jobs
from .._nfs import observe as nfs
from .._serve import observe as serve
from .._weights import observe as weights

READERS: dict[str, Callable[[Query], dict[str, Any]]] = {
    "system": discovery.system,
    "network": discovery.network,
    "rdma": discovery.rdma,
    "gpus": discovery.gpus,
    "containers": containers.observe,
    "weights": weights.observe,
    "nfs": nfs.observe,
    "engines": serve.observe,
    "sockets": jobs.listening,
}


def observe(query: Query) -> dict[str, Any]:
    """Each section by name. One that can't be read is empty, and `errors` says why; the ledger must be readable."""
    seen: dict[str, Any] = {section: {} for section in READERS}
    errors: dict[str, str] = {}

    def read(section: str) -> None:
        try:
            seen[section] = READERS[section](query)
        except Exception as error:
            errors[section] = f"{type(error).__name__}: {error}"

    threads = [threading.Thread(target=read, args=(section,)) for section in READERS]
    for thread in threads:
        thread.start()
    deployment = jobs.deployment(query)
    for thread in threads:
        thread.join()
    return {**seen, "deployment": deployment, "errors": errors}
